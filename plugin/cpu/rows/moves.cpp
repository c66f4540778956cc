#include <sporadic/internal/array.h>
#include <sporadic/internal/reduction.h>
#include <sporadic/internal/slicing.h>
#include <sporadic/ops.h>

#include "algorithms/strided.h"
#include "rows/builder.h"

// The operators that only move elements. Each makes a view.

namespace sporadic::cpu {
namespace {

using FoundLayout = std::optional<RowLayout>;

int64_t AxisAttr(const CNode& node, int64_t rank) {
  const int64_t axis = std::get<int64_t>(node.attrs.at("axis"));
  return axis < 0 ? axis + rank : axis;
}

std::optional<Shape> AdmitMove(RowTrace& trace) {
  const CNode& node = trace.node();
  // Without an axis, it would drop a batch of 1.
  if (node.primitive == kPrimSqueeze && !node.attrs.contains("axis")) return std::nullopt;
  const bool spreads = node.primitive == kPrimBroadcastTo || node.primitive == kPrimTile;
  const bool takes = trace.Rows(trace.input(0)) || (spreads && trace.Shared(trace.input(0)));
  return takes && trace.Sizes() ? trace.InferredShape() : std::nullopt;
}

FoundLayout FollowReshape(const RowTrace& trace, const Shape& result) {
  return RowLayout::Before(trace.layout(trace.input(0))->after(), result, trace.traced().batch);
}

void BuildReshape(RowBuilder& builder, const RowNode& traced) {
  builder.Set(builder.View(traced.node->inputs[0][0]));
}

/// The batch is the dim that a tensor without one is stretched along.
FoundLayout FollowSpread(const RowTrace& trace, const Shape& result) {
  const Shape& x = trace.shape(trace.input(0));
  const int64_t added = result.rank() - x.rank();
  if (const RowLayout* rows = trace.layout(trace.input(0)))
    return rows->MovedTo(result, rows->axis + added);
  const int64_t batch = trace.traced().batch;
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    if (result[axis] % batch == 0 && (axis < added || x[axis - added] == 1))
      return RowLayout{result, batch, axis, result[axis] / batch};
  }
  return std::nullopt;
}

FoundLayout FollowTranspose(const RowTrace& trace, const Shape& result) {
  const RowLayout& x = *trace.layout(trace.input(0));
  const auto& perm = std::get<std::vector<int64_t>>(trace.node().attrs.at("perm"));
  const auto is_batch = [&](int64_t axis) {
    return (axis + result.rank()) % result.rank() == x.axis;
  };
  return x.MovedTo(result, std::ranges::find_if(perm, is_batch) - perm.begin());
}

FoundLayout FollowStridedSlice(const RowTrace& trace, const Shape& result) {
  const RowLayout& x = *trace.layout(trace.input(0));
  const std::vector<Tensor>& bounds = trace.traced().sizes;
  const Slicing slicing = ResolveStridedSlice(
      x.shape, {bounds[1], bounds[2], bounds[3], bounds[1].size()}, trace.node().attrs);
  const FoundLayout counted = x.MovedTo(slicing.counts, x.axis);
  if (!counted || slicing.steps[x.axis] != 1) return std::nullopt;
  return RowLayout::Before(counted->after(), result, x.batch);
}

/// A bound that follows the batch could otherwise pass for the end of another dim.
std::optional<Shape> AdmitSlice(RowTrace& trace) {
  const std::optional<Shape> shape = AdmitMove(trace);
  const auto is_constant = [](const Argument& bound) { return ConstantOf(bound[0]) != nullptr; };
  return std::all_of(trace.node().inputs.begin() + 1, trace.node().inputs.end(), is_constant)
             ? shape
             : std::nullopt;
}

void BuildStrided(RowBuilder& builder, const RowNode& traced) {
  const RowView& x = builder.View(traced.node->inputs[0][0]);
  const Shape shape = traced.layout.row();
  const auto bound = [&](size_t input) -> const Tensor& { return traced.sizes[input]; };
  std::vector<RowPlace> places(shape.size());
  ReadStrided(ViewOf(*traced.node, x.shape, shape, bound), x.places.data(), 0, shape.size(),
              places.data());
  builder.Set({{}, x.dtype, std::move(places)});
}

std::optional<Shape> AdmitJoin(RowTrace& trace) {
  const auto has_rows = [&](Value piece) {
    return trace.Rows(piece) || (trace.traced().batch == 1 && trace.Shared(piece));
  };
  return std::ranges::all_of(trace.node().inputs[0], has_rows) ? trace.InferredShape()
                                                               : std::nullopt;
}

FoundLayout FollowJoin(const RowTrace& trace, const Shape& result) {
  const RowLayout& first = *trace.layout(trace.input(0));
  const int64_t axis = AxisAttr(trace.node(), result.rank());
  const bool stacks = trace.node().primitive == kPrimStack;
  const auto agrees = [&](const RowOperand& piece) {
    return piece.layout && piece.layout->axis == first.axis && piece.layout->inner == first.inner;
  };
  if (!std::ranges::all_of(trace.traced().operands, agrees) || (!stacks && axis == first.axis))
    return std::nullopt;
  return first.MovedTo(result, first.axis + (stacks && axis <= first.axis ? 1 : 0));
}

void BuildJoin(RowBuilder& builder, const RowNode& traced) {
  const int64_t outer = SplitAtAxis(traced.layout.row(), traced.node->attrs).outer;
  std::vector<const RowView*> pieces;
  for (const Value piece : traced.node->inputs[0]) pieces.push_back(&builder.View(piece));
  RowView joined{};
  for (int64_t i = 0; i < outer; ++i) {
    for (const RowView* piece : pieces) {
      const auto part =
          std::span(piece->places).subspan(i * piece->size() / outer, piece->size() / outer);
      joined.places.insert(joined.places.end(), part.begin(), part.end());
    }
  }
  builder.Set(std::move(joined));
}

/// The dims that a `Gather` or a `GatherNd` picks from.
std::pair<int64_t, int64_t> PickedDims(const CNode& node, int64_t rank) {
  if (node.primitive == kPrimGatherNd) return {0, node.inputs[1][0].abstract().shape[-1]};
  return {AxisAttr(node, rank), AxisAttr(node, rank) + 1};
}

/// The row-major place of each index among those dims, or nothing if one is outside.
std::optional<std::vector<int64_t>> PlacesPicked(const CNode& node, const Shape& x) {
  const Tensor& indices = *ConstantOf(node.inputs[1][0]);
  const auto [begin, end] = PickedDims(node, x.rank());
  std::vector<int64_t> places;
  for (int64_t i = 0; i < indices.size();) {
    int64_t& place = places.emplace_back();
    for (int64_t d = begin; d < end; ++d) {
      const int64_t index = indices.integer(i++);
      if (index < 0 || index >= x[d]) return std::nullopt;
      place = place * x[d] + index;
    }
  }
  return places;
}

/// By constant indices.
std::optional<Shape> AdmitPicks(RowTrace& trace) {
  const Tensor* const indices = ConstantOf(trace.input(1));
  if (indices == nullptr || indices->size() == 0 || indices->size() > kLargestRow ||
      HasBatchDims(trace.node()) || !trace.Rows(trace.input(0))) {
    return std::nullopt;
  }
  const std::optional<Shape> shape = trace.InferredShape();
  return shape && PlacesPicked(trace.node(), trace.shape(trace.input(0))) ? shape : std::nullopt;
}

FoundLayout FollowPicks(const RowTrace& trace, const Shape& result) {
  const RowLayout& x = *trace.layout(trace.input(0));
  const auto [begin, end] = PickedDims(trace.node(), x.shape.rank());
  if (x.axis >= begin && x.axis < end) return std::nullopt;
  return x.MovedTo(result, x.axis < begin ? x.axis : x.axis + result.rank() - x.shape.rank());
}

void BuildPicks(RowBuilder& builder, const RowNode& traced) {
  const RowView& x = builder.View(traced.node->inputs[0][0]);
  const auto [begin, end] = PickedDims(*traced.node, x.shape.rank());
  const AxisSplit split = SplitAt(x.shape, begin, end);
  const auto picks = PlacesPicked(*traced.node, x.shape).value_or(std::vector<int64_t>());
  RowView picked{};
  for (int64_t i = 0; i < split.outer; ++i) {
    for (const int64_t pick : picks) {
      const auto first = x.places.begin() + (i * split.length + pick) * split.inner;
      picked.places.insert(picked.places.end(), first, first + split.inner);
    }
  }
  builder.Set(std::move(picked));
}

const RowRegistration kRowMoves[] = {
    {{kPrimReshape, kPrimExpandDims, kPrimSqueeze, kPrimStopGradient},
     {AdmitMove, FollowReshape, BuildReshape}},
    {{kPrimBroadcastTo, kPrimTile}, {AdmitMove, FollowSpread, BuildStrided}},
    {{kPrimTranspose}, {AdmitMove, FollowTranspose, BuildStrided}},
    {{kPrimSlice}, {AdmitSlice, FollowBroadcast, BuildStrided}},
    {{kPrimStridedSlice}, {AdmitSlice, FollowStridedSlice, BuildStrided}},
    {{kPrimConcat, kPrimStack}, {AdmitJoin, FollowJoin, BuildJoin}},
    {{kPrimGather, kPrimGatherNd}, {AdmitPicks, FollowPicks, BuildPicks}},
};

}  // namespace
}  // namespace sporadic::cpu
