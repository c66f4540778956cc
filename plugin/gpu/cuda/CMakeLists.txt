find_package(CUDAToolkit REQUIRED)
sporadic_add_gpu(gpu backend.cu cublas.cpp)
target_include_directories(gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpu PRIVATE ${CMAKE_DL_LIBS})

# A spill in any of our kernels is a warning, and so an error in CI.
set(kernel_flags -Xptxas=--warn-on-spills)
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Our kernels are the same for all cards, so one PTX serves. The driver assembles it for those that
  # are not named. CUB's are tuned for each.
  list(APPEND kernel_flags --gpu-architecture=compute_75 --gpu-code=compute_75,sm_75,sm_80,sm_90)
  foreach(card 75 80 90)
    set_property(SOURCE backend.cu APPEND PROPERTY COMPILE_OPTIONS
                 "--generate-code=arch=compute_${card},code=[compute_${card},sm_${card}]")
  endforeach()
endif()
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS "${kernel_flags}")

add_subdirectory(ptx EXCLUDE_FROM_ALL)

# Where cuBLAS is looked for, beside the system's folders: NVIDIA's pip package, as seen from
# site-packages/sporadic/lib/sporadic, and the toolkit.
set(cublas_folders "$ORIGIN/../../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib" /usr/local/cuda/lib64)
set_property(TARGET gpu APPEND PROPERTY INSTALL_RPATH ${cublas_folders})
set_property(TARGET gpu APPEND PROPERTY BUILD_RPATH ${cublas_folders} ${CUDAToolkit_LIBRARY_DIR})
