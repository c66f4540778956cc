#pragma once

#include <sporadic/gradient.h>
#include <sporadic/ops.h>

#include <functional>
#include <map>
#include <vector>

// The vocabulary of gradient rules. Each function adds nodes to the graph of its arguments, and
// works whatever dims or ranks are unknown. Sizes and positions are int64.

namespace sporadic {

inline Primitive WithRule(Primitive primitive, void (*rule)(GradientContext&)) {
  primitive.gradient = rule;
  return primitive;
}

/// Undefined if the node leaves that input out.
inline Value OptionalInput(const GradientContext& context, size_t index) {
  return context.node().inputs.at(index).empty() ? Value() : context.input(index);
}

/// A scalar constant with the dtype of `like`.
Value Number(Value like, double number);
Value Int64(Value near, int64_t number);
Value Filled(Value like, double number);
inline Value ZerosLike(Value x) { return Filled(x, 0); }
Value Converted(Value x, DType dtype);
inline Value AsInt64(Value x) { return Converted(x, DType::kInt64); }
/// 16-bit floats as float32, which counts exactly and which every operator takes.
Value Unnarrowed(Value x);

inline Value IsZero(Value x) { return x == 0; }
inline Value IsPositive(Value x) { return x > 0; }
/// `x` where `condition` holds, or does not, and 0 elsewhere, even if `x` is not finite there.
inline Value Where(Value condition, Value x) { return ops::Select(condition, x, 0); }
inline Value Unless(Value condition, Value x) { return ops::Select(condition, 0, x); }

/// These give constants where they can, so that inference keeps what it knows. A negative position
/// or axis counts from the end.
Value ShapeOf(Value x);
Value SizeOf(Value x);
Value DimIn(Value dims, int64_t position);
inline Value DimOf(Value x, int64_t axis) { return DimIn(ShapeOf(x), axis); }
/// The dims of `x` from the axis `first` on.
Value DimsFrom(Value x, int64_t first);
Value VectorOf(const std::vector<Value>& scalars);

Value Flat(Value x);
/// `x` with all its dims but the first as one.
Value AsMatrix(Value x);
inline Value Joined(const std::vector<Value>& parts) {
  return parts.size() == 1 ? parts[0] : ops::Concat(parts);
}
inline Value ShapedLike(Value x, Value like) { return ops::Reshape(x, ShapeOf(like)); }
/// The shape of `x` with `rows` for its first dim.
Value ShapeWithRows(Value x, Value rows);
/// The part of `x` from `begin` up to `end` along `axis`.
Value Between(Value x, Value begin, Value end, int64_t axis = 0);
/// 0, 1, 2 and so on, in the shape of `x`.
Value PositionsIn(Value x);
/// The sum of the `terms` for each of `PositionsIn(x)`. Negative `positions` are left out.
Value SumAtPositions(Value terms, Value positions, Value x);
/// Each row of `sums` divided by its element of the vector `counts`, unless that is 0.
Value DividedByCounts(Value sums, Value counts);
/// `x`, which keeps the node of `checked` from being dropped with its checks.
Value After(Value checked, Value x);
/// The term for `weights`, which may be empty, given that for the weights that they stand for.
Value WeightsTerm(Value term, Value weights);

/// `node` again with some other inputs, by index, and perhaps as a like `primitive`.
const CNode& Reapply(const CNode& node, const std::map<size_t, Value>& inputs,
                     const PrimitivePtr* primitive = nullptr);

/// `GradientContext::Add` for a node that broadcasts all its inputs to the shape of `term`.
void AddBroadcast(GradientContext& context, Value input, Value term);
/// Adds the terms for `x` times the single number `scale`, given the gradient `g` of that.
void AddScaledTerms(GradientContext& context, Value x, Value scale, Value g);

/// The rule of any operator that only moves, repeats or drops the elements of its float inputs, or
/// puts zeros between them. It runs the operator on their positions, to see where each one went.
void MovedGradient(GradientContext& context);
/// The rule of an operator that gives its first input another shape.
void ReshapedGradient(GradientContext& context);

/// A reduction's groups of elements.
struct Grouping {
  /// Reduces something like the data to something like the result.
  std::function<Value(Value)> sum;
  /// The reverse: gives each element its group's number, if need be by broadcasting.
  std::function<Value(Value)> spread;
};
/// The gradient for the data `x` of a maximum or minimum. Ties share it evenly.
Value ExtremeTerm(GradientContext& context, Value x, const Grouping& groups);

}  // namespace sporadic
