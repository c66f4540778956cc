#include <sporadic/composite.h>

#include "dense/operand.h"
#include "gradient/entries.h"

namespace sporadic {
namespace {

const std::vector<std::string>& ReduceNames() {
  static const std::vector<std::string> names{"sum", "mean", "max", "min"};
  return names;
}

ops::Aggregation ReduceOf(const Attrs& attrs) {
  const auto& name = std::get<std::string>(attrs.at("reduce"));
  return static_cast<ops::Aggregation>(PlaceAmong("reduce", name, ReduceNames()));
}

void InferSpmm(InferContext& context) {
  ReduceOf(context.attrs());
  const auto [indptr, indices, values, dense_shape, dense] = context.inputs<5>();
  MergeAxes(indices, 0, values, 0);
  const Shape matrix =
      MergeShapes(dense_shape.AsShape(), "dense_shape", Shape::Unknown(2), "that of a matrix");
  const int64_t rows =
      MergeDims(RowsOf(indptr), "the length of indptr less one", matrix[0], "dense_shape[0]");
  MergeDims(dense.dim(0), "the rows of dense", matrix[1], "the columns of the matrix");
  if (values.shape.rank() == 2) MergeAxes(values, 1, dense, 1);
  context.AddOutput(0, WithTrailingDims({rows}, dense.shape, 1));
}

/// `x` is [columns, heads, width], and so is the result but for its rows.
Value RowExtremes(const CsrValue& matrix, Value x, ops::Aggregation reduce) {
  const Value weights = ops::Reshape(matrix.values, {matrix.values.size(0), x.size(1), 1});
  const Value messages = ops::Gather(x, matrix.indices) * weights;
  const Value rows = ops::CSR2COO(matrix.indptr, matrix.indices.size(0));
  const Value found = reduce == ops::Aggregation::kMax ? ops::SegmentMax(messages, rows)
                                                       : ops::SegmentMin(messages, rows);
  const Value last_empty_rows = matrix.indptr.size(0) - 1 - found.size(0);
  return ops::Concat({found, ops::BroadcastTo(Number(x, 0), ShapeWithRows(x, last_empty_rows))});
}

void ExpandSpmm(ExpandContext& context) {
  const auto [indptr, indices, values, dense_shape, dense] = context.inputs<5>();
  const ops::Aggregation reduce = ReduceOf(context.attrs());
  const bool sums = reduce == ops::Aggregation::kSum || reduce == ops::Aggregation::kMean;
  CsrValue matrix{indptr, indices, Unnarrowed(values), dense_shape};
  Value y;
  if (sums && values.abstract().shape.rank() == 1) {
    y = ops::CSRMM(matrix, AsMatrix(Unnarrowed(dense)));
  } else {
    // A product without columns makes all the checks of one, in the same words.
    const auto zeros = [&](ValueLike shape) {
      return ops::BroadcastTo(Number(matrix.values, 0), shape);
    };
    const Value checked = ops::CSRMM({indptr, indices, zeros({values.size(0)}), dense_shape},
                                     zeros({dense.size(0), 0}));
    const Value heads_agree = DimsFrom(values, 1) == ops::Slice(ShapeOf(dense), {1}, {1});
    const Value x = ops::Assert(heads_agree, After(checked, Unnarrowed(dense)),
                                "values and dense differ in their heads");
    y = sums ? HeadsTimes(indptr, indices, matrix.values, x)
             : RowExtremes(matrix, ByHeads(x, values), reduce);
  }
  const Value rows = indptr.size(0) - 1;
  if (reduce == ops::Aggregation::kMean) {
    const Value ends = AsInt64(indptr);
    y = DividedByCounts(y, ops::Slice(ends, {1}, {-1}) - ops::Slice(ends, {0}, {rows}));
  }
  if (y.abstract().shape.rank() != 2 || dense.abstract().shape.rank() != 2)
    y = ops::Reshape(y, ShapeWithRows(dense, rows));
  context.AddOutput(0, Converted(y, dense.abstract().dtype));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimSpMM,
    Primitive{
        .name = "SpMM",
        .summary = "A CSR matrix times a dense one, by sum, mean, maximum or minimum, with heads.",
        .details = "Row i of the result reduces `value * dense[j]` over the entries (i, j), and "
                   "is 0 if there are none. `reduce` is \"sum\", \"mean\", \"max\" or \"min\"; the "
                   "mean divides by the number of entries. If `values` is [N, H], `dense` is "
                   "[C, H, ...], and each head has its own values. Unless it is fused, a maximum "
                   "or minimum takes memory for a row of `dense` at each entry.",
        .differences = "It is `torch.sparse.mm` with `reduce`, which has no heads, and gives the "
                       "gradient of a tie to its first member. Here they share it.",
        .inputs = Join(CsrParts("x", {{"indptr", kIndexType, Rank(1)},
                                      {"indices", kIndexType, Rank(1)},
                                      {"values", kFloatData, {.min = 1, .max = 2}},
                                      ShapeInput("dense_shape", kIndexType)}),
                       {{"dense", kFloatData, {.min = 2}}}),
        .outputs = {{"output", kFloatData}},
        .attrs = {{"reduce", AttrType::kString, "sum"}},
        .expand = ExpandSpmm,
        .infer = InferSpmm});

Value ops::SpMM(const CsrValue& matrix, ValueLike dense, Aggregation reduce, NodeOptions options) {
  return Call(kPrimSpMM, {matrix.indptr, matrix.indices, matrix.values, matrix.dense_shape, dense},
              std::move(options), {{"reduce", ReduceNames().at(static_cast<size_t>(reduce))}});
}

}  // namespace sporadic
