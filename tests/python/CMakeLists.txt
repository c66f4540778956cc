foreach(plugin address_plugin replacing_plugin)
  add_library(${plugin} MODULE ${plugin}.cpp)
  target_link_libraries(${plugin} PRIVATE sporadic::sporadic)
  set_target_properties(${plugin} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
  add_dependencies(sporadic_python ${plugin})
endforeach()
