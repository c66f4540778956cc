#pragma once

#include <sporadic/session.h>

#include <optional>
#include <string>

#include "call.h"

namespace sporadic::kit {

/// How a graph gets the inputs of a call.
enum class Feeding : uint8_t {
  kStaticDims,
  kUnknownDims,
  kConstantSizes,    ///< Static dims, and `shape_like` inputs as constants.
  kConstantOperand,  ///< As above, and all but the last input too, which a kernel may prepare.
};

/// A call as a graph of one node.
class Trial {
 public:
  /// Throws what inference refuses.
  Trial(const Call& call, Feeding feeding);

  const FuncGraph& graph() const { return graph_; }
  const CNode& node() const { return *node_; }
  /// Whether the device has a kernel for the node, or for each one that it stands for.
  bool CanRun(const SessionOptions& options) const;

  /// The graph's inputs, from the same call or from another of its dtypes and ranks.
  TensorMap Feeds(const Call& call) const;
  /// The results of a run are each tensor of each output, and then each variable.
  Tensors Results(const TensorMap& outputs, const Session& session) const;
  const std::vector<std::string>& result_names() const { return result_names_; }

  /// Runs `call` in a session of its own.
  Tensors Run(const Call& call, const SessionOptions& options) const;

 private:
  FuncGraph graph_;
  const CNode* node_ = nullptr;
  std::vector<std::string> result_names_;
};

/// What the graph of a trial calls a tensor of a call.
std::string FeedName(const InputDef& def, size_t element);

/// What the oracle makes of a call.
struct Answer {
  Tensors results = {};
  std::optional<Error> refusal = {};
};

/// The oracle is the CPU's original kernel. For an operator that has none, it is the first kernel
/// of the tested device. A result that would take too much memory is refused with `kLimit`.
Answer AskOracle(const Call& call, const std::string& tested_device);
/// The same, but a refusal is thrown.
Tensors RunOracle(const Call& call, const std::string& tested_device);

}  // namespace sporadic::kit
