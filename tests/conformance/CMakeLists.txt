# A back end with mistakes in it, of which the environment switches on one.
add_library(planted MODULE
  planted/dense.cpp planted/device.cpp planted/row_squares.cpp planted/sparse.cpp)
target_link_libraries(planted PRIVATE sporadic)

sporadic_add_tests(conformance SOURCES kit_test.cpp planted_test.cpp runner_test.cpp whole_kit_test.cpp
                               USES mock_device test_ops nlohmann_json::nlohmann_json)
add_dependencies(conformance_tests gpu-emulated planted sporadic_program)
string(COMPARE NOTEQUAL "${SPORADIC_SANITIZE}" "" is_sanitized)
target_compile_definitions(conformance_tests PRIVATE
  SPORADIC_IS_SANITIZED=${is_sanitized}
  SPORADIC_PROGRAM="$<TARGET_FILE:sporadic_program>" SPORADIC_PLANTED="$<TARGET_FILE:planted>")
