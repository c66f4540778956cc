add_library(address_plugin MODULE address_plugin.cpp)
target_link_libraries(address_plugin PRIVATE sporadic::sporadic)
set_target_properties(address_plugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
add_dependencies(sporadic_python address_plugin)
