add_executable(quickstart quickstart.cpp)
target_link_libraries(quickstart PRIVATE sporadic::sporadic)
add_subdirectory(plugin)
