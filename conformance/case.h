#pragma once

#include <sporadic/internal/json.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "call.h"
#include "growth/recipe.h"

namespace sporadic::kit {

/// What decides a case: its recorded outputs or refusal, or one of the judges that need neither.
enum class Check : uint8_t { kRecorded, kOrdering, kAgreement, kGradient };

struct Case {
  Call call;
  Check check = Check::kRecorded;
  /// Each is a list, of one tensor unless it is declared a list.
  std::vector<Tensors> outputs = {};
  /// What the variables hold afterwards, in the order of their inputs.
  Tensors variables = {};
  /// Why the call must be refused, if it must, and names of which the refusal must have one.
  std::optional<std::string> error = {};
  std::vector<std::string> at_fault = {};
  /// With this, `call` is only the example from which the case's own is drawn.
  std::optional<Recipe> draw = {};
};

/// Refuses a malformed case, so that it cannot pass for a refusal by the operator.
Case CaseFromJson(const Json& json, PrimitivePtr primitive);

/// The values of a case's keys "inputs" and "draw".
Json InputsToJson(const Call& call);
Json RecipeToJson(const Recipe& recipe);
Recipe RecipeFromJson(const Json& json);

}  // namespace sporadic::kit
