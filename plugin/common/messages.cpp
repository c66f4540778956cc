#include <sporadic/internal/messages.h>

#include <sporadic/internal/scalar_math.h>
#include <sporadic/ops.h>

namespace sporadic {
namespace {

constexpr TypeRule kMessageData{kWorkingFloats, "T"};

InputDef EdgeEnds(const char* name) { return {name, {dtypes::kIndex}, Rank(1)}; }
InputDef NodeCount() { return {.name = "nodes", .type = {dtypes::kIndex}, .shape_like = true}; }

/// Itself, if it is `x[indices]` for a vector of those.
Match AsRowsOf(const Match& rows) {
  const Match gather = rows.Of(kPrimGather).With("batch_dims", int64_t{0});
  if (!gather || gather[1].shape().rank() != 1 || gather[0].shape().rank() < 1) return {};
  return gather.With("axis", int64_t{0}) || gather.With("axis", -gather[0].shape().rank())
             ? gather
             : Match();
}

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

/// Whether `weights` has one number for each row of `x`, or for each element of its dim 1.
bool WeighsHeads(const Shape& weights, const Shape& x) {
  if (weights.rank() != x.rank()) return false;
  for (int64_t d = 1; d < x.rank(); ++d) {
    if (weights[d] != 1 && (d > 1 || x[d] <= 0 || weights[d] != x[d])) return false;
  }
  return true;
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
  const Match dims = lowest[1];
  const bool is_alike =
      dims.Of(kPrimTensorShape)[0].Is(largest[2]) || dims.Is(largest[2].Of(kPrimBroadcastTo)[1]);
  const bool counts_nodes = dims.Of(kPrimStack).At(0, 0).Is(nodes) ||
                            (nodes.Of(kPrimGather)[0].Is(dims) && nodes[1].IsScalar(0));
  if (!is_alike || !counts_nodes) return false;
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

}  // namespace

constinit const PrimitivePtr kPrimFusedMessages(FusedMessages);
constinit const PrimitivePtr kPrimFusedExtremeMessages(FusedExtremeMessages);
constinit const PrimitivePtr kPrimFusedEdgeSoftmax(FusedEdgeSoftmax);

FusedInputs MatchMessages(const Match& result) {
  const Match sum = result.Of(kPrimUnsortedSegmentSum);
  if (!sum || !kWorkingFloats.contains(sum.dtype()) || sum[1].shape().rank() != 1)
    return std::nullopt;
  const Match product = sum[0].Used(1).Of(kPrimMul);
  for (const size_t side : {0, 1}) {
    const Match rows = AsRowsOf(product ? product[side] : sum[0]);
    const Match weights = product[1 - side];
    if (!rows || (weights && !WeighsHeads(weights.shape(), rows.shape()))) continue;
    return std::vector<Argument>{rows[0].value(), rows[1].value(), sum[1].value(), sum[2].value(),
                                 weights ? Argument(weights.value()) : Argument()};
  }
  return std::nullopt;
}

FusedInputs MatchExtremeMessages(const Match& result) {
  const Match scatter = result.Of(kPrimScatterNd);
  const Match rows = AsRowsOf(scatter[2]);
  const Match targets = scatter[1].Of(kPrimExpandDims).With("axis", int64_t{1})[0];
  const auto reduces = [&](const char* how) { return scatter.With("reduce", std::string(how)); };
  if (!rows || !targets || (!reduces("max") && !reduces("min")) || targets.shape().rank() != 1 ||
      rows.shape().rank() != 2 || scatter[0].shape().rank() != 2 ||
      !kWorkingFloats.contains(rows.dtype())) {
    return std::nullopt;
  }
  return std::vector<Argument>{rows[0].value(), rows[1].value(), targets.value(),
                               scatter[0].value()};
}

FusedInputs MatchEdgeSoftmax(const Match& result) {
  const Match shares = result.Of(kPrimDiv);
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
    return std::nullopt;
  }
  return std::vector<Argument>{scores.value(), targets.value(), sums[2].value(),
                               divisors[1].value()};
}

}  // namespace sporadic
