# One shared library, so that no linker drops the static initialisers that register operators.
add_library(sporadic SHARED)
add_library(sporadic::sporadic ALIAS sporadic)
target_compile_features(sporadic PUBLIC cxx_std_20)
target_include_directories(sporadic PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
include(CheckLinkerFlag)
set(binding LINKER:--no-undefined,-Bsymbolic-functions)
check_linker_flag(CXX ${binding} SPORADIC_HAS_SYMBOLIC_BINDING)
if(SPORADIC_HAS_SYMBOLIC_BINDING AND NOT SPORADIC_SANITIZE)
  target_link_options(sporadic PRIVATE ${binding})
endif()
set_target_properties(sporadic PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# For the project's own modules and tests that need the headers which folders share.
add_library(sporadic_internals INTERFACE)
target_link_libraries(sporadic_internals INTERFACE sporadic fmt::fmt)

# Adds the current folder to the library. It sees the headers of the folders it USES, and no others.
# Headers under include/ are public. Those under private/ are for other folders alone.
function(sporadic_add_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "SOURCES;USES")
  add_library(sporadic_${name} OBJECT ${folder_SOURCES})
  target_include_directories(sporadic_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(sporadic_${name} PUBLIC ${folder_USES})
  target_link_libraries(sporadic PRIVATE $<BUILD_INTERFACE:sporadic_${name}>)

  set(headers ${CMAKE_CURRENT_SOURCE_DIR}/include)
  if(EXISTS ${headers})
    target_include_directories(sporadic_${name} PUBLIC ${headers})
    target_include_directories(sporadic INTERFACE $<BUILD_INTERFACE:${headers}>)
    install(DIRECTORY ${headers}/ TYPE INCLUDE)
  endif()
  set(headers ${CMAKE_CURRENT_SOURCE_DIR}/private)
  if(EXISTS ${headers})
    target_include_directories(sporadic_${name} PUBLIC ${headers})
    target_include_directories(sporadic_internals INTERFACE ${headers})
  endif()
endfunction()
