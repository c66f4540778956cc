# An outside project, which uses the installed package, or the sources in the folder SOURCES.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

if(SOURCES)
  add_subdirectory(${SOURCES} sporadic EXCLUDE_FROM_ALL)
else()
  find_package(sporadic 0.0 QUIET)
  if(sporadic_FOUND)
    message(FATAL_ERROR "the package accepts a version with another soname")
  endif()
  find_package(sporadic 0.1 REQUIRED)
endif()

add_executable(quickstart ../../examples/quickstart.cpp)
target_link_libraries(quickstart PRIVATE sporadic::sporadic)

add_subdirectory(../../examples/plugin plugin)
add_dependencies(row_max sporadic::program)
