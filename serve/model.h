#pragma once

#include <serve/server.h>

#include <atomic>
#include <optional>
#include <stop_token>

#include "ports.h"

namespace sporadic::serve {

/// What a request asks of a model.
struct Call {
  std::vector<Tensor> inputs;   ///< For each port; undefined if left out.
  std::vector<size_t> outputs;  ///< The ports to give, each once.
};

/// One version of a model, ready for any thread.
class Model {
 public:
  Model(std::string model_name, int64_t number, const FuncGraph& graph, const Options& options);

  /// Gives the tensors of `call.outputs`, or nothing if the time passes or `cancel` stops it.
  std::optional<std::vector<Tensor>> RunWithin(std::chrono::milliseconds time, const Call& call,
                                               const std::stop_token& cancel = {}) const;
  /// The same within the server's time limit, or else a refusal.
  std::vector<Tensor> Run(const Call& call, const std::stop_token& cancel = {}) const;
  std::vector<size_t> AllOutputs() const;

  /// Runs made-up inputs, so that no client waits for buffers and layouts. It may refuse their
  /// values, but they must fit in its memory.
  void Warm() const;
  /// Runs the inputs in a file, which it must accept.
  void Warm(const std::filesystem::path& feeds, const ReadLimits& files) const;

  const std::string name;
  const int64_t version;
  const Ports inputs;
  const Ports outputs;
  const Limits limits;
  /// Whether its latest requests were answered quickly.
  mutable std::atomic<bool> is_quick = false;

 private:
  Session session_;
};

}  // namespace sporadic::serve
