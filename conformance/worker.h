#pragma once

#include <sporadic/internal/json.h>
#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace sporadic::kit {

using Seconds = std::chrono::duration<double>;

/// Answers requests in a forked process, so that a crash or a hang costs only that answer. The
/// parent should start no threads and open no device, as neither lasts through a fork.
class Worker {
 public:
  using Handler = std::function<Json(const Json&)>;

  struct Reply {
    std::optional<Json> answer = {};
    std::string ending = {};  ///< Without an answer: how the process ended.
    bool has_hung = false;
  };

  /// Each process starts with a copy of `handle` as it is now.
  explicit Worker(Handler handle) : handle_(std::move(handle)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { Stop(); }

  bool is_running() const { return process_ > 0; }
  /// Starts a process if there is none.
  Reply Ask(const Json& request, Seconds limit);
  /// Ends the process, if there is one, and returns its wait status.
  int Stop();

 private:
  void Start();

  Handler handle_;
  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace sporadic::kit
