# The same kernels make two devices: "gpu", by nvcc, and "gpu-emulated", by the host compiler.
set(kernel_sources
  ragged.cu segment.cu set.cu shard.cu text.cu
  coo/dense.cu coo/features.cu coo/rows.cu coo/structure.cu coo/union.cu
  csr/arithmetic.cu csr/plain.cu csr/structure.cu
  algorithms/arithmetic.cu algorithms/coordinates.cu algorithms/csr_batch.cu algorithms/indices.cu
  algorithms/loops.cu algorithms/row_gather.cu)
list(TRANSFORM kernel_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

# Adds the plugin of a device, with the back end in the current folder.
function(sporadic_add_gpu device)
  add_library(${device} MODULE ${kernel_sources} ../queue.cpp ${ARGN})
  target_include_directories(${device} PRIVATE . ..)
  target_link_libraries(${device} PRIVATE sporadic imported::random123)
  set_target_properties(${device} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sporadic
    INSTALL_RPATH "$ORIGIN/..")
  install(TARGETS ${device} DESTINATION ${CMAKE_INSTALL_LIBDIR}/sporadic)
endfunction()

if(SPORADIC_CUDA)
  add_subdirectory(cuda)
endif()
if(SPORADIC_BUILD_TESTS)
  add_subdirectory(emulated)
endif()
