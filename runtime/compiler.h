#pragma once

#include <sporadic/session.h>

#include <memory>
#include <string>

#include "thread_pool.h"

namespace sporadic {

/// Takes a graph, and the bodies within it, through the passes.
class Compiler {
 public:
  /// `threads` and `watch` outlive it.
  Compiler(SessionOptions options, const ThreadPool& threads, const Watch& watch);

  /// The passes that leave a graph fit for any device, and for a file.
  FuncGraph Simplify(const FuncGraph& source) const;
  /// The others. A body has its inputs and outputs in the memory of the device `boundary`.
  FuncGraph Lower(const FuncGraph& simplified, const std::string& boundary = {}) const;
  FuncGraph CompileBody(const FuncGraph& body, const std::string& boundary) const;

 private:
  Compiler Unoptimized() const;
  void Optimize(FuncGraph& graph) const;

  SessionOptions options_;
  const ThreadPool* threads_;
  const Watch* watch_;
  bool is_in_body_ = false;
  /// All bodies together may fold constants of as many bytes as a run may hold.
  std::shared_ptr<int64_t> room_of_bodies_;
};

}  // namespace sporadic
