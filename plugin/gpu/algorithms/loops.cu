#include "algorithms/loops.h"

#include <sporadic/internal/refusals.h>

namespace sporadic::gpu {

Ints Upload(KernelContext& context, const Shape& dims) {
  return Upload(context, std::vector<int64_t>(dims.begin(), dims.end()));
}

std::vector<int64_t> Download(KernelContext& context, Ints numbers) {
  std::vector<int64_t> values(numbers.size());
  QueueOf(context).Read(values.data(), numbers.data(), numbers.size() * SizeOf(DType::kInt64));
  return values;
}

int64_t ReadIndex(KernelContext& context, Indices indices, int64_t i) {
  if (indices.dtype() == DType::kInt64)
    return Download(context, {static_cast<const int64_t*>(indices.data()) + i, 1})[0];
  int32_t index = 0;
  QueueOf(context).Read(&index, static_cast<const int32_t*>(indices.data()) + i, sizeof(index));
  return index;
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
