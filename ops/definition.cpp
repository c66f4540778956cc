#include "definition.h"

#include <sporadic/internal/parts.h>

#include <algorithm>

namespace sporadic {

int64_t AddDims(int64_t a, int64_t b, std::string_view what) {
  if (a == kUnknown || b == kUnknown) return kUnknown;
  if (a > INT64_MAX - b) Fail("{}, {} + {}, is beyond int64", what, a, b);
  return a + b;
}

int64_t MultiplyDims(int64_t a, int64_t b, std::string_view what) {
  if (a == 0 || b == 0) return 0;
  if (a == kUnknown || b == kUnknown) return kUnknown;
  if (a > INT64_MAX / b) Fail("{}, {} * {}, is beyond int64", what, a, b);
  return a * b;
}

int64_t ElementCount(const Shape& shape) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  return shape.is_known() ? shape.size() : kUnknown;
}

int64_t RowsOf(const Operand& pointers) {
  if (pointers.dim(0) == 0)
    Fail("{} is empty; it needs one element more than there are rows", pointers.name);
  return pointers.dim(0) == kUnknown ? kUnknown : pointers.dim(0) - 1;
}

int64_t SegmentsUpToLast(const Operand& ids) {
  if (ids.dim(0) == 0) return 0;
  if (!ids.value.defined()) return kUnknown;
  // The kernel refuses an id that gives no size.
  const int64_t last = ids.value.integer(ids.dim(0) - 1);
  return last >= 0 && last < INT64_MAX ? last + 1 : kUnknown;
}

int64_t MergeAxes(const Operand& a, int64_t a_axis, const Operand& b, int64_t b_axis) {
  if (a.dim(a_axis) == b.dim(b_axis)) return a.dim(a_axis);
  const auto describe = [](const Operand& operand, int64_t axis) {
    return operand.shape.rank() == 1 ? "the length of " + operand.name
                                     : fmt::format("dim {} of {}", axis, operand.name);
  };
  return MergeDims(a.dim(a_axis), describe(a, a_axis), b.dim(b_axis), describe(b, b_axis));
}

Shape MergeShapes(const Shape& a, std::string_view a_is, const Shape& b, std::string_view b_is) {
  if (!a.has_rank() || !b.has_rank()) return a.has_rank() ? a : b;
  Shape merged = a;
  for (int64_t axis = 0; axis < std::min(a.rank(), b.rank()); ++axis) {
    if (a[axis] == kUnknown) merged[axis] = b[axis];
  }
  if (!b.Admits(merged)) Fail("{} ({}) must equal {} ({})", a_is, a, b_is, b);
  return merged;
}

Shape WithRank(const Shape& shape, int64_t rank) {
  return shape.has_rank() || rank > Shape::kMaxRank ? shape : Shape::Unknown(rank);
}

int64_t NormalizeAxis(int64_t axis, int64_t rank, std::string_view name) {
  if (axis < -rank || axis >= rank) Fail("{} = {} is outside [{}, {})", name, axis, -rank, rank);
  return axis < 0 ? axis + rank : axis;
}

void ExpectOneElement(const Operand& operand) {
  if (operand.shape.rank() == 1 && !operand.shape.Admits({1})) {
    Fail("{} has shape {}; expected a single number", operand.name, operand.shape);
  }
}

void ExpectBroadcastsTo(const Operand& operand, const Shape& target, std::string_view target_is) {
  if (!operand.shape.has_rank() || !target.has_rank()) return;
  const int64_t missing = target.rank() - operand.shape.rank();
  const auto stretches = [](int64_t from, int64_t to) {
    return from == 1 || from == to || from == kUnknown || to == kUnknown;
  };
  if (missing < 0 || !std::equal(operand.shape.begin(), operand.shape.end(),
                                 target.begin() + missing, stretches)) {
    Fail("{} has shape {}, which does not broadcast to {} ({})", operand.name, operand.shape,
         target_is, target);
  }
}

void ExpectEqualLengths(const InferContext& context, size_t first_list, size_t end_list) {
  const std::vector<InputDef>& defs = context.primitive().inputs;
  for (size_t i = first_list + 1; i < end_list; ++i) {
    if (context.list(i).size() == context.list(first_list).size()) continue;
    Fail("{} has {} tensors but {} has {}", defs[i].name, context.list(i).size(),
         defs[first_list].name, context.list(first_list).size());
  }
}

void ExpectListFits(int64_t length, std::string_view what) {
  // An attribute of a few bytes must not cost gigabytes of graph.
  constexpr int64_t kLongestList = int64_t{1} << 18;
  if (length > kLongestList)
    Fail(ErrorKind::kLimit, "{} is {}; the limit is {}", what, length, kLongestList);
}

Abstract DimsVector(const Shape& dims, DType dtype) { return DenseShapePart(dtype, dims); }

const CNode& AddNode(PrimitivePtr primitive, const std::vector<ArgumentLike>& inputs,
                     NodeOptions options, Attrs attrs) {
  FuncGraph* const graph = LiteralNodes::GraphOf(inputs);
  if (graph == nullptr) Fail("{} got no values, so it belongs to no graph", primitive->name);
  return LiteralNodes::Apply(*graph, primitive, inputs, std::move(attrs), std::move(options));
}

}  // namespace sporadic
