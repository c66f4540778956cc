#pragma once

#include "gradient/rule.h"

// The part of the gradient rules' vocabulary that works on stored entries. Its cost follows their
// number, and what concerns only their places is folded if those are constants.

namespace sporadic {

/// The row and the column of each entry, in any order.
struct Places {
  Value rows;
  Value columns;

  Places Transposed() const { return {columns, rows}; }
};

/// Coordinate `axis` of each entry of COO `indices`.
Value Coordinate(Value indices, int64_t axis);
inline Places CooPlaces(Value indices) { return {Coordinate(indices, 0), Coordinate(indices, 1)}; }
Places CsrPlaces(Value indptr, Value indices);
/// The row-major number of each entry's line along the last dim.
Value LinesOf(Value indices, Value dense_shape);

struct RowOrder {
  Value entries;  ///< Their positions, sorted by row, and otherwise as they were.
  Value splits;   ///< Where each row starts among those.
};
RowOrder OrderByRow(Value rows, Value row_count);

/// The sparse matrix with `weights` at `places`, times `x`, which may have any trailing dims. The
/// weights may have heads.
Value MatrixTimes(const Places& places, Value weights, Value row_count, Value x);
/// `x` as [rows, heads, the rest], where `weights` is [entries] for one head, or [entries, heads].
Value ByHeads(Value x, Value weights);
/// A CSR matrix with such `weights` times `x`, in the form of `ByHeads`.
Value HeadsTimes(Value indptr, Value columns, Value weights, Value x);
/// For each place (i, j), the dot product of `a[i]` and `b[j]`.
Value DotsAt(const Places& places, Value a, Value b);
/// The `values` of a matrix without duplicates at the places `wanted`, or 0 where it has none.
Value ValuesAt(const Places& wanted, const Places& stored, Value values);

/// Adds the gradient for `table`, given `g` for the product of a sparse matrix and it.
void AddTableTerm(GradientContext& context, const Places& places, Value weights, Value table,
                  Value g);
/// The gradient for the logits of a softmax `y` within `groups`, which are below `group_count`.
Value SoftmaxTerm(Value g, Value y, Value groups, Value group_count);

/// Where a sparse operator has the operands and the result of an entry-by-entry product.
struct Scaling {
  const PrimitivePtr* multiply;  ///< The operator, or its twin if it divides.
  size_t values;
  size_t dense;
  size_t output = 0;
};
/// The rule of such a product, or quotient.
void AddScalingTerms(GradientContext& context, const Scaling& scaling);

}  // namespace sporadic
