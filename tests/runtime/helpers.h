#pragma once

#include "support/support.h"
#include "support/test_ops.h"

namespace sporadic::test {

inline Tensor Ints(const std::vector<int64_t>& values) { return Tensor::Of(values); }

inline std::vector<std::string> OperatorsRun(const Session& session) {
  std::vector<std::string> names;
  for (const auto& node : session.graph().nodes()) {
    if (const auto* call = node->as<CNode>()) names.push_back(call->primitive->name);
  }
  return names;
}

inline Value Add(Value x, Value y, const std::string& name = "") {
  return x.graph().Apply(kPrimTestAdd, {x, y}, {}, {name}).output();
}

}  // namespace sporadic::test
