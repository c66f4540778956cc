#include "algorithms/row_gather.h"

#include "algorithms/row_reduction.h"

namespace sporadic::gpu {
namespace {

/// The fold of a `RowReduction`.
template <class T>
struct Summing {
  using Element = T;
  using Weight = Accumulator<T>;
  using Total = Weight;

  __device__ Total Start() const { return {}; }
  __device__ Total Take(Total total, Weight weight, T term) const {
    // A complex one times an infinity is not that infinity.
    if (!std::is_arithmetic_v<Total> && !has_weights) return total + Total(term);
    return total + weight * Total(term);
  }
  __device__ Total Merge(Total a, Total b) const { return a + b; }
  __device__ T Finish(Total total, int64_t terms) const {
    return static_cast<T>(Divide(total, divisor, terms));
  }

  Divisor divisor;
  bool has_weights;
};

}  // namespace

void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output) {
  const Bound bound{table.dim(0), gather.source_bound};
  const Indices sources = gather.sources;
  if (output.size() == 0 || (table.size() == 0 && sources.size() > 0)) {
    if (gather.checks_pointers) CheckPointers(context, gather.pointers, sources.size());
    return CheckInRange(context, sources, bound);
  }
  DispatchSummed(table.dtype(), [&]<class T>() {
    ReduceRows(context, Summing<T>{gather.divisor, gather.weights != nullptr}, gather, table,
               output.size() / output.dim(0), output);
  });
  if (IsHasty(context)) return;
  RefuseAt(context, {.is_possible = true}, OutsideMessage(sources.name(), bound),
           [=] __device__(int64_t k, Numbers numbers) { numbers(k, sources[k]); });
}

}  // namespace sporadic::gpu
