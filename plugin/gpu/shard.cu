#include <sporadic/ops/shard.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// Moves each element of each shard from or to `whole`. Padding is zeroed, or left out.
void MoveShards(KernelContext& context, const std::vector<Elements>& shard_list,
                const Shape& shard_shape, const std::vector<int64_t>& counts, Elements whole,
                const Shape& whole_shape, bool joins) {
  const int64_t size = shard_shape.size();
  if (size == 0) return;
  const Span<const Elements> shards = Upload(context, shard_list);
  const Unravel within(context, shard_shape);
  const Unravel cell(context, Shape(counts));
  const Unravel all(context, whole_shape);
  ForEach(context, Shape{shards.size(), size}.size(), [=] __device__(int64_t i) {
    const int64_t k = i / size;
    int64_t offset = whole.size() > 0 ? 0 : -1;
    for (int64_t d = 0; d < all.dims.size() && offset >= 0; ++d) {
      const int64_t coordinate = cell(k, d) * within.dims[d] + within(i % size, d);
      offset = coordinate < all.dims[d] ? offset + coordinate * all.strides[d] : -1;
    }
    if (!joins)
      return offset < 0 ? shards[k].SetZero(i % size) : shards[k].Set(i % size, whole, offset);
    if (offset >= 0) whole.Set(offset, shards[k], i % size);
  });
}

void CutShards(KernelContext& context) {
  std::vector<Elements> shards(context.node().outputs[0].size());
  for (size_t k = 0; k < shards.size(); ++k) shards[k] = Elements(context.AllocateOutput({0, k}));
  const Tensor& whole = context.input(0);
  MoveShards(context, shards, context.output_shape(0),
             AttrOf<std::vector<int64_t>>(context, "num_splits"), Elements(whole), whole.shape(),
             false);
}

void JoinInto(KernelContext& context, size_t list, void* whole, const Shape& shape) {
  std::vector<Elements> shards(context.list_size(list));
  for (size_t k = 0; k < shards.size(); ++k) shards[k] = Elements(context.input(list, k));
  const Tensor& sample = context.input(list, 0);
  MoveShards(context, shards, sample.shape(), AttrOf<std::vector<int64_t>>(context, "num_concats"),
             {whole, sample.dtype(), shape.size()}, shape, true);
}

void JoinShards(KernelContext& context) {
  JoinInto(context, 0, context.AllocateOutput(0).mutable_data(), context.output_shape(0));
}

void AssignShards(KernelContext& context) {
  const Shape shape = context.input(0).shape();
  JoinInto(context, 1, context.MutableVariable(0), shape);
}

const KernelRegistration kShardKernels[] = {
    OnDevice(kPrimXlaSplitND, CutShards),
    OnDevice(kPrimReadVariableXlaSplitND, CutShards),
    OnDevice(kPrimXlaConcatND, JoinShards),
    OnDevice(kPrimAssignVariableXlaConcatND, AssignShards),
};

}  // namespace
}  // namespace sporadic::gpu
