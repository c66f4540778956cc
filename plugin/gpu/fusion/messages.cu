#include <sporadic/internal/array.h>
#include <sporadic/internal/divider.h>

#include "fusion/edges.h"
#include "kernels.h"

// Message passing over a list of edges, as graph libraries spell it. The edges are grouped by their
// targets once for all layers, and no tensor has a row of features for each edge.

namespace sporadic::gpu {
namespace {

/// The weights have a row for each edge, and one number for each head. Like the sources, they may
/// have one row for all.
void InferMessages(InferContext& context) {
  const auto [x, sources, targets, nodes] = context.inputs<4>();
  int64_t edges = sources.dim(0);
  if (const int64_t weighed = context.has_input(4) ? context.input(4).dim(0) : 1; weighed != 1) {
    const bool is_open = edges == kUnknown || weighed == kUnknown;
    edges = edges == 1 ? weighed
            : is_open  ? kUnknown
                       : MergeDims(weighed, "the weights", edges, "the sources");
  }
  MergeDims(targets.dim(0), "the targets", edges, "the messages");
  Shape shape = x.shape;
  shape[0] = nodes.AsSize();
  context.AddOutput(0, std::move(shape));
}

const Primitive& FusedMessages() {
  static const Primitive definition{
      .name = "FusedMessages",
      .summary = "For each node, the sum of `weights * x[sources]` over the edges to it.",
      .inputs = {{"x", kMessageData},
                 EdgeEnds("sources"),
                 EdgeEnds("targets"),
                 NodeCount(),
                 {.name = "weights", .type = kMessageData, .optional = true}},
      .outputs = {{"output", kMessageData}},
      .infer = InferMessages};
  return definition;
}
constexpr PrimitivePtr kPrimFusedMessages(FusedMessages);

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

/// Whether `weights` has one number for each row of `x`, or for each element of its dim 1.
bool WeighsHeads(const Shape& weights, const Shape& x) {
  if (weights.rank() != x.rank()) return false;
  for (int64_t d = 1; d < x.rank(); ++d) {
    if (weights[d] != 1 && (d > 1 || x[d] <= 0 || weights[d] != x[d])) return false;
  }
  return true;
}

void FuseMessages(RewriteContext& context) {
  const Match sum = context.result().Of(kPrimUnsortedSegmentSum);
  if (!sum || !kWorkingFloats.contains(sum.dtype()) || sum[1].shape().rank() != 1) return;
  const Match product = sum[0].Used(1).Of(kPrimMul);
  for (const size_t side : {0, 1}) {
    const Match rows = AsRowsOf(product ? product[side] : sum[0]);
    const Match weights = product[1 - side];
    if (!rows || (weights && !WeighsHeads(weights.shape(), rows.shape()))) continue;
    return context.Replace(
        context.graph()
            .Apply(kPrimFusedMessages,
                   {rows[0].value(), rows[1].value(), sum[1].value(), sum[2].value(),
                    weights ? Argument(weights.value()) : Argument()})
            .output());
  }
}

const Primitive& FusedExtremeMessages() {
  static const Primitive definition{
      .name = "FusedExtremeMessages",
      .summary =
          "For each node, the extreme of its row of `start` and of `x[sources]` over its edges.",
      .inputs = {{"x", kMessageData},
                 EdgeEnds("sources"),
                 EdgeEnds("targets"),
                 {"start", kMessageData}},
      .outputs = {{"output", kMessageData}},
      .attrs = {{"reduce", AttrType::kString}},
      .infer = [](InferContext& context) {
        const auto [x, sources, targets, start] = context.inputs<4>();
        MergeDims(targets.dim(0), "the targets", sources.dim(0), "the sources");
        MergeDims(start.dim(1), "the width of start", x.dim(1), "that of x");
        context.AddOutput(0, start.shape);
      }};
  return definition;
}
constexpr PrimitivePtr kPrimFusedExtremeMessages(FusedExtremeMessages);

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

void FuseExtremeMessages(RewriteContext& context) {
  const Match scatter = context.result().Of(kPrimScatterNd);
  const Match rows = AsRowsOf(scatter[2]);
  const Match targets = scatter[1].Of(kPrimExpandDims).With("axis", int64_t{1})[0];
  const auto reduces = [&](const char* how) { return scatter.With("reduce", std::string(how)); };
  if (!rows || !targets || (!reduces("max") && !reduces("min")) || targets.shape().rank() != 1 ||
      rows.shape().rank() != 2 || scatter[0].shape().rank() != 2 ||
      !kWorkingFloats.contains(rows.dtype())) {
    return;
  }
  context.Replace(
      context.graph()
          .Apply(kPrimFusedExtremeMessages,
                 {rows[0].value(), rows[1].value(), targets.value(), scatter[0].value()},
                 context.node().attrs)
          .output());
}

const RewriteRegistration kMessageRules[] = {
    RewriteRegistration({"messages", Stage::kFuse, backend::kName, FuseMessages}),
    RewriteRegistration({"extreme messages", Stage::kFuse, backend::kName, FuseExtremeMessages}),
};
const KernelRegistration kMessageKernels[] = {
    OnDevice(kPrimFusedMessages, SumMessages),
    OnDevice(kPrimFusedExtremeMessages, FindExtremeMessages),
};

}  // namespace
}  // namespace sporadic::gpu
