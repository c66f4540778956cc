#include "judges/ordering.h"

#include <sporadic/internal/message.h>

#include <algorithm>

namespace sporadic::kit {
namespace {

constexpr double kMostFill = 1.15;

/// The nonzeros of the Cholesky factor of matrix `b`, made symmetric and reordered by `orderings`.
int64_t FactorSize(const Call& call, int64_t b, const Tensor& orderings) {
  const Tensor& row_pointers = call.inputs[2][0];
  const Tensor& columns = call.inputs[3][0];
  const int64_t first_entry = call.inputs[1][0].integer(b);
  const int64_t size = orderings.dim(orderings.rank() - 1);

  std::vector<int64_t> new_index(size, -1);
  for (int64_t i = 0; i < size; ++i) {
    const int64_t old = orderings.integer(b * size + i);
    if (old < 0 || old >= size || std::exchange(new_index[old], i) != -1) {
      Fail("the ordering of matrix {} is no permutation: element {} is {}", b, i, old);
    }
  }
  std::vector<std::vector<int64_t>> lower(size);
  for (int64_t row = 0, pointer = b * (size + 1); row < size; ++row, ++pointer) {
    for (int64_t k = row_pointers.integer(pointer); k < row_pointers.integer(pointer + 1); ++k) {
      const auto [j, i] =
          std::minmax(new_index[row], new_index.at(columns.integer(first_entry + k)));
      lower[i].push_back(j);
    }
  }
  // Row i of the factor has each node on the elimination tree's paths from its entries up to i.
  std::vector<int64_t> parent(size, -1);
  std::vector<int64_t> last_row(size, -1);
  int64_t nonzeros = size;
  for (int64_t i = 0; i < size; ++i) {
    last_row[i] = i;
    for (int64_t j : lower[i]) {
      for (; std::exchange(last_row[j], i) != i; j = parent[j], ++nonzeros) {
        if (parent[j] == -1) parent[j] = i;
      }
    }
  }
  return nonzeros;
}

}  // namespace

void ExpectGoodOrdering(const Call& call, const Tensor& got, const Tensor& want) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    Fail("got {}{}; expected {}{}", got.dtype(), got.shape(), want.dtype(), want.shape());
  }
  for (int64_t b = 0; b + 1 < call.inputs[1][0].size(); ++b) {
    const int64_t fill = FactorSize(call, b, got);
    const int64_t wanted_fill = FactorSize(call, b, want);
    if (static_cast<double>(fill) > kMostFill * static_cast<double>(wanted_fill)) {
      Fail("the factor of matrix {} has {} nonzeros; expected at most {} times {}", b, fill,
           kMostFill, wanted_fill);
    }
  }
}

}  // namespace sporadic::kit
