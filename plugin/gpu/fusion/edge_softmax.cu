#include "fusion/edges.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

const Primitive& FusedEdgeSoftmax() {
  static const Primitive definition{
      .name = "FusedEdgeSoftmax",
      .summary =
          "The softmax of the scores of the edges to each node, with epsilon in the divisor.",
      .inputs = {{"scores", kMessageData},
                 EdgeEnds("targets"),
                 NodeCount(),
                 {"epsilon", kMessageData}},
      .outputs = {{"output", kMessageData}},
      .infer = [](InferContext& context) {
        const auto [scores, targets, nodes] = context.inputs<3>();
        nodes.AsSize();
        MergeDims(targets.dim(0), "the targets", scores.dim(0), "the scores");
        context.AddOutput(0, scores.shape);
      }};
  return definition;
}
constexpr PrimitivePtr kPrimFusedEdgeSoftmax(FusedEdgeSoftmax);

void SoftmaxOfEdges(KernelContext& context) {
  const int64_t nodes = context.input(2).integer(0);
  CheckInRange(context, IndexInput(context, 1), {nodes, "the nodes"});
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0 || nodes == 0) return;
  SoftmaxOfGroups(context, GroupIds(context, context.input(1), nodes), context.input(1),
                  context.input(0), context.input(3), result);
}

/// What `ids` is a vector or a column of. Those reshapes refuse nothing.
Match Unshaped(Match ids) {
  const auto is_harmless = [](const Match& x) {
    const Match dims = x.Of(kPrimReshape)[1];
    return dims.IsVector({-1}) || dims.IsVector({-1, 1}) ||
           x.Of(kPrimExpandDims).With("axis", int64_t{1});
  };
  while (is_harmless(ids)) ids = ids[0];
  return ids;
}

/// Whether `largest` has, for each of the `nodes` with an edge, the maximum of its `scores`.
bool IsLargestScore(const Match& largest, const Match& scores, const Match& targets,
                    const Match& nodes) {
  const Match counted = largest.Of(kPrimSelect)[0].Of(kPrimGreater);
  const Match counts = Unshaped(counted[0]).Of(kPrimBincount).With("binary_output", false);
  const Match found = largest[1].Of(kPrimScatterNd).With("reduce", std::string("max"));
  const Match lowest = found[0].Of(kPrimBroadcastTo);
  const Match dims = lowest[1].Of(kPrimTensorShape);
  if (!dims[0].Is(largest[2]) || !nodes.Of(kPrimGather)[0].Is(dims) || !nodes[1].IsScalar(0))
    return false;
  const auto has_heads = [&](const Shape& shape) {
    return shape.rank() == scores.shape().rank() &&
           (shape.rank() == 1 || (shape[1] != kUnknown && shape[1] == scores.shape()[1]));
  };
  return counted[1].IsScalar(0) && counts[1].Is(nodes) && !counts[2] &&
         counts[0].shape().rank() == 1 && counted.shape().rank() == scores.shape().rank() &&
         Unshaped(counts[0]).Is(targets) && lowest[0].IsScalar(-HUGE_VAL) &&
         Unshaped(found[1]).Is(targets) && found[1].shape().rank() == 2 &&
         (found[2].Is(scores) || found[2].Of(kPrimStopGradient)[0].Is(scores)) &&
         has_heads(largest[2].shape());
}

/// PyTorch Geometric's softmax, as it is imported.
void FuseEdgeSoftmax(RewriteContext& context) {
  const Match shares = context.result().Of(kPrimDiv);
  const Match powers = shares[0].Of(kPrimExp).Used(2);
  const Match shifted = powers[0].Of(kPrimSub);
  const Match scores = shifted[0];
  const Match targets = AsRowsOf(shifted[1])[1];
  const Match divisors = AsRowsOf(shares[1])[0].Of(kPrimAdd);
  const Match sums = divisors[0].Of(kPrimUnsortedSegmentSum);
  if (!targets || !sums[0].Is(powers) || !shares[1][1].Is(targets) ||
      !Unshaped(sums[1]).Is(Unshaped(targets)) || sums[1].shape().rank() != 1 ||
      divisors[1].shape().rank() != 0 || scores.shape().rank() < 1 || scores.shape().rank() > 2 ||
      !kWorkingFloats.contains(scores.dtype()) ||
      !IsLargestScore(shifted[1][0], scores, Unshaped(targets), sums[2])) {
    return;
  }
  context.Replace(context.graph()
                      .Apply(kPrimFusedEdgeSoftmax, {scores.value(), targets.value(),
                                                     sums[2].value(), divisors[1].value()})
                      .output());
}

const RewriteRegistration kEdgeSoftmaxRule({"edge softmax", Stage::kFuse, backend::kName,
                                            FuseEdgeSoftmax});
const KernelRegistration kEdgeSoftmaxKernel = OnDevice(kPrimFusedEdgeSoftmax, SoftmaxOfEdges);

}  // namespace
}  // namespace sporadic::gpu
