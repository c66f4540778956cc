find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# What a function of `package` returns, in the environment of the chosen interpreter.
function(sporadic_ask_python variable package function)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import ${package}; print(${package}.${function}())"
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()
sporadic_ask_python(numpy_headers numpy get_include)
sporadic_ask_python(nanobind_DIR nanobind cmake_dir)
find_package(nanobind CONFIG REQUIRED)

# nanobind compiles its own sources here too, which are not ours to lint or to fail on warnings.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
nanobind_add_module(sporadic_extension NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN sporadic
  bindings/arrays.cpp bindings/bodies.cpp bindings/device_arrays.cpp bindings/files.cpp
  bindings/gil.cpp bindings/graph.cpp
  bindings/interrupts.cpp bindings/module.cpp bindings/operators.cpp bindings/session.cpp
  bindings/tensors.cpp bindings/training.cpp
  bindings/arrow/capsules.cpp bindings/arrow/column.cpp bindings/arrow/read.cpp
  bindings/arrow/type.cpp)
target_include_directories(sporadic_extension SYSTEM PRIVATE ${numpy_headers})
target_link_libraries(sporadic_extension PRIVATE sporadic_internals)
target_compile_definitions(sporadic_extension PRIVATE SPORADIC_VERSION="${PROJECT_VERSION}")

# This build folder, on Python's path, is the package: the extension, and links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sporadic)
set_target_properties(sporadic_extension PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/lib"
  EXPORT_COMPILE_COMMANDS ON COMPILE_WARNING_AS_ERROR ${SPORADIC_WERROR})
file(MAKE_DIRECTORY ${package})
file(GLOB members CONFIGURE_DEPENDS sporadic/*)
list(FILTER members EXCLUDE REGEX __pycache__)
foreach(member IN LISTS members)
  cmake_path(GET member FILENAME name)
  file(CREATE_LINK ${member} ${package}/${name} SYMBOLIC)
endforeach()

# Editors and type checkers cannot ask the registry, so the operators' stub is written from it.
add_custom_command(OUTPUT ${package}/ops.pyi
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_ops_stub.py ${package}
  DEPENDS sporadic::sporadic sporadic_extension write_ops_stub.py sporadic/_signatures.py)
add_custom_target(sporadic_python ALL DEPENDS ${package}/ops.pyi)

if(SKBUILD)
  # A wheel has no links, so the library is there once, under the name that the extension asks for.
  get_target_property(abi_version sporadic SOVERSION)
  set_target_properties(sporadic PROPERTIES VERSION ${abi_version})
  install(TARGETS sporadic LIBRARY DESTINATION sporadic/lib COMPONENT python NAMELINK_SKIP)
  install(TARGETS sporadic-re2 DESTINATION sporadic/lib COMPONENT python)
  install(TARGETS sporadic_extension DESTINATION sporadic COMPONENT python)
  install(FILES ${package}/ops.pyi DESTINATION sporadic COMPONENT python)
  set_target_properties(sporadic_program PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  install(TARGETS sporadic_program DESTINATION sporadic/bin COMPONENT python)
  install(FILES _sporadic_program.py DESTINATION . COMPONENT python)
  install(DIRECTORY ../conformance/cases DESTINATION sporadic/share/sporadic COMPONENT python)
  if(SPORADIC_CUDA)
    add_dependencies(sporadic_python gpu)
    install(TARGETS gpu DESTINATION sporadic/lib/sporadic COMPONENT python)
  endif()
endif()
