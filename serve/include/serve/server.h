#pragma once

#include <sporadic/io.h>
#include <sporadic/session.h>

#include <chrono>
#include <filesystem>
#include <string>

namespace sporadic::serve {

struct Limits {
  int64_t body = int64_t{64} << 20;     ///< Bytes of a request, also once it is unpacked.
  int64_t answer = int64_t{256} << 20;  ///< Bytes of an answer.
  int64_t buffers = int64_t{1} << 30;   ///< Bytes of all the requests and answers under way.
  int64_t memory = int64_t{2} << 30;    ///< Bytes for the runs of one version of a model.
  int64_t connections = 4096;
  int64_t queue = 1024;  ///< Requests that wait for a thread.
  /// For each step of a request: to arrive, to wait, to run, and for its answer to be read.
  std::chrono::milliseconds time = std::chrono::seconds(30);
};

struct Options {
  /// One graph file, or a folder of NAME/VERSION/model.sporadic.
  std::filesystem::path models;
  std::string host = "127.0.0.1";
  int port = 8000;
  int versions = 3;  ///< How many of each model's highest versions are served.
  int batch = 1;     ///< How many waiting requests may be merged into one run.
  Limits limits;
  SessionOptions session;
  ReadLimits files;
};

/// Serves until SIGTERM or SIGINT, and then finishes the requests that have begun.
void Serve(const Options& options);

/// Refuses a graph that updates variables, or has dropout at a constant rate above 0.
void ExpectNoTraining(const FuncGraph& graph);

}  // namespace sporadic::serve
