# An outside project, which sees only the installed package.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(sporadic 0.1 REQUIRED)

add_executable(quickstart ../../examples/quickstart.cpp)
target_link_libraries(quickstart PRIVATE sporadic::sporadic)

add_subdirectory(../../examples/plugin plugin)
