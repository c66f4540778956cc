#include "examiner.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include <algorithm>

#include "growth/draw.h"
#include "judges/judges.h"

namespace sporadic::kit {
namespace {

using enum Finding::Verdict;

constexpr int64_t kMostResultElements = 4'000'000;
constexpr int64_t kMostElementsWithOthers = 20'000;

/// Calls to run before that of `recipe`: a smaller one, and one of the same shapes.
std::vector<Call> OthersLike(const Form& form, const Recipe& recipe) {
  Recipe other = recipe;
  ++other.seed;
  other.values = recipe.values == Values::kFractions ? Values::kPositive : Values::kFractions;
  Recipe smaller = other;
  for (int64_t& size : smaller.sizes) size = (size + 2) / 3;
  std::vector<Call> others;
  for (const Recipe& one : {smaller, other}) {
    if (std::optional<Call> call = Draw(form, one)) others.push_back(std::move(*call));
  }
  return others;
}

/// An attribute such as a limit on the length of rows may only take effect at large sizes.
bool HasLargeAttribute(const Call& call) {
  return std::ranges::any_of(Trial(call, Feeding::kUnknownDims).node().attrs, [](const auto& named) {
    const auto* value = std::get_if<int64_t>(&named.second);
    return value != nullptr && *value > 4;
  });
}

}  // namespace

Examiner::Examiner(SessionOptions tested) : tested_(std::move(tested)) {
  const Session probe(FuncGraph(), tested_);
  tested_.fallback = false;
}

Finding Examiner::Judge(const std::string& op, const Json& json, bool on_original_kernels) try {
  const auto is_named = [&](PrimitivePtr primitive) { return primitive->name == op; };
  if (std::ranges::none_of(AllPrimitives(), is_named))
    return {kSkipped, fmt::format("no kernel, because no operator {} is defined", Excerpt(op))};
  const Case read = Within("the case is malformed", [&] { return CaseFromJson(json, FindPrimitive(op)); });
  if (read.check == Check::kAgreement) return JudgeAgreementOf(read, json);
  if (read.check == Check::kGradient && on_original_kernels) {
    const OriginalKernels originals;
    return JudgeGradientOf(read, json, {.optimize = false});
  }
  if (read.check == Check::kGradient) return JudgeGradientOf(read, json, tested_);
  return JudgeRecorded(read, tested_) ? Finding() : Finding{kSkipped, "no kernel on " + tested_.device};
} catch (const std::exception& failure) {
  return {kFailed, failure.what()};
} catch (...) {
  return {kFailed, "a kernel threw something that is not a standard exception"};
}

std::optional<Json> Examiner::Spell(const std::string& op, const Json& json, int64_t most_elements) {
  const std::optional<Call> call = CallOf(CaseFromJson(json, FindPrimitive(op)), json);
  if (!call || ElementsIn(*call) > most_elements) return std::nullopt;
  return InputsToJson(*call);
}

const Form& Examiner::FormOf(PrimitivePtr primitive, const Json& json) {
  const std::string key = primitive->name + json.value("attrs", Json()).dump() + json.at("inputs").dump();
  if (const auto known = forms_.find(key); known != forms_.end()) return known->second;
  return forms_.emplace(key, Survey(CaseFromJson(json, primitive).call, tested_.device)).first->second;
}

std::optional<Call> Examiner::CallOf(const Case& read, const Json& json) {
  std::optional<Call> call = read.call;
  if (!read.draw) return call;
  const Recipe& recipe = *read.draw;
  if (!recipe.sizes.empty()) {
    const Form& form = FormOf(read.call.primitive, json);
    if (recipe.sizes.size() != form.extents.size())
      Fail("draw: it has {} sizes; its inputs have {}", recipe.sizes.size(), form.extents.size());
    if (!recipe.dtypes.empty() && recipe.dtypes.size() != form.parts.size())
      Fail("draw: it has {} dtypes; its inputs have {}", recipe.dtypes.size(), form.parts.size());
    call = Draw(form, recipe);
  }
  if (!call || read.check != Check::kGradient) return call;
  return AtRandomPoint(*call, recipe, tested_.device);
}

Finding Examiner::JudgeAgreementOf(const Case& read, const Json& json) {
  // Data that the operator refuses, such as a divisor of 0, gives way to tamer data.
  Case tamed = read;
  std::optional<Call> call;
  Answer answer;
  for (const Values next : {Values::kPositive, Values::kExample, Values::kExample}) {
    call = CallOf(tamed, json);
    if (!call) return {kInvalid, "its sizes admit no call"};
    answer = AskOracle(*call, tested_.device);
    if (!answer.refusal || !tamed.draw || tamed.draw->spoiled || tamed.draw->values == next) break;
    tamed.draw->values = next;
  }
  if (answer.refusal && (answer.refusal->kind() == ErrorKind::kLimit || (read.draw && !read.draw->spoiled)))
    return {kInvalid, answer.refusal->what()};
  if (ElementsIn(answer.results) > kMostResultElements) return {kInvalid, "its result is too large"};
  if (!Trial(*call, Feeding::kUnknownDims).CanRun(tested_))
    return {read.draw ? kInvalid : kSkipped, "no kernel on " + tested_.device};

  const int64_t elements = ElementsIn(*call) + ElementsIn(answer.results);
  std::vector<Call> others;
  std::optional<Mirror> mirror;
  if (tamed.draw && !tamed.draw->sizes.empty() && !tamed.draw->spoiled) {
    const Form& form = FormOf(call->primitive, json);
    const Recipe& recipe = *tamed.draw;
    if (elements <= kMostElementsWithOthers && !call->primitive->stateful) others = OthersLike(form, recipe);
    mirror = Mirror{[&] { return IsSymmetric(form, recipe); },
                    [&] { return Draw(form, recipe, {.mirrored = true}).value_or(*call); }};
  }
  return {.held_against = JudgeAgreement(*call, answer, others, mirror, tested_), .elements = elements};
}

Finding Examiner::JudgeGradientOf(const Case& read, const Json& json, const SessionOptions& options) {
  const std::optional<Call> call = CallOf(read, json);
  if (!call) return {kInvalid, "no point was found at which it gives floats"};
  if (!Trial(*call, Feeding::kStaticDims).CanRun({}))
    return {kSkipped, "no kernel on cpu to take differences with"};
  if (!JudgeGradient(*call, options)) return {kSkipped, "no gradient through its expansion"};
  return {.elements = ElementsIn(*call)};
}

bool Examiner::IsSymmetric(const Form& form, const Recipe& recipe) {
  constexpr int kSamples = 40;
  const auto [known, is_new] = is_symmetric_.try_emplace(&form, false);
  if (!is_new || form.example.primitive->initial_state != nullptr || HasLargeAttribute(form.example))
    return known->second;
  Random random(0);
  int valid = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    Recipe small{.seed = static_cast<uint64_t>(sample),
                 .values = sample % 2 == 0 ? Values::kWhole : Values::kPositive};
    for (size_t e = 0; e < recipe.sizes.size(); ++e) small.sizes.push_back(1 + random.Below(6));
    const std::optional<Call> call = Draw(form, small);
    const std::optional<Call> image = Draw(form, small, {.mirrored = true});
    if (!call || !image) continue;
    const Answer answer = AskOracle(*call, tested_.device);
    if (answer.refusal) continue;
    const auto is_reversed = [](const Tensor& a, const Tensor& b) { return !Mismatch(a, Reversed(b)); };
    if (!std::ranges::equal(answer.results, AskOracle(*image, tested_.device).results, is_reversed)) return false;
    ++valid;
  }
  return known->second = valid >= kSamples / 2;
}

}  // namespace sporadic::kit
