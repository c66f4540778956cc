#pragma once

#include <sporadic/session.h>

#include <string>

#include "thread_pool.h"

namespace sporadic {

/// Takes a graph, and the bodies within it, through the passes.
class Compiler {
 public:
  /// `threads` and `watch` outlive it.
  Compiler(SessionOptions options, const ThreadPool& threads, const Watch& watch)
      : options_(std::move(options)), threads_(&threads), watch_(&watch) {}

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
};

}  // namespace sporadic
