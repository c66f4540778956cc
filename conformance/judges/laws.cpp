#include "judges/laws.h"

#include <sporadic/conformance.h>
#include <sporadic/internal/message.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "growth/draw.h"
#include "growth/enlarge.h"

namespace sporadic::kit {
namespace {

constexpr int64_t kLargestSample = 6;

/// An attribute such as a limit on the length of rows may take effect only beyond the samples.
bool MayObeyLaws(const Drawing& drawing) {
  const Call& example = drawing.form->example;
  const Trial trial(example, Feeding::kUnknownDims);
  const auto is_large = [](const auto& named) {
    const auto* value = std::get_if<int64_t>(&named.second);
    return value != nullptr && *value >= kLargestSample - 1;
  };
  return example.primitive->initial_state == nullptr && !IsVast(drawing.recipe) &&
         std::ranges::none_of(trial.node().attrs, is_large);
}

bool IsSymmetric(const Drawing& drawing, int samples, const std::string& device) {
  const std::array sampled{Values::kWhole, Values::kPositive, Values::kExample,
                           drawing.recipe.values};
  const auto is_reversed = [](const Tensor& a, const Tensor& b) {
    return !Mismatch(a, Reversed(b));
  };
  Random random(0);
  std::set<std::string> distinct;
  for (int sample = 0; sample < samples; ++sample) {
    Recipe recipe = drawing.recipe;
    recipe.seed = sample;
    recipe.values = sampled[sample % sampled.size()];
    for (int64_t& size : recipe.sizes) size = 1 + random.Below(kLargestSample);
    const std::optional<Call> call = Draw(*drawing.form, recipe);
    const std::optional<Call> image = Draw(*drawing.form, recipe, {.mirrored = true});
    if (!call || !image) continue;
    const Answer answer = AskOracle(*call, device);
    if (answer.refusal) continue;
    if (!std::ranges::equal(answer.results, AskOracle(*image, device).results, is_reversed))
      return false;
    distinct.insert(answer.results.empty() ? "" : ToString(answer.results.back()));
  }
  // Samples that all give much the same, as lookups that find nothing do, show no law.
  return std::ssize(distinct) > std::min(samples / 4, 20);
}

/// The float results of a small call, repeated to the shapes of `got` and multiplied by `factor`.
/// Zeros may be what a threshold has left, so they predict nothing. Nor do other dtypes.
std::optional<Tensors> Predicted(const Tensors& small, const Tensors& got, Repeat repeat,
                                 double factor) {
  if (got.size() != small.size()) return std::nullopt;
  Tensors predicted = got;
  bool predicts = false;
  for (size_t r = 0; r < got.size(); ++r) {
    if (!kInexact.contains(got[r].dtype())) continue;
    const std::optional<Tensor> repeated = Repeated(small[r], got[r].shape(), repeat);
    if (!repeated) return std::nullopt;
    Numbers numbers = NumbersOf(got[r]);
    const Numbers known = NumbersOf(*repeated);
    for (size_t i = 0; i < known.size(); ++i) {
      if (known[i] == 0.0 || !std::isfinite(known[i].real())) continue;
      numbers[i] = known[i] * factor;
      predicts = true;
    }
    predicted[r] = TensorOf(numbers, got[r].dtype(), got[r].shape());
  }
  return predicts ? std::optional(predicted) : std::nullopt;
}

}  // namespace

bool JudgeMirrored(const Call& call, const Tensors& got, const Drawing& drawing,
                   const std::string& device) {
  if (!MayObeyLaws(drawing)) return false;
  // A few samples say whether it is worth trying, and many whether a difference is a fault.
  std::optional<bool>& is_symmetric = *drawing.is_symmetric;
  if (!is_symmetric) is_symmetric = IsSymmetric(drawing, 12, device);
  if (!*is_symmetric) return false;
  try {
    Within("against the result with every dim reversed", [&] {
      Tensors want =
          RunOracle(Draw(*drawing.form, drawing.recipe, {.mirrored = true}).value_or(call), device);
      for (Tensor& result : want) result = Reversed(result);
      ExpectClose(call, got, want, OracleOf(device), true);
    });
    return true;
  } catch (const Error&) {
    is_symmetric = IsSymmetric(drawing, 600, device);
    if (*is_symmetric) throw;
    return false;
  }
}

bool JudgeRepeated(const Drawing& drawing, const std::string& device) {
  Recipe recipe = drawing.recipe;
  const auto longest = std::ranges::max_element(recipe.sizes);
  const int64_t copies = *longest / 3 + 1;
  // The law is found in dtypes whose rounding cannot hide that it is only nearly true.
  const auto is_half = [](DType dtype) { return dtypes::kHalf.contains(dtype); };
  if (copies < 8 || !MayObeyLaws(drawing) || std::ranges::any_of(recipe.dtypes, is_half))
    return false;
  for (int64_t& size : recipe.sizes) size = std::clamp<int64_t>(size, 1, 3);
  if (recipe.values != Values::kLow) recipe.values = Values::kPositive;
  const std::optional<Call> small = Draw(*drawing.form, recipe);
  if (!small) return false;
  const Tensors known = AskOracle(*small, device).results;
  const Enlargement enlargement(*drawing.form, recipe, *small, longest - recipe.sizes.begin());

  // Sums grow with the copies, means and maxima stay, and shares shrink.
  std::vector<double> powers{0, 1, -1, 0.5, -0.5};
  for (const int64_t few : {2, 3, 5}) {
    const std::optional<Call> call = enlargement.Times(few);
    const Tensors got = call ? AskOracle(*call, device).results : Tensors();
    std::erase_if(powers, [&](double power) {
      const auto want = Predicted(known, got, enlargement.repeat(), std::pow(few, power));
      return !want || !std::ranges::equal(got, *want, [](const Tensor& a, const Tensor& b) {
        return !Mismatch(a, b);
      });
    });
    const bool is_quadratic = ElementsIn(got) > few * ElementsIn(known);
    if (powers.empty() || (is_quadratic && copies > 100)) return false;
  }
  const std::optional<Call> large = enlargement.Times(copies);
  if (powers.size() > 1 || !large) return false;
  const Tensors got = AskOracle(*large, device).results;
  const auto want = Predicted(known, got, enlargement.repeat(), std::pow(copies, powers[0]));
  if (!want) return false;
  Within(fmt::format("on {} copies of a small call", copies),
         [&] { ExpectClose(*large, got, *want, OracleOf(device), true); });
  return true;
}

}  // namespace sporadic::kit
