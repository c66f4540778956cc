#pragma once

#include <sporadic/internal/eigen_log.h>
#include <sporadic/internal/scalar_math.h>
#include <sporadic/ops/reduce.h>
#include <sporadic/ops/segment.h>

#include <vector>

// What inference and the kernels of reductions share.

namespace sporadic {

/// For each dim, 1 if the attribute `axis` reduces it, or else 0.
SPORADIC_API Shape ReducedDims(const Attrs& attrs, int64_t rank);

/// `shape` with 1 for each of those dims.
inline Shape KeptDims(const Attrs& attrs, Shape shape) {
  const Shape is_reduced = ReducedDims(attrs, shape.rank());
  for (int64_t d = 0; d < shape.rank(); ++d) shape[d] = is_reduced[d] == 1 ? 1 : shape[d];
  return shape;
}

/// The four functions that reduce. Kernels assert it, as all that follows knows no others.
constexpr bool IsFold(Function function) {
  return function == Function::kAdd || function == Function::kMul ||
         function == Function::kMaximum || function == Function::kMinimum;
}

/// `Apply`, for those.
template <class T>
constexpr T Fold(Function function, T total, T term) {
  if (function == Function::kAdd) return Apply(Function::kAdd, total, term);
  if (function == Function::kMul) return Apply(Function::kMul, total, term);
  return function == Function::kMaximum ? Apply(Function::kMaximum, total, term)
                                        : Apply(Function::kMinimum, total, term);
}

/// Of no terms it is NaN, or 0 for integers.
template <class T>
constexpr T Mean(T sum, int64_t terms) {
  return std::is_integral_v<T> && terms == 0 ? 0 : sum / static_cast<T>(terms);
}

/// What a group's reduction starts from.
enum class Start : uint8_t {
  kNeutral,  ///< A finite one.
  kFirstOrZero,
};

/// How a group's maximum or minimum treats a NaN. Without `spread_nan`, as TensorFlow on x86-64.
class NanRule {
 public:
  explicit NanRule(const CNode& node)
      : is_sorted_(node.primitive == kPrimSegmentMax || node.primitive == kPrimSegmentMin) {
    const auto flag = node.attrs.find("spread_nan");
    spreads_ = flag == node.attrs.end() || std::get<bool>(flag->second);
  }

  bool spreads() const { return spreads_; }

  /// The result for one column of a group that has a NaN there. `element_at(k)` is that of row k.
  template <class T, class ElementAt>
  constexpr T Refold(Function function, int64_t rows, int64_t column, int64_t width,
                     const ElementAt& element_at) const {
    const bool skips = is_sorted_ && rows > 1 && column < eigen::InVectors<T>(width);
    T extreme = static_cast<T>(function == Function::kMaximum ? -INFINITY : INFINITY);
    for (int64_t k = 0; k < rows; ++k) {
      const T x = element_at(k);
      if (!skips || !IsNaN(x)) extreme = IsNaN(extreme) ? x : Fold(function, extreme, x);
    }
    return extreme;
  }

 private:
  bool is_sorted_;
  bool spreads_;
};

enum class SoftmaxForm : uint8_t { kPlain, kLogarithm };

/// A tensor as [outer, length, inner].
struct AxisSplit {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

/// `length` is the dims from `begin` up to `end`. The tensor has elements, so nothing overflows.
inline AxisSplit SplitAt(const Shape& shape, int64_t begin, int64_t end) {
  AxisSplit split;
  for (int64_t d = 0; d < shape.rank(); ++d)
    (d < begin ? split.outer : d < end ? split.length : split.inner) *= shape[d];
  return split;
}

/// At the attribute `axis`, which inference has checked.
inline AxisSplit SplitAtAxis(const Shape& shape, const Attrs& attrs) {
  const int64_t given = std::get<int64_t>(attrs.find("axis")->second);
  const int64_t axis = given < 0 ? given + shape.rank() : given;
  return SplitAt(shape, axis, axis + 1);
}

/// What a reducing `node` does to `shape` to give `result`, as steps, each over neighbouring dims
/// of the last one's result.
inline std::vector<AxisSplit> ReductionSteps(const CNode& node, Shape shape, const Shape& result) {
  Shape kept = KeptDims(node.attrs, shape);
  if (node.primitive == kPrimSumTo) {
    for (int64_t d = 0; d < result.rank(); ++d) kept[shape.rank() - result.rank() + d] = result[d];
  }
  std::vector<AxisSplit> steps;
  for (int64_t end = shape.rank(); end > 0; --end) {
    int64_t begin = end;
    while (begin > 0 && kept[begin - 1] == 1) --begin;
    if (const AxisSplit split = SplitAt(shape, begin, end); split.length > 1)
      steps.push_back(split);
    for (int64_t d = begin; d < end; ++d) shape[d] = 1;
    end = begin;
  }
  return steps;
}

}  // namespace sporadic
