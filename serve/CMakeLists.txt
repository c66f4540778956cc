find_package(simdjson REQUIRED) # 3 or later. Its package would take a version as the only one.
find_package(Threads REQUIRED)
# Not its CMake package, which also asks for an HTTP server and client that we do not use.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

# Part of the program, not of the library.
add_library(sporadic_serve STATIC
  batch.cpp json_reader.cpp json_writer.cpp log.cpp message.cpp metrics.cpp model.cpp ports.cpp
  repository.cpp route.cpp server.cpp tensor_builder.cpp workers.cpp
  protocols/binary_tensors.cpp protocols/infer.cpp protocols/metadata.cpp protocols/predict.cpp
  http/connection.cpp http/http_server.cpp)
target_include_directories(sporadic_serve PUBLIC include PRIVATE .)
target_link_libraries(sporadic_serve
  PUBLIC sporadic
  PRIVATE Boost::headers fmt::fmt nlohmann_json::nlohmann_json PkgConfig::prometheus
          simdjson::simdjson Threads::Threads ZLIB::ZLIB)
target_compile_definitions(sporadic_serve PRIVATE SPORADIC_VERSION="${PROJECT_VERSION}")
if(SPORADIC_SANITIZE MATCHES thread)
  # The sanitizer does not see Asio's fences, which only add to its locks.
  target_compile_options(sporadic_serve PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
