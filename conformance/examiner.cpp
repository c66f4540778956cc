#include "examiner.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include <algorithm>

#include "growth/draw.h"
#include "judges/judges.h"

namespace sporadic::kit {
namespace {

using enum Finding::Verdict;

constexpr int64_t kMostResultElements = 2'500'000;

}  // namespace

Examiner::Examiner(SessionOptions tested) : tested_(std::move(tested)) {
  const Session probe(FuncGraph(), tested_);
  tested_.fallback = false;
}

Finding Examiner::Judge(const std::string& op, const Json& json, bool on_original_kernels) try {
  const auto is_named = [&](PrimitivePtr primitive) { return primitive->name == op; };
  if (std::ranges::none_of(AllPrimitives(), is_named))
    return {kSkipped, "no kernel, because there is no such operator"};
  const Case read =
      Within("the case is malformed", [&] { return CaseFromJson(json, FindPrimitive(op)); });
  if (read.check == Check::kAgreement) return JudgeAgreementOf(read, json);
  if (read.check == Check::kGradient && on_original_kernels) {
    const OriginalKernels originals;
    return JudgeGradientOf(read, json, {.optimize = false});
  }
  if (read.check == Check::kGradient) return JudgeGradientOf(read, json, tested_);
  return JudgeRecorded(read, tested_) ? Finding()
                                      : Finding{kSkipped, "no kernel on " + tested_.device};
} catch (const std::exception& failure) {
  return {kFailed, failure.what()};
} catch (...) {
  return {kFailed, "a kernel threw something that is not a standard exception"};
}

std::optional<Json> Examiner::Spell(const std::string& op, const Json& json,
                                    int64_t most_elements) {
  const std::optional<Call> call = CallOf(CaseFromJson(json, FindPrimitive(op)), json);
  if (!call || ElementsIn(*call) > most_elements) return std::nullopt;
  return InputsToJson(*call);
}

const Form& Examiner::FormOf(PrimitivePtr primitive, const Json& json) {
  const std::string key =
      primitive->name + json.value("attrs", Json()).dump() + json.at("inputs").dump();
  if (const auto known = forms_.find(key); known != forms_.end()) return known->second;
  return forms_.emplace(key, Survey(CaseFromJson(json, primitive).call, tested_.device))
      .first->second;
}

std::optional<Call> Examiner::CallOf(const Case& read, const Json& json) {
  std::optional<Call> call = read.call;
  if (!read.draw) return call;
  Recipe recipe = *read.draw;
  if (!recipe.sizes.empty() || read.check == Check::kAgreement) {
    const Form& form = FormOf(read.call.primitive, json);
    if (recipe.sizes.empty()) recipe.sizes = form.example_sizes();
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
  Call call = read.call;
  Answer answer;
  const Values first = read.draw ? read.draw->values : Values::kExample;
  for (const Values values : {first, Values::kPositive, Values::kExample}) {
    if (tamed.draw) tamed.draw->values = values;
    std::optional<Call> drawn = CallOf(tamed, json);
    if (!drawn) return {kInvalid, "its sizes admit no call"};
    call = std::move(*drawn);
    answer = AskOracle(call, tested_.device);
    if (!answer.refusal || !tamed.draw || tamed.draw->spoiled) break;
  }
  if (answer.refusal &&
      (answer.refusal->kind() == ErrorKind::kLimit || (read.draw && !read.draw->spoiled)))
    return {kInvalid, answer.refusal->what()};
  if (ElementsIn(answer.results) > kMostResultElements)
    return {kInvalid, "its result is too large"};
  if (!Trial(call, Feeding::kUnknownDims).CanRun(tested_))
    return {read.draw ? kInvalid : kSkipped, "no kernel on " + tested_.device};

  std::optional<Drawing> drawing;
  if (tamed.draw && !tamed.draw->sizes.empty() && !tamed.draw->spoiled) {
    const Form& form = FormOf(call.primitive, json);
    drawing = Drawing{&form, *tamed.draw, &is_symmetric_[&form]};
  }
  try {
    return {.held_against = JudgeAgreement(call, answer, drawing, tested_),
            .elements = ElementsIn(call) + ElementsIn(answer.results)};
  } catch (const Error& failure) {
    if (failure.kind() != ErrorKind::kLimit || !drawing || !IsVast(drawing->recipe)) throw;
    return {kSkipped, "a vast dim takes too much memory"};
  }
}

Finding Examiner::JudgeGradientOf(const Case& read, const Json& json,
                                  const SessionOptions& options) {
  const std::optional<Call> call = CallOf(read, json);
  if (!call) return {kInvalid, "no point was found at which it gives floats"};
  const Trial trial(*call, Feeding::kStaticDims);
  const bool is_on_cpu = trial.CanRun({});
  if (!is_on_cpu && !trial.CanRun(tested_)) return {kSkipped, "no kernel on " + tested_.device};
  if (!JudgeGradient(*call, is_on_cpu ? options : tested_))
    return {kSkipped, "no gradient through its expansion"};
  return {.elements = ElementsIn(*call)};
}

}  // namespace sporadic::kit
