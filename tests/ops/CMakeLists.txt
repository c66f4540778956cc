sporadic_add_tests(ops
  SOURCES cases_test.cpp coo_arithmetic_test.cpp coo_features_test.cpp coo_structure_test.cpp
          corruption_test.cpp csr_matrix_test.cpp csr_test.cpp fixture.cpp helpers.cpp
          ragged_test.cpp segment_test.cpp set_test.cpp shard_test.cpp text_test.cpp
  USES hwy::hwy nlohmann_json::nlohmann_json)
target_compile_options(ops_tests PRIVATE -O1) # Its references are long loops.
