#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "commands.h"
#include "profile.h"
#include "summary.h"

namespace sporadic::cli {
namespace {

TensorMap ReadAllInputs(const Arguments& arguments, const FuncGraph& graph) {
  TensorMap inputs =
      arguments.feeds.empty() ? TensorMap() : ReadInputs(arguments.feeds, graph, arguments.limits);
  for (const auto& [name, file] : arguments.inputs) {
    const TensorSpec& spec = graph.input(name).spec;
    try {
      inputs.Add(name, ReadTensor(file, spec, arguments.limits));
    } catch (const Error& error) {
      throw Error(fmt::format("input {:?}: {}", name, error.what()), error.kind());
    }
  }
  return inputs;
}

void LoadState(const std::string& file, const ReadLimits& limits, Session& session) {
  const TensorMap saved = ReadState(file, limits);
  try {
    session.RestoreState(saved);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", file, error.what()), error.kind());
  }
}

/// Not from getrusage, whose figure starts at that of the process that started this one. Without
/// Linux's file, it is 0.
double PeakMegabytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

}  // namespace

int Run(const Arguments& arguments) {
  Session session(ReadGivenGraph(arguments), arguments.session);
  if (!arguments.state_to_load.empty())
    LoadState(arguments.state_to_load, arguments.limits, session);
  for (const auto& [name, file] : arguments.outputs) {  // Before the work.
    session.graph().output(name);
    if (!arguments.only.empty() && std::ranges::count(arguments.only, name) == 0)
      throw Error(fmt::format("--output names {:?}, which --only leaves out", name));
  }
  const TensorMap inputs = ReadAllInputs(arguments, session.graph());

  const bool is_profiled = !arguments.trace.empty();
  const RunOptions options{.outputs = arguments.only};
  Profile profile;
  const TensorMap outputs =
      is_profiled ? session.Run(inputs, profile, options) : session.Run(inputs, options);

  const std::string report = arguments.json ? ToJson(outputs) + "\n" : Summary(outputs);
  FileBatch files;
  for (const auto& [name, file] : arguments.outputs) files.AddTensor(file, outputs.at(name));
  if (is_profiled) files.AddText(arguments.trace, ChromeTrace(profile));
  if (!arguments.state_to_save.empty())
    files.AddState(arguments.state_to_save, session.Checkpoint());
  files.Commit();

  fmt::print("{}", report);
  if (is_profiled) fmt::print(arguments.json ? stderr : stdout, "\n{}", TimeTable(profile));
  return 0;
}

int Bench(const Arguments& arguments) {
  constexpr int kWarmUpRuns = 2;
  const Session session(ReadGivenGraph(arguments), arguments.session);
  const TensorMap inputs = ReadAllInputs(arguments, session.graph());

  std::vector<double> times;
  for (int run = -kWarmUpRuns; run < arguments.repeat; ++run) {
    const auto start = std::chrono::steady_clock::now();
    session.Run(inputs);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (run >= 0) times.push_back(time.count());
  }
  std::ranges::sort(times);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;

  if (arguments.json) {
    fmt::print(
        R"({{"median_ms": {}, "min_ms": {}, "max_ms": {}, "repeat": {}, "peak_memory_mb": {:.1f}}})"
        "\n",
        median, times.front(), times.back(), times.size(), PeakMegabytes());
  } else {
    fmt::print("median {:.4g} ms (from {:.4g} to {:.4g}) over {} runs; peak memory {:.1f} MB\n",
               median, times.front(), times.back(), times.size(), PeakMegabytes());
  }
  return 0;
}

int Check(const Arguments& arguments) {
  const Session session(ReadGivenGraph(arguments), arguments.session);
  fmt::print("{}", arguments.dot ? ToDot(session.graph()) : ToString(session.graph()));
  return 0;
}

int Grad(const Arguments& arguments) {
  WriteGraph(arguments.new_graph,
             Differentiate(ReadGivenGraph(arguments), arguments.of, arguments.wrt));
  return 0;
}

}  // namespace sporadic::cli
