#include <sporadic/rewrite.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace sporadic {

const CNode* Match::node() const {
  const CNode* const call = *this ? value_.node->as<CNode>() : nullptr;
  return call != nullptr && context_->IsOpen(*call) ? call : nullptr;
}

Match Match::Of(PrimitivePtr primitive, size_t output) const {
  const CNode* const call = *this && value_.output == output ? value_.node->as<CNode>() : nullptr;
  return call != nullptr && call->primitive == primitive && context_->IsOpen(*call) ? *this
                                                                                    : Match();
}

Match Match::With(std::string_view name, const Attr& attr) const {
  const CNode* const call = node();
  if (call == nullptr) return {};
  const auto found = call->attrs.find(name);
  return found != call->attrs.end() && found->second == attr ? *this : Match();
}

Match Match::Used(size_t times) const {
  return *this && context_->ReadersOf(*value_.node).size() <= times ? *this : Match();
}

Match Match::At(size_t input, size_t element) const {
  const CNode* const call = node();
  if (call == nullptr || input >= call->inputs.size() || element >= call->inputs[input].size()) {
    return {};
  }
  return {*context_, call->inputs[input][element]};
}

Match Match::Sibling(size_t output) const {
  return *this ? Match(*context_, value_.node->output(output)) : Match();
}

std::vector<Match> Match::Readers() const {
  std::vector<Match> readers;
  if (!*this) return readers;
  const CNode* previous = nullptr;
  for (const CNode* reader : context_->ReadersOf(*value_.node)) {
    if (reader == nullptr || std::exchange(previous, reader) == reader) continue;
    if (reader->outputs.empty() || reader->outputs[0].empty()) continue;
    if (std::ranges::any_of(reader->inputs | std::views::join,
                            [&](Value x) { return x.is(value_); })) {
      readers.emplace_back(*context_, reader->output());
    }
  }
  return readers;
}

const Tensor* Match::constant() const {
  return *this && value_.node->as<ValueNode>() != nullptr ? &value_.abstract().value : nullptr;
}

bool Match::Holds(int64_t rank, std::initializer_list<double> elements) const {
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
