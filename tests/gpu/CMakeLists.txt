sporadic_add_tests(gpu SOURCES refusals_test.cpp session_test.cpp USES nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/plugin/gpu)
add_dependencies(gpu_tests gpu-emulated)

# The operators' own tests again. Half of them run their threads in each order, and all cases in both.
add_dependencies(ops_tests gpu-emulated)
set(orders ascending descending)
foreach(shard RANGE 3)
  math(EXPR parity "${shard} % 2")
  list(GET orders ${parity} order)
  add_test(NAME Emulated.Operators${shard} COMMAND ops_tests --gtest_brief=1)
  set_tests_properties(Emulated.Operators${shard} PROPERTIES COST 100 ENVIRONMENT
    "SPORADIC_TEST_DEVICE=gpu-emulated;SPORADIC_EMULATED_ORDER=${order};GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
endforeach()
foreach(order IN LISTS orders)
  add_test(NAME Emulated.Cases.${order}
           COMMAND sporadic_program conform ${PROJECT_SOURCE_DIR}/conformance/cases --device gpu-emulated)
  set_tests_properties(Emulated.Cases.${order} PROPERTIES ENVIRONMENT SPORADIC_EMULATED_ORDER=${order})
endforeach()
