#pragma once

#include <sporadic/graph.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

namespace sporadic {

struct SessionOptions {
  std::string device = "cpu";
  /// How many threads may share the large work, up to 1,024; 0 for one for each core that the
  /// affinity mask and the container's quota allow. No more start than that, or 16 if that is more.
  /// No result depends on it.
  int threads = 0;
  /// Whether a node that has no kernel on its device runs on the CPU, or is refused.
  bool fallback = true;
  /// Whether nodes are simplified, common subexpressions merged, and constants folded.
  bool optimize = true;
  /// Whether optimising also puts one node in the place of several. That may change the rounding.
  bool fuse = true;
  /// The inputs that are fed in the memory of `device`, and the outputs that stay there. A sparse
  /// one's `dense_shape` and `batch_pointers` are the host's all the same.
  std::vector<std::string> device_inputs = {};
  std::vector<std::string> device_outputs = {};
  /// The bytes that the session may hold on each device, beyond its constants and variables. Runs
  /// that would pass it only together take turns. The container's memory is a limit too.
  int64_t memory_limit = INT64_MAX;
  /// Whether a composite runs as its expansion even where the device has a kernel for it.
  bool expand = false;
};

struct RunOptions {
  /// These three may stop a run early. It then throws an `Error` of the kind `kCancelled`.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::stop_token cancel = {};
  /// For a cause that has to be polled, such as a signal. Each thread of a long run calls it about
  /// 20 times a second, until it returns true.
  std::function<bool()> is_interrupted = {};
  /// The outputs to give, in this order; if empty, all. The nodes and inputs that only the others
  /// need are left out. Updates and random draws happen all the same.
  std::vector<std::string> outputs = {};
};

struct NodeTiming {
  const CNode* node = nullptr;     ///< In `Session::graph()`.
  std::chrono::nanoseconds start;  ///< Since the run's first node could start.
  std::chrono::nanoseconds duration;
  int lane = 0;  ///< Nodes that ran side by side are in different lanes.
};
using Profile = std::vector<NodeTiming>;

/// A graph, compiled once. All its functions may be called from any number of threads at once.
class SPORADIC_API Session {
 public:
  /// The session does not need `graph` afterwards. `folding` may stop its work on constants.
  explicit Session(const FuncGraph& graph, const SessionOptions& options = {},
                   const RunOptions& folding = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Takes each of the graph's inputs, and returns its outputs, which refer to no borrowed memory.
  /// A failed run throws `Error`, changes no state, and leaves the session usable.
  TensorMap Run(const TensorMap& inputs = {}, const RunOptions& options = {}) const;
  /// The same, and replaces `profile` with the time of each node.
  TensorMap Run(const TensorMap& inputs, Profile& profile, const RunOptions& options = {}) const;

  /// All that lasts between runs: each variable, and each random stream under the name of its node.
  /// Later updates do not change what this returns. Like the functions below, it waits for a run
  /// that changes the state, until `waiting` stops it.
  TensorMap state(const RunOptions& waiting = {}) const;
  /// The state to save. It also lists the variables that only updates use, such as a learning rate,
  /// so that the same model without those updates can load it.
  TensorMap Checkpoint(const RunOptions& waiting = {}) const;
  /// Sets the named parts of the state: all of them or, if one is refused, none. An unknown name
  /// is refused, unless it is what training keeps beside a model: an optimiser's variable or, if
  /// nothing is left out, a random stream.
  void SetState(const TensorMap& values, const RunOptions& waiting = {});
  /// The same for a saved state. One that lacks a part is another graph's, so it is refused.
  void RestoreState(const TensorMap& saved, const RunOptions& waiting = {});

  /// A graph for serving, with these outputs or all. Variables become constants with their present
  /// values. Updates, dropout, and the nodes and inputs that those outputs do not need are gone.
  FuncGraph Freeze(const std::vector<std::string>& outputs, const RunOptions& waiting = {}) const;
  FuncGraph Freeze() const;

  /// What runs: the graph after the passes, with each node's device and the copies between them.
  /// It is for reading: add no node through its values. Its variables have no initial values.
  const FuncGraph& graph() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sporadic
