#include "ops/reference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace sporadic::test {
namespace {

Ints Swapped(Ints at) {
  std::swap(at[at.size() - 2], at.back());
  return at;
}

}  // namespace

Ints Join(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ints Subrange(const Ints& all, int64_t first, int64_t last) {
  return {all.begin() + first, all.begin() + std::min<int64_t>(last, std::ssize(all))};
}

int64_t Product(const Ints& shape) { return Shape(shape).size(); }

int64_t OffsetOf(const Ints& at, const Ints& shape) {
  int64_t offset = 0;
  for (size_t d = 0; d < shape.size(); ++d)
    offset = offset * shape[d] + (shape[d] == 1 ? 0 : at[at.size() - shape.size() + d]);
  return offset;
}

Ints PositionOf(int64_t offset, const Ints& shape) {
  Ints at(shape.size());
  for (size_t d = shape.size(); d-- > 0; offset /= shape[d]) at[d] = offset % shape[d];
  return at;
}

bool IsInside(const Ints& at, const Ints& shape) {
  return std::ranges::equal(at, shape, [](int64_t i, int64_t dim) { return i >= 0 && i < dim; });
}

Dense Dense::Filled(const Ints& shape, Exact value) {
  return {shape, std::vector(Product(shape), value)};
}

void ForEachPosition(const Ints& shape, const std::function<void(int64_t, const Ints&)>& body) {
  Ints at(shape.size());
  for (int64_t offset = 0, size = Product(shape); offset < size; ++offset) {
    body(offset, at);
    for (size_t d = at.size(); d-- > 0; at[d] = 0) {
      if (++at[d] < shape[d]) break;
    }
  }
}

Dense Tabulated(const Ints& shape, const std::function<Exact(const Ints&)>& element) {
  Dense dense = Dense::Filled(shape);
  ForEachPosition(shape,
                  [&](int64_t offset, const Ints& at) { dense.values[offset] = element(at); });
  return dense;
}

Dense Broadcast(const Dense& x, const Ints& shape) {
  return Tabulated(shape, [&](const Ints& at) { return x[at]; });
}

std::vector<Exact> Sparse::values() const {
  std::vector<Exact> all(entries.size());
  std::ranges::transform(entries, all.begin(), &Entry::value);
  return all;
}

Sparse SortedBy(Sparse x, int64_t dims) {
  const auto is_before = [dims](const Entry& a, const Entry& b) {
    return std::lexicographical_compare(a.at.data(), a.at.data() + dims, b.at.data(),
                                        b.at.data() + dims);
  };
  if (!std::ranges::is_sorted(x.entries, is_before)) std::ranges::stable_sort(x.entries, is_before);
  return x;
}

Sparse Merged(const Sparse& x) {
  Sparse sorted = Sorted(x);
  Sparse merged{x.shape};
  for (Entry& entry : sorted.entries) {
    if (merged.size() > 0 && merged.entries.back().at == entry.at) {
      merged.entries.back().value += entry.value;
    } else {
      merged.entries.push_back(std::move(entry));
    }
  }
  return merged;
}

Sparse Distinct(const Sparse& x) {
  Sparse y = Sorted(x);
  y.entries.erase(std::ranges::unique(y.entries, {}, &Entry::at).begin(), y.entries.end());
  return y;
}

Dense Densified(const Sparse& x) {
  Dense dense = Dense::Filled(x.shape);
  for (const auto& [at, value] : x.entries) dense[at] += value;
  return dense;
}

Sparse InForm(Sparse x, ops::MatrixForm form) {
  if (form == ops::MatrixForm::kPlain) return x;
  x.shape = Swapped(x.shape);
  for (auto& [at, value] : x.entries) {
    at = Swapped(std::move(at));
    if (form == ops::MatrixForm::kAdjoint) value = std::conj(value);
  }
  return x;
}

Dense InForm(const Dense& x, ops::MatrixForm form) {
  if (form == ops::MatrixForm::kPlain) return x;
  Dense y = Dense::Filled(Swapped(x.shape));
  for (int64_t i = 0; i < std::ssize(x.values); ++i) {
    y[Swapped(PositionOf(i, x.shape))] =
        form == ops::MatrixForm::kAdjoint ? std::conj(x.values[i]) : x.values[i];
  }
  return y;
}

}  // namespace sporadic::test
