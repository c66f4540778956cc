#include "gradient/entries.h"

namespace sporadic {

Value Coordinate(Value indices, int64_t axis) {
  const Value bound = indices.graph().Constant("", Tensor::Of<int64_t>({0, axis}));
  const Value steps = indices.graph().Constant("", Tensor::Of<int64_t>({1, 1}));
  return AsInt64(
      ops::StridedSlice(indices, bound, bound, steps, {.end_mask = 1, .shrink_axis_mask = 2}));
}

Places CsrPlaces(Value indptr, Value indices) {
  return {AsInt64(ops::CSR2COO(indptr, DimOf(indices, 0))), AsInt64(indices)};
}

Value LinesOf(Value indices, Value dense_shape) {
  if (dense_shape.abstract().shape == Shape{2}) return Coordinate(indices, 0);
  const Value first = Int64(indices, 0);
  const Value last = Int64(indices, -1);
  const CooValue leading{Between(indices, first, last, 1), {}, Between(dense_shape, first, last)};
  return Flat(ops::SparseReshape(leading, VectorOf({last})).indices);
}

RowOrder OrderByRow(Value rows, Value row_count) {
  const CooValue sorted = ops::SparseReorder(
      {ops::ExpandDims(AsInt64(rows), 1), PositionsIn(rows), VectorOf({row_count})});
  return {sorted.values, ops::COO2CSR(Flat(sorted.indices), row_count)};
}

Value MatrixTimes(const Places& places, Value weights, Value row_count, Value x) {
  const auto [entries, splits] = OrderByRow(places.rows, row_count);
  const Value columns = ops::Gather(places.columns, entries);
  weights = ops::Gather(Converted(weights, x.abstract().dtype), entries);
  if (weights.abstract().shape.rank() == 1)
    return ops::EmbeddingBag(x, columns, splits, {.weights = weights});
  return ops::Reshape(HeadsTimes(splits, columns, weights, x), ShapeWithRows(x, row_count));
}

Value ByHeads(Value x, Value weights) {
  const Value rest = Between(ShapeOf(x), SizeOf(ShapeOf(weights)), Int64(x, INT64_MAX));
  return ops::Reshape(x, {x.size(0), ops::ReduceProd(DimsFrom(weights, 1)), ops::ReduceProd(rest)});
}

// The heads are blocks of rows in one matrix, so no row of `x` is copied for each entry.
Value HeadsTimes(Value indptr, Value columns, Value weights, Value x) {
  x = ByHeads(x, weights);
  const Value heads = x.size(1);
  const Value head = ops::ExpandDims(ops::Range(0, heads, 1), 1);
  const Value ends = Flat(ops::Slice(AsInt64(indptr), {1}, {-1}) + head * columns.size(0));
  const Value sums = ops::EmbeddingBag(
      ops::Reshape(x, {x.size(0) * heads, x.size(2)}), Flat(AsInt64(columns) * heads + head),
      ops::Concat({VectorOf({Int64(x, 0)}), ends}),
      {.weights = Flat(ops::Transpose(AsMatrix(weights), {1, 0}))});
  return ops::Transpose(ops::Reshape(sums, {heads, indptr.size(0) - 1, x.size(2)}), {1, 0, 2});
}

Value DotsAt(const Places& places, Value a, Value b) {
  const CooValue pattern{ops::Stack({places.rows, places.columns}, 1), {}, {}};
  return ops::SparseSDDMM(pattern, AsMatrix(a), AsMatrix(b)).values;
}

Value ValuesAt(const Places& wanted, const Places& stored, Value values) {
  // Dims may be too large to multiply, so each coordinate is named by an entry that has it.
  const Value none = DimOf(stored.rows, 0);
  const Value entries = PositionsIn(stored.rows);
  const auto key = [&](const Places& places) {
    return ops::Lookup(places.rows, stored.rows, entries, none) * (none + 1) +
           ops::Lookup(places.columns, stored.columns, entries, none);
  };
  return ops::Lookup(key(wanted), key(stored), values, Number(values, 0));
}

void AddTableTerm(GradientContext& context, const Places& places, Value weights, Value table,
                  Value g) {
  context.AddToRows(table, places.columns, [=](Value ids, Value row_count) {
    return MatrixTimes({ids, places.rows}, weights, row_count, g);
  });
}

Value SoftmaxTerm(Value g, Value y, Value groups, Value group_count) {
  return y * (g - ops::Gather(ops::UnsortedSegmentSum(g * y, groups, group_count), groups));
}

void AddScalingTerms(GradientContext& context, const Scaling& scaling) {
  const CNode& node = context.node();
  const Value values = context.input(scaling.values);
  const Value dense = context.input(scaling.dense);
  const Value g = context.grad(scaling.output);
  const Value scaled = Reapply(node, {{scaling.values, g}}).output(scaling.output);
  context.Add(values, scaled);

  const Value ones = ops::BroadcastTo(Int64(values, 1), ShapeOf(values));
  const Value positions =
      Reapply(node, {{scaling.values, ones}, {scaling.dense, PositionsIn(dense)}}, scaling.multiply)
          .output(scaling.output);
  const Value terms =
      node.primitive == *scaling.multiply ? g * values : -scaled * context.output(scaling.output);
  context.Add(dense, SumAtPositions(terms, positions, dense));
}

}  // namespace sporadic
