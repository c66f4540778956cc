#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>
#include <sporadic/sparse.h>

#include <algorithm>

namespace sporadic {
namespace {

template <class Wanted>
const Wanted& Get(const TensorMap& map, std::string_view name, Layout wanted) {
  const AnyTensor& tensor = map.at(name);
  if (LayoutOf(tensor) != wanted) Fail("{} is {}, not {}", Quote(name), LayoutOf(tensor), wanted);
  return std::get<Wanted>(tensor);
}

}  // namespace

std::string ToString(Layout layout) {
  if (layout == Layout::kDense) return "dense";
  return layout == Layout::kCoo ? "coo" : "csr";
}

Layout ParseLayout(std::string_view name) {
  return static_cast<Layout>(PlaceAmong("layout", name, {"dense", "coo", "csr"}));
}

const AnyTensor& TensorMap::at(std::string_view name) const& {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) FailUnknown("tensor", name, NamesOf(entries_, &Entry::first));
  return found->second;
}

const Tensor& TensorMap::operator[](std::string_view name) const& {
  return Get<Tensor>(*this, name, Layout::kDense);
}

const CooTensor& TensorMap::coo(std::string_view name) const& {
  return Get<CooTensor>(*this, name, Layout::kCoo);
}

const CsrTensor& TensorMap::csr(std::string_view name) const& {
  return Get<CsrTensor>(*this, name, Layout::kCsr);
}

}  // namespace sporadic
