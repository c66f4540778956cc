#include <sporadic/internal/array.h>
#include <sporadic/internal/messages.h>
#include <sporadic/internal/node.h>
#include <sporadic/ops.h>

#include "algorithms/row_extremes.h"
#include "fusion/audiences.h"
#include "kernels.h"

// Message passing over a list of edges. One node groups the edges by their targets for all layers,
// and no tensor has a row of features for each edge.

namespace sporadic::cpu {
namespace {

constexpr TypeRule kPositions{DType::kInt64};

const Primitive& GroupEdges() {
  static const Primitive definition{
      .name = "GroupEdges",
      .summary =
          "The edges to each node, and their sources. It refuses nothing, so that the nodes "
          "that read it can: an edge without a node is in no group.",
      .inputs = {{"targets", {dtypes::kIndex}},
                 {"nodes", {dtypes::kIndex}},
                 {"sources", {dtypes::kIndex}}},
      .outputs = {{"pointers", kPositions}, {"order", kPositions}, {"sorted_sources", kPositions}},
      .infer = [](InferContext& context) {
        for (const size_t output : {0, 1, 2}) context.AddOutput(output, Shape{kUnknown});
      }};
  return definition;
}
constexpr PrimitivePtr kPrimGroupEdges(GroupEdges);

void SortEdges(KernelContext& context) {
  const auto [targets, nodes, sources] = context.inputs<3>();
  const int64_t count = nodes.size() == 1 ? std::max<int64_t>(nodes.integer(0), 0) : 0;
  const Groups groups = GroupIds(context, targets, count);
  const int64_t edges = groups.pointers.back();
  const auto give = [&](size_t output, int64_t size, const auto& element) {
    Generate(context, Out<int64_t>(context.AllocateOutput(output, {size})), element);
  };
  give(0, count + 1, [=](int64_t i) { return groups.pointers[i]; });
  give(1, edges, [=](int64_t i) { return groups.order[i]; });
  // One source may stand for all.
  const int64_t mask = sources.size() == targets.size() ? -1 : 0;
  Indices("", sources).Visit([&](const auto* all) {
    give(2, context.input(2).size() > 0 ? edges : 0,
         [=](int64_t i) { return all[groups.order[i] & mask]; });
  });
}

/// That operator, with the outputs of a `GroupEdges` as its last input.
template <const PrimitivePtr& kPlain>
const Primitive& Grouped() {
  static const Primitive definition = [] {
    Primitive grouped = *kPlain;
    if (!grouped.name.starts_with("Fused")) grouped.name = "Fused" + grouped.name;
    grouped.gradient = nullptr;
    grouped.inputs.push_back({.name = "groups", .type = kPositions, .list = true});
    grouped.attrs.push_back({"softmax", AttrType::kBool, false});
    return grouped;
  }();
  return definition;
}
constexpr PrimitivePtr kPrimGroupedMessages(Grouped<kPrimFusedMessages>);
constexpr PrimitivePtr kPrimGroupedExtremes(Grouped<kPrimFusedExtremeMessages>);
constexpr PrimitivePtr kPrimGroupedSum(Grouped<kPrimUnsortedSegmentSum>);

struct EdgeGroups {
  /// A negative target is passed over, unless `takes_all`.
  EdgeGroups(KernelContext& context, const Indices& targets, bool takes_all)
      : last(context.node().inputs.size() - 1),
        pointers(In<int64_t>(context.input(last, 0))),
        order(In<int64_t>(context.input(last, 1))),
        sources(In<int64_t>(context.input(last, 2))),
        is_whole(std::ssize(order) == targets.size()) {
    const auto is_bad = [&](int64_t k) { return takes_all || targets[k] >= RowCount(pointers); };
    if (!is_whole && FindFirst(context, 0, targets.size(), is_bad)) Fail("a target is no node");
  }

  size_t last;
  Pointers pointers;
  Ints order;
  Ints sources;
  bool is_whole;
};

/// Each head's weights in the order of the groups, one head after another.
template <class Float>
const void* SortedWeights(KernelContext& context, const EdgeGroups& groups, const Tensor& weights,
                          int64_t heads) {
  const int64_t edges = std::ssize(groups.order);
  const std::span<Float> sorted = context.Scratch<Float>(heads * edges);
  ForEach(
      context, edges,
      [=, order = groups.order, in = Data<Float>(weights),
       step = weights.dim(0) == 1 ? 0 : heads](int64_t i) {
        __builtin_prefetch(in + order[std::min(i + kLookahead, edges - 1)] * step);
        for (int64_t head = 0; head < heads; ++head)
          sorted[head * edges + i] = in[order[i] * step + head];
      },
      heads);
  for (int64_t head = 0; head < heads && AttrOf<bool>(context, "softmax"); ++head) {
    Tensor scores = TensorAt(&sorted[head * edges], weights.dtype(), {edges});
    Softmax(context, groups.pointers, scores, scores);
  }
  return sorted.data();
}

void SumMessages(KernelContext& context) {
  const auto [x, sources, targets, nodes, weights] = context.inputs<5>();
  const bool is_softmax = AttrOf<bool>(context, "softmax");
  if (is_softmax && weights.dim(0) != targets.size()) Fail("there is not one score for each edge");
  const EdgeGroups groups(context, IndexInput(context, 2), is_softmax);
  Tensor& result = context.AllocateOutput(0);
  if (!groups.is_whole || targets.size() == 0)
    CheckInRange(context, IndexInput(context, 1), {x.dim(0), "the rows of x"});
  if (groups.order.empty()) return Clear(context, result);
  RowGather gather{
      .pointers = groups.pointers, .sources = groups.sources, .source_bound = "the rows of x"};
  if (weights.defined() && result.size() > 0) {
    gather.heads = weights.size() / weights.dim(0);
    gather.weights = (x.dtype() == DType::kFloat32
                          ? SortedWeights<float>
                          : SortedWeights<double>)(context, groups, weights, gather.heads);
  }
  GatherRows(context, gather, x, result);
}

void FindExtremeMessages(KernelContext& context) {
  const auto [x, sources, targets, start] = context.inputs<4>();
  const EdgeGroups groups(context, IndexInput(context, 2), true);
  GatherExtremes(
      context, ScatterFunction(AttrOf<std::string>(context, "reduce")),
      {.pointers = groups.pointers, .sources = groups.sources, .source_bound = "the rows of x"}, x,
      &start, context.AllocateOutput(0));
}

void SumGroupedRows(KernelContext& context) {
  const EdgeGroups groups(context, IndexInput(context, 1), false);
  GatherRows(
      context,
      {.pointers = groups.pointers, .sources = groups.order, .source_bound = "the rows of x"},
      context.input(0), context.AllocateOutput(0));
}

struct EdgeGrouping {
  const CNode* node;   ///< A `GroupEdges`.
  const CNode* layer;  ///< The node for which it was added.
};

struct MessagesMemo {
  explicit MessagesMemo(const RewriteContext& context) : audiences(context) {}

  Audiences audiences;
  std::multimap<Value, EdgeGrouping, InGraphOrder> by_targets;
};

/// A layer may count the rows of the one before, which was given their number.
Value CountAtFirst(Match nodes) {
  for (;;) {
    const Match given =
        nodes.Of(kPrimGather)[0].Of(kPrimTensorShape)[0].Of(kPrimUnsortedSegmentSum)[2];
    if (!given || !nodes[1].IsScalar(0)) return nodes.value();
    nodes = given;
  }
}

/// A node without `sources` takes a grouping only if every run that needs it has those anyway.
const CNode* FindGrouping(RewriteContext& context, Value targets, Value nodes, Value sources) {
  const auto* memo = std::any_cast<MessagesMemo>(&context.memo());
  if (memo == nullptr) return nullptr;
  const auto [begin, end] = memo->by_targets.equal_range(targets);
  for (const auto& [key, known] : std::ranges::subrange(begin, end)) {
    const bool suits = sources.defined() ? known.node->inputs[2][0].is(sources)
                                         : memo->audiences.AreSame(context.node(), *known.layer);
    if (suits && known.node->inputs[1][0].is(nodes)) return known.node;
  }
  return nullptr;
}

void ReplaceByGrouped(RewriteContext& context, PrimitivePtr primitive, std::vector<Argument> inputs,
                      const CNode& grouping, Attrs attrs) {
  inputs.push_back({grouping.output(0), grouping.output(1), grouping.output(2)});
  context.Replace(context.graph().Apply(primitive, std::move(inputs), std::move(attrs)).output());
}

const CNode& GroupingOf(RewriteContext& context, Value targets, Value nodes, Value sources) {
  if (const CNode* known = FindGrouping(context, targets, nodes, sources)) return *known;
  if (!context.memo().has_value()) context.memo().emplace<MessagesMemo>(context);
  const CNode& added = context.graph().Apply(kPrimGroupEdges, {targets, nodes, sources});
  // A variable may change between two layers.
  if (!IsVariable(targets) && !IsVariable(nodes) && !IsVariable(sources))
    std::any_cast<MessagesMemo&>(context.memo())
        .by_targets.emplace(targets, EdgeGrouping{&added, &context.node()});
  return added;
}

/// The scores, if the weights of those messages are their softmax over the same edges.
std::optional<Value> ScoresBehind(RewriteContext& context, const std::vector<Argument>& messages) {
  if (messages[4].empty()) return std::nullopt;
  Match shares(context, messages[4][0]);
  const Match column = shares.Of(kPrimExpandDims).With("axis", int64_t{-1})[0];
  const FusedInputs softmax = MatchEdgeSoftmax(column ? column : shares);
  if (!softmax || !(*softmax)[1][0].is(messages[2][0]) || !(*softmax)[2][0].is(messages[3][0]))
    return std::nullopt;
  // The divisor is at least 1, so such an epsilon is lost in it.
  const Tensor* const epsilon = Match(context, (*softmax)[3][0]).constant();
  if (epsilon == nullptr) return std::nullopt;
  const bool is_lost = Dispatch<kWorkingFloats>(
      epsilon->dtype(), [&]<class Float>() { return 1 + epsilon->values<Float>()[0] == 1; });
  return is_lost ? std::optional((*softmax)[0][0]) : std::nullopt;
}

/// The rows of the tensor that a `ScatterNd` starts from.
Value RowsOfStart(const Match& start) {
  const Match dims = start.Of(kPrimBroadcastTo)[1];
  if (dims.Of(kPrimStack)) return dims.At(0, 0).value();
  return start.value().size(0);
}

void FuseMessages(RewriteContext& context) {
  const Match result = context.result();
  if (FusedInputs inputs = MatchMessages(result)) {
    const std::optional<Value> scores = ScoresBehind(context, *inputs);
    if (scores) (*inputs)[4] = *scores;
    const CNode& grouping =
        GroupingOf(context, (*inputs)[2][0], CountAtFirst(result[2]), (*inputs)[1][0]);
    return ReplaceByGrouped(context, kPrimGroupedMessages, *inputs, grouping,
                            {{"softmax", scores.has_value()}});
  }
  if (const FusedInputs inputs = MatchExtremeMessages(result)) {
    const CNode& grouping =
        GroupingOf(context, (*inputs)[2][0], RowsOfStart(result[0]), (*inputs)[1][0]);
    return ReplaceByGrouped(context, kPrimGroupedExtremes, *inputs, grouping, context.node().attrs);
  }
  // Such as the degrees, which come before the messages and so are shown after them.
  const Match sum = result.Of(kPrimUnsortedSegmentSum);
  if (!sum || !kWorkingFloats.contains(sum.dtype()) || sum[1].shape().rank() != 1) return;
  if (const CNode* grouping = FindGrouping(context, sum[1].value(), CountAtFirst(sum[2]), {}))
    ReplaceByGrouped(context, kPrimGroupedSum, context.node().inputs, *grouping,
                     context.node().attrs);
}

const RewriteRegistration kMessagesRule({"messages", Stage::kFuse, kCpu, FuseMessages});
const KernelRegistration kMessageKernels[] = {
    OnDevice(kPrimGroupEdges, SortEdges),
    OnDevice(kPrimGroupedMessages, SumMessages),
    OnDevice(kPrimGroupedExtremes, FindExtremeMessages),
    OnDevice(kPrimGroupedSum, SumGroupedRows),
};

}  // namespace
}  // namespace sporadic::cpu
