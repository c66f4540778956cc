add_executable(sporadic_program
  conform_command.cpp conform_report.cpp convert_command.cpp declaration.cpp graph_commands.cpp
  main.cpp ops_command.cpp options.cpp profile.cpp quantize_command.cpp score_command.cpp
  serve_command.cpp summary.cpp)
add_executable(sporadic::program ALIAS sporadic_program)
target_link_libraries(sporadic_program PRIVATE
  sporadic sporadic_serve Boost::headers CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# In one group, so that CLI11 is compiled once.
set_target_properties(sporadic_program PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(sporadic_program PRIVATE SPORADIC_VERSION="${PROJECT_VERSION}")

file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(sporadic_program PROPERTIES
  OUTPUT_NAME sporadic EXPORT_NAME program INSTALL_RPATH "$ORIGIN/${library_folder}")
