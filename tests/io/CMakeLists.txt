sporadic_add_tests(io SOURCES npy_test.cpp USES test_ops)
