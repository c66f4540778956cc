# A project of its own: cmake -B build -DCMAKE_PREFIX_PATH=WHERE_SPORADIC_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(row_max LANGUAGES CXX)

if(NOT TARGET sporadic::sporadic)
  find_package(sporadic REQUIRED)
endif()

add_library(row_max MODULE row_max.cpp row_max_of_abs.cpp row_range.cpp)
target_link_libraries(row_max PRIVATE sporadic::sporadic)
