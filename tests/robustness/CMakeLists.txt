sporadic_add_tests(robustness
  SOURCES concurrency_test.cpp held_memory_test.cpp limits_test.cpp process_test.cpp saving_test.cpp
          stopping_test.cpp)

if(NOT SPORADIC_SANITIZE) # It replaces operator new, as the sanitizers do.
  sporadic_add_tests(allocations SOURCES allocations_test.cpp heap.cpp)
endif()

# It takes 9 GB, so only `scripts/test --large` runs it.
add_executable(large_tests EXCLUDE_FROM_ALL large_test.cpp)
target_link_libraries(large_tests PRIVATE test_support)
