#include "ports.h"

#include "refusal.h"

namespace sporadic::serve {
namespace {

/// In the order of the members of `Coo` and `Csr`.
std::vector<std::string> SuffixesOf(Layout layout) {
  if (layout == Layout::kDense) return {""};
  if (layout == Layout::kCoo) return {".indices", ".values", ".dense_shape"};
  return {".indptr", ".indices", ".values", ".dense_shape", ".batch_pointers"};
}

template <class Part>
std::vector<Part> PartsIn(const AnyLayout<Part>& whole) {
  if (const auto* coo = std::get_if<Coo<Part>>(&whole)) {
    return {coo->indices, coo->values, coo->dense_shape};
  }
  if (const auto* csr = std::get_if<Csr<Part>>(&whole)) {
    return {csr->indptr, csr->indices, csr->values, csr->dense_shape, csr->batch_pointers};
  }
  return {std::get<Part>(whole)};
}

void AddPorts(const std::string& whole, Layout layout, const std::vector<Value>& parts,
              std::vector<Port>& ports) {
  const std::vector<std::string> suffixes = SuffixesOf(layout);
  for (size_t i = 0; i < parts.size() && parts[i].defined(); ++i) {
    const Abstract& known = parts[i].abstract();
    ports.push_back({whole + suffixes[i], whole, layout, i, known.dtype, known.shape});
  }
}

}  // namespace

Ports::Ports(std::string_view kind, std::vector<Port> ports)
    : vector(std::move(ports)), kind_(kind) {
  for (const Port& port : *this) {
    if (dtypes::kComplex.contains(port.dtype)) {
      Refuse("{} {:?} is complex, which the protocols cannot carry", kind, port.name);
    }
    places_.emplace(port.name, places_.size());
  }
}

Ports Ports::OfInputs(const FuncGraph& graph) {
  std::vector<Port> ports;
  for (const Parameter* input : graph.inputs()) {
    std::vector<Value> parts(input->outputs.size());
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = input->output(i);
    AddPorts(input->name, input->spec.layout, parts, ports);
  }
  return {"input", std::move(ports)};
}

Ports Ports::OfOutputs(const FuncGraph& graph) {
  std::vector<Port> ports;
  for (const auto& [name, value] : graph.outputs()) {
    AddPorts(name, static_cast<Layout>(value.index()), PartsIn(value), ports);
  }
  return {"output", std::move(ports)};
}

size_t Ports::Find(std::string_view name) const {
  constexpr size_t kMostListed = 12;
  if (const auto found = places_.find(name); found != places_.end()) return found->second;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < std::min(size(), kMostListed); ++i) names.emplace_back(at(i).name);
  Refuse("unknown {} {}; the model has {}{}", kind_, Shown(name), fmt::join(names, ", "),
         empty()                ? "none"
         : size() > kMostListed ? " and more, which its metadata lists"
                                : "");
}

TensorMap Ports::Join(const std::vector<Tensor>& tensors) const {
  TensorMap wholes;
  for (size_t first = 0; first < size(); ++first) {
    const Port& port = at(first);
    const Tensor* const part = &tensors[first];
    if (port.layout == Layout::kDense) {
      if (part->defined()) wholes.Add(port.whole, *part);
      continue;
    }
    if (port.part > 0) continue;
    const size_t count = SuffixesOf(port.layout).size();
    if (std::none_of(part, part + count, std::mem_fn(&Tensor::defined))) continue;
    for (size_t i = 0; i < count; ++i) {
      const std::string& name = at(first + i).name;
      if (!part[i].defined() && !name.ends_with(".batch_pointers"))
        Refuse("input {:?} is missing", name);
    }
    wholes.Add(port.whole, port.layout == Layout::kCoo
                               ? AnyTensor(CooTensor{part[0], part[1], part[2]})
                               : CsrTensor{part[0], part[1], part[2], part[3], part[4]});
  }
  return wholes;
}

std::vector<Tensor> Ports::Split(const TensorMap& wholes, const std::vector<size_t>& chosen) const {
  std::vector<Tensor> tensors;
  tensors.reserve(chosen.size());
  for (const size_t i : chosen) tensors.push_back(PartsIn(wholes.at(at(i).whole))[at(i).part]);
  return tensors;
}

}  // namespace sporadic::serve
