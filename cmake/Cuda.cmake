include(CheckLanguage)
if(NOT DEFINED SPORADIC_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(has_nvcc ON)
endif()
option(SPORADIC_CUDA "Build the device gpu; by default, if nvcc is found" ${has_nvcc})

if(SPORADIC_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to build for; each also gets PTX")
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
  enable_language(CUDA)
  # CMake 3.25 does not know that nvcc has C++20, and would pass it an older standard.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  # A spill in any kernel is a warning, and so an error in CI.
  set(flags --extended-lambda --expt-relaxed-constexpr --Werror=cross-execution-space-call
            -Xptxas=--warn-on-spills)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endif()
