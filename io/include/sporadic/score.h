#pragma once

#include <sporadic/graph.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace sporadic {

struct ScoreOptions {
  /// The columns that the result repeats, before the outputs.
  std::vector<std::string> keep = {};
  /// The outputs that `run` gives, if not all. Only the inputs that they need are read.
  std::vector<std::string> outputs = {};
  /// What an empty field stands for, by column or by input. The key "" is for all integers and
  /// bools.
  std::map<std::string, std::string> defaults = {};
  /// The rows of one run. A model that fixes its batch size gets that instead.
  int64_t batch = 1024;
  int threads = 0;  ///< The batches that run at once; 0 for enough to fill the usable cores.
  /// Called after each batch with the share of the file that is read, or 0 if its size is unknown.
  /// It may throw to stop.
  std::function<void(int64_t rows, double share)> progress = {};
  /// Puts an apostrophe before text that a spreadsheet would run as a formula.
  bool guard_formulas = true;
};

/// Runs a model, from any thread.
using RunRows = std::function<TensorMap(const TensorMap&)>;

/// Streams the CSV file `from`, which may be gzipped, through `run`, whose inputs and outputs are
/// those of `graph`. Writes a row of `to` for each, or nothing if it throws. Returns their number.
SPORADIC_API int64_t ScoreTable(const FuncGraph& graph, const RunRows& run,
                                const std::filesystem::path& from, const std::filesystem::path& to,
                                const ScoreOptions& options = {});

}  // namespace sporadic
