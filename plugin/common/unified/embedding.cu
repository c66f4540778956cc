#include <sporadic/internal/combiner.h>
#include <sporadic/ops/embedding.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {

void PoolBags(KernelContext& context, RowGather gather, const Tensor& weights, Divisor divisor,
              const Tensor& params, Tensor& result) {
  if (weights.size() == 0) {
    gather.divisor = divisor;
  } else {
    gather.weights = AsWeights(context, weights);
  }
  if (weights.size() == 0 || divisor == Divisor::kOne || result.size() == 0)
    return GatherRows(context, gather, params, result);
  GatherNormalized(context, gather, divisor, params, result);
}

Coordinates PairsOfEntries(KernelContext& context, Pointers rows, Indices columns) {
  const Span<int64_t> pairs = Scratch<int64_t>(context, 2 * columns.size());
  ForEachEntry(context, rows, columns.size(), [=] __device__(int64_t row, int64_t k) {
    pairs[2 * k] = row;
    pairs[2 * k + 1] = columns[k];
  });
  return {pairs, columns.size(), 2};
}

void ReadQuantized(KernelContext& context, const QuantizedReading& how, const Tensor& table,
                   const Indices& ids, Tensor& rows, Span<int64_t> positions) {
  const int64_t limit = table.dim(0);
  const bool skips = how.skips_negative;
  Check(
      context, ids.size(),
      [=] __device__(int64_t k) { return ids[k] >= limit || (ids[k] < 0 && !skips); },
      OutsideMessage("ids", {limit, "the rows of table"}),
      [=] __device__(int64_t k, Numbers numbers) { numbers(k, ids[k]); });
  const RowFormat format = how.format;
  const int64_t added = how.first_id ? 1 : 0;
  const int64_t first_id = how.first_id.value_or(0);
  const Span<const uint8_t> bytes = In<uint8_t>(table);
  const Span<float> out = Out<float>(rows);
  ForEachCell(context, ids.size() + added, format.width, [=] __device__(int64_t k, int64_t column) {
    const int64_t id = k < added ? first_id : ids[k - added];
    out[k * format.width + column] = id < 0 ? 0 : QuantizedElement(format, bytes, id, column);
  });
  Generate(context, positions, [=] __device__(int64_t k) { return ids[k] < 0 ? -1 : k + added; });
}

namespace {

void PoolSparseBags(KernelContext& context) {
  const Coordinates x = CheckedCoo(context, 1);
  const Bound bound{context.input(0).dim(0), kParamsRows};
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return CheckInRange(context, IndexInput(context, 2), bound);
  const Shape dims = Leading(result.shape(), x.rank - 1);
  const int64_t count = dims.size();
  const Groups bags = GroupByKey(context, RowMajorOffsets(context, x, dims), count);
  // So that the message has an id's own position.
  if (!bags.order.is_identity()) CheckInRange(context, IndexInput(context, 2), bound);
  const Tensor ids = Permuted(context, context.input(2), bags.order);
  const Tensor& weights = context.input(4);
  Tensor rows = TensorAt(result.mutable_data(), result.dtype(), {count, result.size() / count});
  PoolBags(context,
           {.pointers = bags.pointers, .sources = {"ids", ids}, .source_bound = kParamsRows},
           weights.size() == 0 ? weights : Permuted(context, weights, bags.order),
           DivisorOf(context.node().attrs), context.input(0), rows);
}

void ReadQuantizedRows(KernelContext& context) {
  const Attrs& attrs = context.node().attrs;
  const auto first_id = attrs.contains("first_id")
                            ? std::optional(AttrOf<int64_t>(context, "first_id"))
                            : std::nullopt;
  Tensor& rows = context.AllocateOutput(0);
  ReadQuantized(context, {FormatOf(attrs), AttrOf<bool>(context, "skips_negative"), first_id},
                context.input(0), IndexInput(context, 1), rows,
                Out<int64_t>(context.AllocateOutput(1)));
}

/// Each head of a row is a row of its own.
Coordinates PairsOfHeads(KernelContext& context, Coordinates pairs, int64_t heads) {
  const Span<int64_t> all = Scratch<int64_t>(context, 2 * pairs.size * heads);
  ForEachCell(context, pairs.size, heads, [=] __device__(int64_t k, int64_t head) {
    all[2 * (k * heads + head)] = pairs(k, 0) * heads + head;
    all[2 * (k * heads + head) + 1] = pairs(k, 1) * heads + head;
  });
  return {all, pairs.size * heads, 2};
}

void SampleProducts(KernelContext& context, Coordinates pairs, const Tensor& a, const Tensor& b) {
  Tensor& samples = context.AllocateOutput(0);
  if (samples.size() == 0) return;
  if (a.dim(-1) == 0) return Clear(context, samples);
  Tensor wide[] = {Widened(context, a), Widened(context, b)};
  if (a.rank() == 3) {
    pairs = PairsOfHeads(context, pairs, a.dim(1));
    for (Tensor& x : wide) x = x.Reshape({x.dim(0) * x.dim(1), x.dim(2)});
  }
  WriteWidened(context, samples,
               [&](Tensor& result) { DotRows(context, pairs, wide[0], wide[1], result); });
}

void SampleAtCsr(KernelContext& context) {
  const Indices columns = IndexInput(context, 1);
  const Pointers rows = CheckedRows(context, IndexInput(context, 0), columns,
                                    {context.input(3).dim(0), "the rows of b"});
  SampleProducts(context, PairsOfEntries(context, rows, columns), context.input(2),
                 context.input(3));
}

void SampleAtCoo(KernelContext& context) {
  const auto [indices, a, b] = context.inputs<3>();
  SampleProducts(context, CheckedCoordinates(context, "indices", indices, {a.dim(0), b.dim(0)}), a,
                 b);
}

const KernelRegistration kUnifiedEmbeddingKernels[] = {
    OnDevice(kPrimSparseEmbeddingBag, PoolSparseBags),
    OnDevice(kPrimQuantizedRows, ReadQuantizedRows),
    OnDevice(kPrimSDDMM, SampleAtCsr),
    OnDevice(kPrimSparseSDDMM, SampleAtCoo),
};

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
