#include "examples.h"

#include <sporadic/internal/message.h>

#include <map>
#include <set>

#include "case.h"

namespace sporadic::kit {
namespace {

/// Attributes, ranks, lengths of lists, and sizes that are not positive, such as axes.
std::string KindOf(const FiledCase& filed, const Call& call) {
  Json attrs = filed.json.value("attrs", Json::object());
  for (const char* seed : {"seed", "seed2"}) attrs.erase(seed);
  std::string kind = attrs.dump();
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    for (const Tensor& tensor : call.inputs[i]) {
      kind += fmt::format("|{}{}:", i, tensor.dtype() == DType::kString ? "s" : "");
      for (const int64_t dim : tensor.shape()) kind += dim == 0 ? '0' : 'n';
      if (tensor.rank() == 0 && tensor.dtype() == DType::kBool) kind += ToString(tensor);
      if (!call.primitive->inputs[i].shape_like || !dtypes::kIndex.contains(tensor.dtype()))
        continue;
      for (const int64_t size : IntsOf(tensor)) kind += size > 0 ? 'n' : size == 0 ? '0' : '-';
    }
  }
  return kind;
}

std::set<int64_t> DimsOf(const Call& call) {
  std::set<int64_t> dims;
  for (const Tensors& tensors : call.inputs) {
    for (const Tensor& tensor : tensors) dims.insert(tensor.shape().begin(), tensor.shape().end());
  }
  return dims;
}

}  // namespace

bool IsExample(const FiledCase& filed) try {
  const Case read = CaseFromJson(filed.json, FindPrimitive(filed.op));
  if (read.error || read.outputs.size() + read.variables.size() == 0) return false;
  const Primitive& primitive = *read.call.primitive;
  if (primitive.initial_state == nullptr) return true;
  Attrs attrs = read.call.attrs;
  for (const AttrDef& def : primitive.attrs) {
    if (def.default_value) attrs.emplace(def.name, *def.default_value);
  }
  return Identical(primitive.initial_state(attrs), primitive.initial_state(attrs));
} catch (const Error&) {
  return false;
}

std::vector<const FiledCase*> BestOfEachKind(const std::vector<const FiledCase*>& examples) {
  using Merit = std::pair<bool, size_t>;
  std::map<std::string, std::pair<Merit, const FiledCase*>> best;
  std::set<std::string> attrs_with_elements;
  for (const FiledCase* filed : examples) {
    const Call call = CaseFromJson(filed->json, FindPrimitive(filed->op)).call;
    const std::set<int64_t> dims = DimsOf(call);
    // A dim of 1 may be broadcast, so the examples with one are a kind of their own.
    std::string kind = KindOf(*filed, call);
    for (const Tensors& tensors : call.inputs) {
      for (const Tensor& tensor : tensors)
        kind += std::ranges::count(tensor.shape(), 1) > 0 ? '1' : '.';
    }
    const Merit merit{!dims.contains(0), dims.size()};
    const auto [known, is_new] = best.try_emplace(kind, merit, filed);
    if (merit > known->second.first) known->second = {merit, filed};
  }
  // Empty tensors stay empty, and so teach little unless nothing else has their attributes.
  std::vector<const FiledCase*> chosen;
  for (const bool has_elements : {true, false}) {
    for (const auto& [kind, ranked] : best) {
      if (ranked.first.first != has_elements) continue;
      const bool is_new = attrs_with_elements.insert(kind.substr(0, kind.find('|'))).second;
      if (has_elements || is_new) chosen.push_back(ranked.second);
    }
  }
  return chosen;
}

}  // namespace sporadic::kit
