#include "binding.h"

#include <sporadic/device.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>

namespace sporadic {
namespace {

/// A vector stands for a single column.
AnyTensor AsColumn(const AnyTensor& tensor) {
  const auto* dense = std::get_if<Tensor>(&tensor);
  return dense != nullptr && dense->rank() == 1 ? dense->Reshape({dense->size(), 1}) : tensor;
}

}  // namespace

Binding Binding::OfInputs(const FuncGraph& graph, const SessionOptions& options) {
  Binding binding("input");
  for (const Parameter* input : graph.inputs()) {
    const bool is_on_device = std::ranges::count(options.device_inputs, input->name) > 0;
    binding.Add(input->name, input->spec,
                is_on_device ? DeviceMemory(options.device) : HostMemory());
    binding.entries_.back().is_column = input->spec.shape.rank() == 2 && input->spec.shape[1] == 1;
  }
  return binding;
}

Binding Binding::OfState(const TensorMap& state) {
  Binding binding("variable");
  for (const auto& [name, tensor] : state) binding.Add(name, SpecOf(tensor), HostMemory());
  return binding;
}

void Binding::Add(const std::string& name, const TensorSpec& spec, const Memory& memory) {
  by_name_.emplace(name, entries_.size());
  entries_.push_back({name, spec, part_count_, AbstractParts(spec), &memory});
  part_count_ += entries_.back().parts.size();
}

std::vector<Tensor> Binding::Flatten(const TensorMap& given) const {
  std::vector<Tensor> parts(part_count_);
  for (const auto& [name, tensor] : given) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) {
      FailUnknown(kind_, name, NamesOf(entries_, &Entry::name));
    }
    const Entry& entry = entries_[found->second];
    if (parts[entry.first_part].defined()) Fail("{} {} is given twice", kind_, Quote(name));
    const auto bind = [&](const AnyTensor& whole) {
      std::ranges::move(CheckedParts(whole, entry.spec.layout, entry.parts, *entry.memory),
                        &parts[entry.first_part]);
    };
    Within([&] { return fmt::format("{} {}", kind_, Quote(name)); },
           [&] { entry.is_column ? bind(AsColumn(tensor)) : bind(tensor); });
  }
  return parts;
}

void Binding::ExpectAll(std::span<const Tensor> parts, const std::vector<bool>& needed) const {
  for (const Entry& entry : entries_) {
    if (parts[entry.first_part].defined()) continue;
    for (size_t i = entry.first_part; i < entry.first_part + entry.parts.size(); ++i) {
      if (!needed.empty() && !needed[i]) continue;
      Fail("{} {} is missing; expected {}", kind_, Quote(entry.name), entry.spec);
    }
  }
}

TensorMap Binding::Name(std::span<const Tensor> parts) const {
  TensorMap named;
  for (const Entry& entry : entries_) {
    const auto own = parts.subspan(entry.first_part, entry.parts.size());
    named.Add(entry.name, FromParts<Tensor>(entry.spec.layout, {own.begin(), own.end()}));
  }
  return named;
}

}  // namespace sporadic
