find_package(GTest 1.12 CONFIG REQUIRED)
include(GoogleTest)

add_library(test_ops OBJECT support/test_ops.cpp)
target_include_directories(test_ops PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_ops PUBLIC sporadic)

add_library(test_support STATIC support/support.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC sporadic GTest::gmock_main)
target_compile_definitions(test_support PRIVATE SPORADIC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One GoogleTest program for each folder.
function(sporadic_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "SOURCES;USES")
  add_executable(${name}_tests ${tests_SOURCES})
  target_link_libraries(${name}_tests PRIVATE test_support ${tests_USES})
  # The time goes into compiling the tests, not into running their own code.
  target_compile_options(${name}_tests PRIVATE -O0)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(io)
