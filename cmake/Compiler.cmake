include(CheckCXXCompilerFlag)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${SPORADIC_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Most of a small file's time goes into the headers that it shares with its neighbours, so each
# target's sources are compiled several at a time. Local names must therefore differ within a target.
option(SPORADIC_JOIN_SOURCES "Compile sources in groups, which speeds up a clean build" ON)
set(SPORADIC_GROUP_SIZE 12 CACHE STRING "The sources in a group; 0 joins all of a target")
set(CMAKE_UNITY_BUILD ${SPORADIC_JOIN_SOURCES})
set(CMAKE_UNITY_BUILD_BATCH_SIZE ${SPORADIC_GROUP_SIZE})

find_program(SPORADIC_CCACHE ccache)
if(SPORADIC_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${SPORADIC_CCACHE})
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic>")
# No other library replaces our exported functions, so our own calls to them may be inlined.
check_cxx_compiler_flag(-fno-semantic-interposition SPORADIC_HAS_NO_INTERPOSITION)
if(SPORADIC_HAS_NO_INTERPOSITION)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
endif()
string(REGEX MATCH "x86_64|amd64|AMD64" is_x86 "${CMAKE_SYSTEM_PROCESSOR}")
if(NOT is_x86)
  # Compute as on x86: a fused product and sum would move a value to another bucket or code.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fsigned-char>")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees overlapping copies in std::string concatenation that are not there.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Later ones suspect each function that takes a temporary and returns a reference, as to a node.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # It finds the inside of GCC 12's std::stable_sort deprecated.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-deprecated-declarations>)
endif()

if(SPORADIC_SANITIZE)
  add_compile_options(-fsanitize=${SPORADIC_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${SPORADIC_SANITIZE})
endif()
