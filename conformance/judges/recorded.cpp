#include <sporadic/conformance.h>
#include <sporadic/internal/kernel_support.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include <algorithm>

#include "judges/judges.h"
#include "judges/ordering.h"

namespace sporadic::kit {
namespace {

void ExpectRecordedResults(const Case& recorded, const Trial& trial, const Tensors& results) {
  const CNode& node = trial.node();
  size_t next = 0;
  const auto expect = [&](const Tensor& want) -> const std::string& {
    const std::string& name = trial.result_names()[next];
    const Tensor& got = results[next++];
    if (recorded.check == Check::kOrdering) {
      Within(name, [&] { ExpectGoodOrdering(recorded.call, got, want); });
    } else if (const auto mismatch = Mismatch(got, want)) {
      Fail("{}: {}", name, *mismatch);
    }
    return name;
  };
  for (size_t i = 0; i < recorded.outputs.size(); ++i) {
    if (node.outputs[i].size() != recorded.outputs[i].size()) {
      Fail("{} has {} tensors; expected {}", node.primitive->outputs[i].name,
           node.outputs[i].size(), recorded.outputs[i].size());
    }
    for (size_t k = 0; k < recorded.outputs[i].size(); ++k) {
      const Tensor& want = recorded.outputs[i][k];
      const Abstract& inferred = node.outputs[i][k];
      const std::string& name = expect(want);
      if (!inferred.shape.Admits(want.shape()))
        Fail("{} was inferred as {}, but is {}", name, inferred.shape, want.shape());
      if (inferred.held_shape.has_rank() && !inferred.held_shape.Admits(DimsIn(want)))
        Fail("{} was inferred to hold {}, but is {}", name, inferred.held_shape, want);
    }
  }
  for (const Tensor& want : recorded.variables) expect(want);
}

bool JudgeFed(const Case& recorded, Feeding feeding, const SessionOptions& tested) {
  std::optional<Trial> trial;
  Tensors results;
  try {
    trial.emplace(recorded.call, feeding);
    if (!trial->CanRun(tested)) return false;
    // A kernel that writes to its inputs must not spoil the case for the next run.
    results =
        trial->Run(WithEach(recorded.call, dtypes::kAll, std::mem_fn(&Tensor::Clone)), tested);
  } catch (const Error& refusal) {
    if (!recorded.error) throw;
    ExpectNamesTheFault(recorded.call, refusal, recorded.at_fault, tested);
    return true;
  }
  if (recorded.error) Fail("it was accepted, but must be refused: {}", *recorded.error);
  ExpectRecordedResults(recorded, *trial, results);
  return true;
}

}  // namespace

bool JudgeRecorded(const Case& recorded, const SessionOptions& tested) {
  const auto runs = [&](const SessionOptions& how) {
    return Within("with static dims",
                  [&] { return JudgeFed(recorded, Feeding::kStaticDims, how); }) &&
           Within("with unknown dims",
                  [&] { return JudgeFed(recorded, Feeding::kUnknownDims, how); });
  };
  const PrimitivePtr primitive = recorded.call.primitive;
  const std::vector<std::string> devices = DevicesOf(primitive);
  const bool has_kernels =
      std::ranges::count(devices, KindOf(tested.device)) + std::ranges::count(devices, kAnyDevice) >
      0;
  if ((!has_kernels && primitive->expand == nullptr) || !runs(tested)) return false;
  if (has_kernels && primitive->expand != nullptr) {
    SessionOptions expanding = tested;
    expanding.expand = true;
    Within("as its expansion", [&] { runs(expanding); });
  }
  return true;
}

}  // namespace sporadic::kit
