#include "binding.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>

namespace sporadic {

Binding::Binding(const FuncGraph& graph, Of parameters)
    : kind_(parameters == Of::kInputs ? "input" : "variable") {
  for (const auto& node : graph.nodes()) {
    const auto* parameter = node->as<Parameter>();
    if (parameter == nullptr || parameter->is_variable() != (parameters == Of::kVariables))
      continue;
    by_name_.emplace(parameter->name, entries_.size());
    entries_.push_back({parameter, part_count_, AbstractParts(parameter->spec)});
    part_count_ += entries_.back().parts.size();
  }
}

std::vector<Tensor> Binding::Flatten(const TensorMap& given) const {
  std::vector<Tensor> parts(part_count_);
  for (const auto& [name, tensor] : given) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) {
      FailUnknown(kind_, name,
                  NamesOf(entries_, [](const Entry& entry) { return entry.parameter->name; }));
    }
    const Entry& entry = entries_[found->second];
    if (parts[entry.first_part].defined()) Fail("{} {} is given twice", kind_, Quote(name));
    Within([&] { return fmt::format("{} {}", kind_, Quote(name)); },
           [&] {
             std::ranges::move(CheckedParts(tensor, entry.parameter->spec.layout, entry.parts),
                               &parts[entry.first_part]);
           });
  }
  return parts;
}

void Binding::ExpectAll(std::span<const Tensor> parts) const {
  for (const Entry& entry : entries_) {
    if (!parts[entry.first_part].defined()) {
      Fail("{} {} is missing; expected {}", kind_, Quote(entry.parameter->name),
           entry.parameter->spec);
    }
  }
}

TensorMap Binding::Name(std::span<const Tensor> parts) const {
  TensorMap named;
  for (const Entry& entry : entries_) {
    const auto own = parts.subspan(entry.first_part, entry.parts.size());
    named.Add(entry.parameter->name,
              FromParts<Tensor>(entry.parameter->spec.layout, {own.begin(), own.end()}));
  }
  return named;
}

}  // namespace sporadic
