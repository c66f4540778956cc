#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include <ranges>

#include "growth/draw.h"
#include "judges/judges.h"
#include "judges/laws.h"
#include "judges/ordering.h"
#include "references/references.h"

namespace sporadic::kit {
namespace {

/// A kernel that prepares constants does so for the largest cases as it does for those of this
/// size.
constexpr int64_t kMostConstantElements = 300'000;

void ExpectRefused(const Call& call, const Error& oracles, const SessionOptions& tested) {
  try {
    Trial(call, Feeding::kUnknownDims).Run(call, tested);
  } catch (const Error& refusal) {
    return ExpectNamesTheFault(call, refusal, {}, tested);
  }
  Fail("it was accepted, but must be refused: {}", oracles.what());
}

/// Calls to run before the drawn one: a smaller one, an invalid one, and one of the same shapes.
std::vector<Call> OthersLike(const Drawing& drawing) {
  constexpr int64_t kMostElements = 20'000;
  Recipe other = drawing.recipe;
  ++other.seed;
  other.values = other.values == Values::kFractions ? Values::kPositive : Values::kFractions;
  Recipe smaller = other;
  for (int64_t& size : smaller.sizes) size = (size + 2) / 3;
  Recipe invalid = smaller;
  invalid.spoiled = true;
  std::vector<Call> others;
  for (const Recipe& recipe : {other, invalid, smaller}) {
    if (recipe.spoiled && drawing.form->patterns.empty()) continue;
    const std::optional<Call> outline = Outline(*drawing.form, recipe);
    if (!outline || ElementsIn(*outline) > kMostElements || IsVast(recipe)) break;
    if (std::optional<Call> call = Draw(*drawing.form, recipe))
      others.insert(others.begin(), std::move(*call));
  }
  return others;
}

Call Widened(const Call& call) {
  return WithEach(call, kInexact, [](const Tensor& x) { return Converted(x, Widest(x.dtype())); });
}

/// Whatever can judge a kernel of the CPU, which is itself the oracle.
class SecondOpinions {
 public:
  SecondOpinions(const Call& call, const Tensors& got, const SessionOptions& tested)
      : call_(&call), got_(&got), tested_(&tested) {}

  bool AskReference() const {
    const std::optional<Tensors> want = RunReference(*call_);
    if (!want) return false;
    Expect(
        "against the plain reference", *want,
        [](const Call& call) { return RunReference(call).value_or(Tensors()); }, false);
    return true;
  }

  bool AskExpansion() const {
    if (call_->primitive->expand == nullptr) return false;
    const Standard expansion = [](const Call& call) {
      const OriginalKernels originals;
      return Trial(call, Feeding::kStaticDims)
          .Run(call, {.threads = 1, .optimize = false, .expand = true});
    };
    // The steps of an expansion may overflow a 16-bit float where a kernel's sums do not.
    const Standard widely = [&](const Call& call) {
      return expansion(Converted(call, dtypes::kHalf, DType::kFloat32));
    };
    Expect("against its expansion", widely(*call_), widely, true);
    return true;
  }

  /// Only floats of the same shape count: a threshold or a bucket may depend on the dtype.
  bool AskWiderKernel() const {
    const auto is_narrow = [](const Tensor& x) { return Widest(x.dtype()) != x.dtype(); };
    if (call_->primitive->initial_state != nullptr || std::ranges::none_of(*got_, is_narrow))
      return false;
    const Standard wider = [&](const Call& call) {
      return RunOracle(Widened(call), tested_->device);
    };
    Tensors want = AskOracle(Widened(*call_), tested_->device).results;
    if (want.size() != got_->size()) return false;
    for (size_t r = 0; r < want.size(); ++r) {
      if (want[r].shape() != (*got_)[r].shape()) return false;
      if (!is_narrow((*got_)[r])) want[r] = (*got_)[r];
    }
    Expect("against the kernel in 64 bits", want, wider, true);
    return true;
  }

 private:
  void Expect(const char* against, const Tensors& want, const Standard& standard,
              bool rounds_each_step) const {
    Within(against, [&] { ExpectClose(*call_, *got_, want, standard, rounds_each_step); });
  }

  const Call* call_;
  const Tensors* got_;
  const SessionOptions* tested_;
};

}  // namespace

std::string JudgeAgreement(const Call& call, const Answer& answer,
                           const std::optional<Drawing>& drawing, const SessionOptions& tested) {
  if (answer.refusal) {
    ExpectRefused(call, *answer.refusal, tested);
    return "";
  }
  const Standard oracle = OracleOf(tested.device);
  const auto expect_agreement = [&](const char* how, const Tensors& got) {
    Within(how, [&] {
      if (GivesOrdering(call)) return ExpectGoodOrdering(call, got[0], answer.results[0]);
      ExpectClose(call, got, answer.results, oracle, call.primitive->expand != nullptr);
    });
  };
  const Tensors got =
      RunRepeatedly(call, drawing ? OthersLike(*drawing) : std::vector<Call>(), tested);
  expect_agreement("against the CPU's own kernel", got);
  const Trial trial(call, Feeding::kConstantOperand);
  if (call.inputs.size() > 1 && ElementsIn(call) <= kMostConstantElements) {
    SessionOptions unfolded = tested;
    unfolded.optimize = false;
    unfolded.threads = 1;
    expect_agreement("with constant inputs", trial.Run(call, unfolded));
  }

  const bool is_own_oracle =
      tested.device == kCpu ? OverriddenAt(trial.node(), kCpu) == 0 : !trial.CanRun({});
  if (!is_own_oracle) return "cpu";
  if (!FindKernel(trial.node(), tested.device)) return "steps";
  const SecondOpinions opinions(call, got, tested);
  if (opinions.AskReference()) return "reference";
  if (opinions.AskExpansion()) return "expansion";
  // What comes of a NaN or an infinity may depend on the dtype and on the order.
  if (!std::ranges::all_of(call.inputs | std::views::join, IsFinite)) return "";
  const bool has_wider = opinions.AskWiderKernel();
  const bool is_symmetric = drawing && JudgeMirrored(call, got, *drawing, tested.device);
  const bool repeats = drawing && JudgeRepeated(*drawing, tested.device);
  return is_symmetric || repeats ? "laws" : has_wider ? "float64" : "";
}

}  // namespace sporadic::kit
