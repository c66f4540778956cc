sporadic_add_tests(io
  SOURCES body_test.cpp
          conversion_test.cpp damage_test.cpp graph_test.cpp helpers.cpp model_test.cpp mtx_test.cpp
          npy_test.cpp packing_test.cpp round_trip_test.cpp saving_test.cpp state_test.cpp
          text_test.cpp writing_test.cpp
          arrays_test.cpp csv_test.cpp edges_test.cpp short_forms_test.cpp
  USES test_ops)
