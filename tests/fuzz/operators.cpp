#include <algorithm>
#include <map>
#include <optional>

#include "fuzz/mutator.h"
#include "fuzz/refusal.h"
#include "fuzz/targets.h"

namespace sporadic::test {
namespace {

/// Under the sanitizers, a valid list of many more shards takes so long that it counts as a hang.
constexpr size_t kMostOutputs = 10'000;

const std::vector<RecordedCall>& CallsOf(PrimitivePtr primitive) {
  static std::map<std::string, std::vector<RecordedCall>> known;
  std::vector<RecordedCall>& calls = known[primitive->name];
  if (calls.empty()) {
    calls = ValidCalls(primitive, "conformance/cases/recorded");
    std::ranges::move(ValidCalls(primitive, "conformance/cases"), std::back_inserter(calls));
  }
  return calls;
}

struct Outcome {
  std::optional<TensorMap> outputs;
  std::string refusal = "(accepted)";

  /// The devices need different amounts of scratch memory and time, and only one of them may run a
  /// composite in steps.
  bool is_too_large() const {
    const auto says = [&](std::string_view text) {
      return refusal.find(text) != std::string::npos;
    };
    return says("cannot allocate") || says("deadline") ||
           (says("in its step") && says("more elements than int64 can count"));
  }
};

/// `state` is taken from the first session, so that unseeded streams are the same in later ones.
Outcome RunOn(const std::string& device, const CallGraph& built, std::optional<TensorMap>& state) {
  try {
    Session session(
        built.graph,
        {.device = device, .threads = 1, .optimize = false, .memory_limit = kFuzzMemory});
    if (!state) state = session.state();
    session.SetState(*state);
    const bool may_loop = built.graph.Find("n")->as<CNode>()->primitive == kPrimLoop;
    return {session.Run(built.feeds, may_loop ? WithinASecond() : RunOptions())};
  } catch (const Error& error) {
    if (!IsOrdinary(error)) throw;
    return {.outputs = {}, .refusal = error.what()};
  }
}

/// Floats may round differently, and with extreme inputs by any amount.
std::string Disagreement(const Outcome& cpu, const Outcome& gpu) {
  if (cpu.is_too_large() || gpu.is_too_large()) return "";
  if (!cpu.outputs || !gpu.outputs) {
    return cpu.outputs || gpu.outputs ? "cpu: " + cpu.refusal + "; gpu: " + gpu.refusal : "";
  }
  for (const auto& [name, unused] : *cpu.outputs) {
    const Tensor& a = (*cpu.outputs)[name];
    const Tensor& b = (*gpu.outputs)[name];
    const bool is_inexact = (dtypes::kFloat | dtypes::kComplex).contains(a.dtype());
    if (is_inexact ? a.shape() != b.shape() : !Identical(a, b))
      return name + " on cpu: " + ToString(a) + "; on gpu: " + ToString(b);
  }
  return "";
}

std::string Sketch(PrimitivePtr primitive, const RecordedCall& call) {
  std::string text = primitive->name;
  for (const auto& [name, attr] : call.attrs) text += "\n  " + name + " = " + ToString(attr);
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    for (const Tensor& tensor : call.inputs[index])
      text += "\n  " + primitive->inputs[index].name + " = " + ToString(tensor);
  }
  return text;
}

}  // namespace

std::string FuzzOperator(std::string_view bytes) {
  const size_t line_end = std::min(bytes.find('\n'), bytes.size());
  static const std::vector<PrimitivePtr> all = AllPrimitives();
  const auto found =
      std::ranges::find(all, bytes.substr(0, line_end),
                        [](PrimitivePtr each) -> std::string_view { return each->name; });
  if (found == all.end()) return "";

  Mutator mutator(bytes.substr(std::min(line_end + 1, bytes.size())));
  const size_t forms = mutator.Choose(256);
  RecordedCall call;
  std::string fault;
  try {
    call = mutator.Mutate(CallsOf(*found));
    if (std::getenv("SPORADIC_FUZZ_SHOW") != nullptr) std::cerr << Sketch(*found, call) << '\n';
    const CallGraph built(*found, call, [&](size_t index) {
      return static_cast<Given>((forms >> index % 4 * 2) % 4 % 3);
    });
    if (built.graph.outputs().size() > kMostOutputs) return "";
    std::optional<TensorMap> state;
    const Outcome cpu = RunOn("cpu", built, state);
    fault = Disagreement(cpu, RunOn("gpu-emulated", built, state));
  } catch (const Error& error) {
    if (!IsOrdinary(error)) fault = error.what();
  }
  return fault.empty() ? "" : fault + "\nin " + Sketch(*found, call);
}

}  // namespace sporadic::test
