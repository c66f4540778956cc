set(plugin ${PROJECT_SOURCE_DIR}/plugin/gpu)
sporadic_add_tests(gpu
  SOURCES fusion_test.cpp quantize_test.cpp refusals_test.cpp rows_test.cpp session_test.cpp
          traffic_test.cpp views_test.cpp
  USES sporadic_internals nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(gpu_tests PRIVATE ${plugin} ${plugin}/emulated ${plugin}/../common)
add_dependencies(gpu_tests gpu-emulated)

# The operators' own tests again, with the recorded cases. What depends on the order of threads shows
# in the results, so a build with sanitizers needs only one.
add_dependencies(ops_tests gpu-emulated)
set(orders descending)
if(NOT SPORADIC_SANITIZE)
  list(APPEND orders ascending)
endif()
foreach(order IN LISTS orders)
  foreach(shard RANGE 2)
    add_test(NAME Emulated.Operators${shard}.${order} COMMAND ops_tests --gtest_brief=1)
    set_tests_properties(Emulated.Operators${shard}.${order} PROPERTIES COST 100 ENVIRONMENT
      "SPORADIC_TEST_DEVICE=gpu-emulated;SPORADIC_EMULATED_ORDER=${order};GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX=${shard}")
  endforeach()
endforeach()
