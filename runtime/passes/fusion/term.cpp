#include "passes/fusion/term.h"

#include <algorithm>

namespace sporadic {

const CNode* Term::node() const {
  return *this && (*facts_)[value_.node->id].region == region_ ? value_.node->as<CNode>() : nullptr;
}

Term Term::Of(PrimitivePtr primitive, size_t output) const {
  const CNode* const call = node();
  return call != nullptr && call->primitive == primitive && value_.output == output ? *this
                                                                                    : Term();
}

Term Term::With(std::string_view name, const Attr& attr) const {
  const CNode* const call = node();
  if (call == nullptr) return {};
  const auto found = call->attrs.find(name);
  return found != call->attrs.end() && found->second == attr ? *this : Term();
}

Term Term::Used(size_t times) const {
  return *this && (*facts_)[value_.node->id].uses <= times ? *this : Term();
}

Term Term::At(size_t input, size_t element) const {
  const CNode* const call = node();
  if (call == nullptr || input >= call->inputs.size() || element >= call->inputs[input].size()) {
    return {};
  }
  return Beside(call->inputs[input][element]);
}

Term Term::Sibling(size_t output) const {
  return *this ? Beside(value_.node->output(output)) : Term();
}

const Tensor* Term::constant() const {
  return *this && value_.node->as<ValueNode>() != nullptr ? &value_.abstract().value : nullptr;
}

Term Term::Beside(Value value) const {
  Term term = *this;
  term.value_ = value;
  return term;
}

bool Term::Holds(int64_t rank, std::initializer_list<double> elements) const {
  constexpr DTypeSet kNumbers = dtypes::kReal | DType::kBool;
  const Tensor* const tensor = constant();
  if (tensor == nullptr || tensor->rank() != rank || !kNumbers.contains(tensor->dtype())) {
    return false;
  }
  return Dispatch<kNumbers>(tensor->dtype(), [&]<class T>() {
    return std::ranges::equal(tensor->values<T>(), elements, {},
                              [](T element) { return static_cast<double>(+element); });
  });
}

}  // namespace sporadic
