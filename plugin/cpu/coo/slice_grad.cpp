#include <sporadic/ops/coo.h>

#include <ranges>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// For each row of `window`, the entry of `x` that it came from.
std::span<int64_t> MatchWindow(KernelContext& context, const Coordinates& x,
                               const Coordinates& window, const int64_t* start) {
  // Subtracting cannot overflow, where adding `start` could.
  const auto compare = [&](int64_t n, int64_t j) {
    int64_t d = 0;
    while (d + 1 < x.rank && x[n][d] - start[d] == window[j][d]) ++d;
    return x[n][d] - start[d] <=> window[j][d];
  };
  const std::span<int64_t> sources = context.Scratch<int64_t>(window.size);
  const auto match = [&](int64_t n, int64_t begin, int64_t end) {
    for (int64_t j = begin; j < end; ++j) {
      while (n < x.size && std::is_neq(compare(n, j))) ++n;
      if (n == x.size) Refuse(kUnmatchedRowMessage, j);
      sources[j] = n++;
    }
  };
  if (window.size <= kChunkSize || FindNonCanonical(context, x) ||
      FindNonCanonical(context, window)) {
    match(0, 0, window.size);  // Each match depends on the one before.
    return sources;
  }
  ForEachChunk(context, window.size, [&](int64_t begin, int64_t end) {
    const auto is_before = [&](int64_t n) { return std::is_lt(compare(n, begin)); };
    const auto entries = std::views::iota(int64_t{0}, x.size);
    match(*std::ranges::partition_point(entries, is_before), begin, end);
  });
  return sources;
}

void SliceGrad(KernelContext& context) {
  const auto [gradient, indices, start, new_indices] = context.inputs<4>();
  const Coordinates x = CheckedCoordinates(context, "indices", indices, Shape::Unknown());
  const Coordinates window =
      CheckedCoordinates(context, "new_indices", new_indices, Shape::Unknown());
  const std::span<int64_t> sources = MatchWindow(context, x, window, Data<int64_t>(start));
  Tensor& y = context.AllocateOutput(0);
  Clear(context, y);
  Put(context, gradient, sources, y);
}

const KernelRegistration kSliceGradKernel(kPrimSparseSliceGrad, kCpu, MakeKernel(SliceGrad));

}  // namespace
}  // namespace sporadic::cpu
