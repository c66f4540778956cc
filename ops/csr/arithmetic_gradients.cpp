#include "csr/arithmetic_gradients.h"

#include "csr/operand.h"
#include "gradient/entries.h"

namespace sporadic {
namespace {

/// The entries of a batch of matrices, and its dims.
struct BatchEntries {
  Value matrix;
  Places places;
  Value matrices;
  Value rows;
  Value columns;

  static BatchEntries Of(CsrValue x) {
    const Value matrix = CsrPlaces(x.batch_pointers, x.indices).rows;
    // Without its values, a constant structure is folded.
    x.values = ZerosLike(ops::Cast(x.indices, DType::kFloat32));
    return {.matrix = matrix,
            .places = {Coordinate(ops::CSRSparseMatrixToSparseTensor(x).indices, -2),
                       AsInt64(x.indices)},
            .matrices = DimOf(x.batch_pointers, 0) - 1,
            .rows = DimIn(x.dense_shape, -2),
            .columns = DimIn(x.dense_shape, -1)};
  }

  BatchEntries Transposed(bool is_transposed = true) const {
    return is_transposed ? BatchEntries{matrix, places.Transposed(), matrices, columns, rows}
                         : *this;
  }
  /// In one matrix that has those of the batch below each other.
  Places Stacked() const { return {matrix * rows + places.rows, places.columns}; }
};

/// Real numbers make the two attributes the same.
bool IsTurned(const GradientContext& context, const std::string& operand) {
  return context.attr<bool>("transpose_" + operand) || context.attr<bool>("adjoint_" + operand);
}

/// The dense `matrices` of `x`, each perhaps transposed, below each other.
Value StackedRows(Value x, Value matrices, bool is_turned) {
  Value batch = ops::Reshape(x, VectorOf({matrices, DimOf(x, -2), DimOf(x, -1)}));
  if (is_turned) batch = ops::Transpose(batch, {0, 2, 1});
  return ops::Reshape(batch, VectorOf({matrices * DimOf(batch, 1), DimOf(batch, 2)}));
}

/// The positions of each pair of equal keys, which are below `key_count`.
std::pair<Value, Value> EqualPairs(Value left_keys, Value right_keys, Value key_count) {
  const auto [right_entries, splits] = OrderByRow(right_keys, key_count);
  const Value firsts = ops::Gather(splits, left_keys);
  const Value counts = ops::Gather(splits, left_keys + 1) - firsts;
  const Value total = ops::ReduceSum(counts);
  const Value starts = ops::CumSum(counts, {.exclusive = true});
  const Value left = ops::CSR2COO(ops::Concat({starts, VectorOf({total})}), total);
  return {left, ops::Gather(right_entries, PositionsIn(left) + ops::Gather(firsts - starts, left))};
}

}  // namespace

void MatrixMulGradient(GradientContext& context) {
  AddScalingTerms(context,
                  {.multiply = &kPrimSparseMatrixMul, .values = 4, .dense = 5, .output = 4});
}

void MatrixAddGradient(GradientContext& context) {
  const CNode& node = context.node();
  const Places sum = BatchEntries::Of(AsCsr(node)).Stacked();
  for (const size_t operand : {0, 1}) {
    const CsrValue x = BatchAt(node, 5 * operand);
    AddScaledTerms(context, x.values, context.input(10 + operand),
                   ValuesAt(BatchEntries::Of(x).Stacked(), sum, context.grad(4)));
  }
}

void MatrixSoftmaxGradient(GradientContext& context) {
  const CsrValue x = BatchAt(context.node(), 0);
  const BatchEntries entries = BatchEntries::Of(x);
  context.Add(x.values, SoftmaxTerm(context.grad(4), context.output(4), entries.Stacked().rows,
                                    entries.matrices * entries.rows));
}

void MatrixMatMulGradient(GradientContext& context) {
  const CsrValue x1 = BatchAt(context.node(), 0);
  const Value x2 = context.input(5);
  const bool turns_x2 = IsTurned(context, "x2");
  const BatchEntries a = BatchEntries::Of(x1).Transposed(IsTurned(context, "x1"));
  // The batch is one block-diagonal matrix.
  const Places places{a.Stacked().rows, a.Transposed().Stacked().rows};
  const Value g = StackedRows(context.grad(), a.matrices, context.attr<bool>("transpose_output"));
  context.Add(x1.values, DotsAt(places, g, StackedRows(x2, a.matrices, turns_x2)));

  if (x2.abstract().shape.rank() == 2 && !turns_x2)
    return AddTableTerm(context, places, x1.values, x2, g);
  Value term = MatrixTimes(places.Transposed(), x1.values, a.matrices * a.columns, g);
  term = ops::Reshape(term, VectorOf({a.matrices, a.columns, DimOf(g, 1)}));
  context.Add(x2, ShapedLike(turns_x2 ? ops::Transpose(term, {0, 2, 1}) : term, x2));
}

// It lists the multiplications that the product made. Two more sparse products would be shorter to
// write, but may be dense where both operands and the result are sparse.
void MatrixSparseMatMulGradient(GradientContext& context) {
  const CNode& node = context.node();
  const CsrValue x1 = BatchAt(node, 0);
  const CsrValue x2 = BatchAt(node, 5);
  const BatchEntries a = BatchEntries::Of(x1).Transposed(IsTurned(context, "a"));
  const BatchEntries b = BatchEntries::Of(x2).Transposed(IsTurned(context, "b"));
  // A batch of 1 meets every matrix of the other, so then the matrix is no part of the key.
  const Value stride = Where(ops::Equal(a.matrices, b.matrices), b.rows);
  const auto [left, right] =
      EqualPairs(a.matrix * stride + a.places.columns, b.matrix * stride + b.places.rows,
                 b.matrices * stride + b.rows);

  const Value matrix = ops::Maximum(ops::Gather(a.matrix, left), ops::Gather(b.matrix, right));
  const Places targets{matrix * a.rows + ops::Gather(a.places.rows, left),
                       ops::Gather(b.places.columns, right)};
  const Value g = ValuesAt(targets, BatchEntries::Of(AsCsr(node)).Stacked(), context.grad(4));
  context.Add(x1.values, SumAtPositions(g * ops::Gather(x2.values, right), left, x1.values));
  context.Add(x2.values, SumAtPositions(g * ops::Gather(x1.values, left), right, x2.values));
}

}  // namespace sporadic
