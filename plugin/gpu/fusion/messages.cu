#include <sporadic/internal/array.h>
#include <sporadic/internal/divider.h>
#include <sporadic/internal/messages.h>

#include "kernels.h"

// Message passing over a list of edges, as graph libraries spell it. The edges are grouped by their
// targets once for all layers, and no tensor has a row of features for each edge.

namespace sporadic::gpu {
namespace {

struct WordOfEdge {
  __device__ int64_t operator()(int64_t i) const {
    const Divider::Result at = by_edge(i);
    return order[static_cast<int64_t>(at.quotient)] * stride + at.remainder;
  }

  Order order;
  Divider by_edge;
  int64_t stride;
};

/// For each edge in `order`, its element of the second input, which may have one for all.
Ints SourcesInOrder(KernelContext& context, Order order) {
  const Indices sources = IndexInput(context, 1);
  return Tabulate(context, context.input(2).size(), [=] __device__(int64_t i) {
    return sources[sources.size() == 1 ? 0 : order[i]];
  });
}

void SumMessages(KernelContext& context) {
  const auto [x, given_sources, given_targets, count, weights] = context.inputs<5>();
  const Indices sources = IndexInput(context, 1);
  const Indices targets = IndexInput(context, 2);
  const int64_t nodes = context.output_shape(0)[0];
  const int64_t senders = x.dim(0);
  Check(
      context, std::max(sources.size(), targets.size()),
      [=] __device__(int64_t k) {
        return (k < sources.size() && IsOutside(sources[k], senders)) ||
               (k < targets.size() && targets[k] >= nodes);
      },
      "edge {} has an end that is no node",
      [] __device__(int64_t k, Numbers numbers) { numbers(k); });
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0 || targets.size() == 0) return Clear(context, result);

  const Groups groups = GroupIds(context, given_targets, nodes);
  RowGather gather{.pointers = groups.pointers, .sources = SourcesInOrder(context, groups.order)};
  if (weights.defined()) {
    gather.heads = weights.size() / weights.dim(0);
    Tensor in_order = ScratchTensor(context, weights.dtype(), {targets.size(), gather.heads});
    const int64_t bytes = WordBytes(weights.dtype(), gather.heads);
    const int64_t words = weights.byte_size() / weights.dim(0) / bytes;
    const WordOfEdge source{groups.order, Divider(words), weights.dim(0) == 1 ? 0 : words};
    DispatchWord(bytes, [&]<class Word>() {
      MoveWords(context, In<Word>(weights), Out<Word>(in_order), source);
    });
    gather.weights = in_order.data();
  }
  GatherRows(context, gather, x, result);
}

template <class Float>
void FoldIntoStart(KernelContext& context, Function function, Groups groups, Tensor& result) {
  const Span<const Float> start = In<Float>(context.input(3));
  const Span<Float> out = Out<Float>(result);
  const Divider by_node(result.dim(1));
  Generate(context, out, [=] __device__(int64_t i) {
    const bool has_edges = groups.length(static_cast<int64_t>(by_node(i).quotient)) > 0;
    return has_edges ? Fold(function, start[i], out[i]) : start[i];
  });
}

void FindExtremeMessages(KernelContext& context) {
  const auto [x, given_sources, targets, start] = context.inputs<4>();
  CheckInRange(context, IndexInput(context, 1), {x.dim(0), "the rows of x"});
  CheckInRange(context, IndexInput(context, 2), {start.dim(0), "the nodes"});
  if (x.size() == 0 || start.size() == 0 || targets.size() == 0) return context.SetOutput(0, start);
  Tensor& result = context.AllocateOutput(0);
  const Function function = ScatterFunction(AttrOf<std::string>(context, "reduce"));
  const Groups groups = GroupIds(context, targets, start.dim(0));
  FoldGroups(context, function, {groups.pointers, {SourcesInOrder(context, groups.order)}}, x,
             result, Start::kFirstOrZero);
  DispatchNumber<kWorkingFloats>(
      x.dtype(), [&]<class Float>() { FoldIntoStart<Float>(context, function, groups, result); });
}

void SoftmaxOfEdges(KernelContext& context) {
  const int64_t nodes = context.input(2).integer(0);
  CheckInRange(context, IndexInput(context, 1), {nodes, "the nodes"});
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0 || nodes == 0) return;
  SoftmaxOfGroups(context, GroupIds(context, context.input(1), nodes), context.input(1),
                  context.input(0), context.input(3), result);
}

void FuseMessages(RewriteContext& context) {
  const auto fuse = [&](PrimitivePtr primitive, FusedInputs inputs, const Attrs& attrs = {}) {
    if (inputs)
      context.Replace(context.graph().Apply(primitive, std::move(*inputs), attrs).output());
  };
  fuse(kPrimFusedMessages, MatchMessages(context.result()));
  fuse(kPrimFusedExtremeMessages, MatchExtremeMessages(context.result()), context.node().attrs);
  fuse(kPrimFusedEdgeSoftmax, MatchEdgeSoftmax(context.result()));
}

const RewriteRegistration kMessagesRule({"messages", Stage::kFuse, backend::kName, FuseMessages});
const KernelRegistration kMessageKernels[] = {
    OnDevice(kPrimFusedMessages, SumMessages),
    OnDevice(kPrimFusedExtremeMessages, FindExtremeMessages),
    OnDevice(kPrimFusedEdgeSoftmax, SoftmaxOfEdges),
};

}  // namespace
}  // namespace sporadic::gpu
