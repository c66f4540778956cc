#include "judges/symmetry.h"

#include <sporadic/conformance.h>

#include <algorithm>

#include "growth/draw.h"
#include "trial.h"

namespace sporadic::kit {
namespace {

constexpr int64_t kLargestSample = 6;

/// One such as a limit on the length of rows may take effect only beyond the samples' sizes.
bool HasLargeAttribute(const Call& call) {
  const Trial trial(call, Feeding::kUnknownDims);
  return std::ranges::any_of(trial.node().attrs, [](const auto& named) {
    const auto* value = std::get_if<int64_t>(&named.second);
    return value != nullptr && *value >= kLargestSample - 1;
  });
}

}  // namespace

bool IsSymmetric(const Form& form, int samples, const std::string& device) {
  constexpr std::array kSampled{Values::kWhole, Values::kPositive, Values::kFractions, Values::kExample};
  if (form.example.primitive->initial_state != nullptr || HasLargeAttribute(form.example)) return false;
  const auto is_reversed = [](const Tensor& a, const Tensor& b) { return !Mismatch(a, Reversed(b)); };
  Random random(0);
  int valid = 0;
  for (int sample = 0; sample < samples; ++sample) {
    Recipe recipe{.seed = static_cast<uint64_t>(sample), .values = kSampled[sample % kSampled.size()]};
    while (recipe.sizes.size() < form.extents.size()) recipe.sizes.push_back(1 + random.Below(kLargestSample));
    const std::optional<Call> call = Draw(form, recipe);
    const std::optional<Call> image = Draw(form, recipe, {.mirrored = true});
    if (!call || !image) continue;
    const Answer answer = AskOracle(*call, device);
    if (answer.refusal) continue;
    if (!std::ranges::equal(answer.results, AskOracle(*image, device).results, is_reversed)) return false;
    ++valid;
  }
  return valid >= samples / 4;
}

}  // namespace sporadic::kit
