find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context)

set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)
sporadic_add_gpu(gpu-emulated backend.cpp warps.cpp)
target_link_libraries(gpu-emulated PRIVATE Boost::context)
# It is for tests, where the time goes into compiling it.
target_compile_options(gpu-emulated PRIVATE -O1)
# Commands are compared as bytes, and Clang has no builtin that clears their padding.
target_compile_options(gpu-emulated PRIVATE $<$<CXX_COMPILER_ID:Clang>:-ftrivial-auto-var-init=zero>)
