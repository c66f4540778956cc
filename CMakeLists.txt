cmake_minimum_required(VERSION 3.25)
project(sporadic VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A graph runtime for sparse, segment and ragged tensor operators")

option(SPORADIC_BUILD_TESTS "Build the tests, examples and benchmark tools" ${PROJECT_IS_TOP_LEVEL})
option(SPORADIC_WERROR "Treat compiler warnings as errors" OFF)
set(SPORADIC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Rooms.cmake)

add_subdirectory(core)
add_subdirectory(ops)
add_subdirectory(runtime)
add_subdirectory(plugin/cpu)
add_subdirectory(io)
add_subdirectory(conformance)
add_subdirectory(cli)
include(cmake/Install.cmake)

if(SPORADIC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
