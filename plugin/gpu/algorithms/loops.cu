#include "algorithms/loops.h"

#include <sporadic/internal/refusals.h>

namespace sporadic::gpu {

Ints Upload(KernelContext& context, const Shape& dims) {
  return Upload(context, std::vector<int64_t>(dims.begin(), dims.end()));
}

std::vector<int64_t> Download(KernelContext& context, Ints numbers) {
  return QueueOf(context).Read(numbers.data(), numbers.size());
}

int64_t ReadIndex(KernelContext& context, Indices indices, int64_t i) {
  return Download(context, Tabulate(context, 1, [=] __device__(int64_t) { return indices[i]; }))[0];
}

int64_t Total(KernelContext& context, Ints pointers) {
  const int64_t total = Download(context, pointers.subspan(pointers.size() - 1, 1))[0];
  if (total == INT64_MAX) RefuseTooManyEntries();
  return total;
}

Ints NonEmptyRows(KernelContext& context, Ints pointers) {
  const Span<int64_t> rows = Scratch<int64_t>(context, Total(context, pointers));
  ForEach(context, pointers.size() - 1, [=] __device__(int64_t row) {
    if (pointers[row] < pointers[row + 1]) rows[pointers[row]] = row;
  });
  return rows;
}

}  // namespace sporadic::gpu
