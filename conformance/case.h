#pragma once

#include <sporadic/internal/json.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sporadic {

/// One recorded call. Each input and output is a list, of one tensor unless it is declared a list.
struct Case {
  Attrs attrs;
  std::vector<std::vector<Tensor>> inputs;
  std::vector<std::vector<Tensor>> outputs;
  /// What the variables hold afterwards, by the index of their `resource` input.
  std::map<size_t, Tensor> variables;
  /// Why the call must be refused, if it must.
  std::optional<std::string> error;
  /// The output is one of many good permutations, so it is judged by its fill.
  bool is_ordering = false;
};

/// Refuses a malformed case, so that it cannot pass for a refusal by the operator.
Case CaseFromJson(const Json& json, const Primitive& primitive);

}  // namespace sporadic
