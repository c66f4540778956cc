# nvcc says nothing when a constexpr function that a kernel calls uses the host's code or data. A
# read of a host table becomes a trap. A call is dropped with its branch, but without optimisation it
# is still there, through a null pointer. The target check_ptx looks for both.

list(TRANSFORM kernel_sources REPLACE ".+" "#include \"\\0\"" OUTPUT_VARIABLE includes)
list(JOIN includes "\n" includes)
file(CONFIGURE OUTPUT kernels.cu CONTENT "${includes}\n")

add_custom_target(check_ptx)
foreach(level_and_sign "3;trap" "0;callprototype")
  list(GET level_and_sign 0 level)
  list(GET level_and_sign 1 sign)
  add_library(ptx_${level} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu planted.cu)
  target_include_directories(ptx_${level} PRIVATE .. ../.. ../../../common)
  target_link_libraries(ptx_${level} PRIVATE sporadic_internals imported::random123)
  target_compile_options(ptx_${level} PRIVATE -Xcicc=-O${level})
  set_target_properties(ptx_${level} PROPERTIES
    CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 75-virtual UNITY_BUILD OFF)
  add_custom_target(check_ptx_${level} VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/search.sh ${sign} $<TARGET_OBJECTS:ptx_${level}>)
  add_dependencies(check_ptx_${level} ptx_${level})
  add_dependencies(check_ptx check_ptx_${level})
endforeach()
