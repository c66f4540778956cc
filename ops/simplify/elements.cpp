#include "simplify/elements.h"

#include <sporadic/internal/slicing.h>

#include <algorithm>
#include <ranges>

#include "gradient/rule.h"

namespace sporadic {
namespace {

bool HasFewElements(const Shape& shape) {
  constexpr int64_t kLongestShape = 16;
  return shape.rank() == 0 || (shape.rank() == 1 && shape[0] >= 0 && shape[0] <= kLongestShape);
}

/// The positions that a node takes from its first input, which is short, if they are fixed.
std::optional<std::vector<int64_t>> PositionsPicked(const Match& picked) {
  const CNode& node = *picked.node();
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (picked[i].constant() == nullptr) return std::nullopt;
  }
  const int64_t count = picked.shape().size();
  std::vector<int64_t> positions(count);
  int64_t first = 0;
  int64_t step = 1;
  if (picked.Of(kPrimGather)) {
    for (int64_t i = 0; i < count; ++i) positions[i] = picked[1].constant()->integer(i);
    return positions;
  }
  if (picked.Of(kPrimSlice)) {
    first = picked[1].constant()->integer(0);
  } else if (picked.Of(kPrimStridedSlice) && picked[0].shape().rank() == 1) {
    const Tensor& begin = *picked[1].constant();
    const Slicing slicing = ResolveStridedSlice(
        picked[0].shape(), {begin, *picked[2].constant(), *picked[3].constant(), begin.size()},
        node.attrs);
    first = slicing.firsts[0];
    step = slicing.steps[0];
  } else if (!picked.Of(kPrimReshape) &&
             (!picked.Of(kPrimReduceProd) || picked[0].shape().size() != 1)) {
    return std::nullopt;
  }
  for (int64_t i = 0; i < count; ++i) positions[i] = first + i * step;
  return positions;
}

class ElementTracer {
 public:
  explicit ElementTracer(const RewriteContext& context) : context_(&context) {}

  TracedElements Trace(const Match& indices) {
    if (const Tensor* constant = indices.constant()) {
      TracedElements numbers(constant->size());
      for (int64_t i = 0; i < constant->size(); ++i) numbers[i].number = constant->integer(i);
      return numbers;
    }
    if (indices.node() != nullptr && --steps_left_ > 0) {
      if (auto elements = TraceNode(indices)) return std::move(*elements);
    }
    TracedElements own(indices.shape().size());
    for (int64_t i = 0; i < std::ssize(own); ++i) own[i] = {.source = indices, .position = i};
    return own;
  }

 private:
  std::optional<TracedElements> TraceNode(const Match& result) {
    if (result.Of(kPrimTensorShape)) return Dims(result);
    if (result.Of(kPrimStack) || result.Of(kPrimConcat)) return Parts(result);
    if (result.node()->inputs.empty() || !result[0] || !IsShort(result[0].value())) return {};
    if (result.Of(kPrimCast)) return Cast(result);
    const auto positions = PositionsPicked(result);
    if (!positions) return std::nullopt;
    return Picked(Trace(result[0]), *positions);
  }

  TracedElements Dims(const Match& shape) const {
    const bool may_forget = IsNeededAnyway(*context_, shape[0].value());
    TracedElements dims;
    for (const int64_t dim : shape[0].shape()) {
      dims.push_back(dim != kUnknown && may_forget
                         ? TracedElement{dim}
                         : TracedElement{.source = shape, .position = std::ssize(dims)});
    }
    return dims;
  }

  std::optional<TracedElements> Parts(const Match& whole) {
    TracedElements all;
    for (size_t i = 0; const Match part = whole.At(0, i); ++i) {
      if (!IsShort(part.value())) return std::nullopt;
      const TracedElements elements = Trace(part);
      if (elements.empty() && part.constant() == nullptr && !MayDrop(part)) return std::nullopt;
      all.insert(all.end(), elements.begin(), elements.end());
    }
    return all;
  }

  std::optional<TracedElements> Cast(const Match& result) {
    TracedElements elements = Trace(result[0]);
    if (result.dtype() == DType::kInt64 || result[0].dtype() == DType::kInt32) return elements;
    for (TracedElement& element : elements) {
      if (element.number) element.number = static_cast<int32_t>(*element.number);
      element.is_narrowed = element.source && element.source.dtype() == DType::kInt64;
    }
    return elements;
  }

  std::optional<TracedElements> Picked(const TracedElements& all,
                                       const std::vector<int64_t>& positions) const {
    TracedElements picked;
    for (const int64_t position : positions) {
      if (position < 0 || position >= std::ssize(all)) return std::nullopt;
      picked.push_back(all[position]);
    }
    for (const TracedElement& element : all) {
      const auto keeps_it = [&](const TracedElement& kept) {
        return kept.source.Is(element.source);
      };
      if (element.source && !MayDrop(element.source) && std::ranges::none_of(picked, keeps_it)) {
        return std::nullopt;
      }
    }
    return picked;
  }

  bool MayDrop(const Match& source) const {
    return IsNeededAnyway(*context_, (source.Of(kPrimTensorShape) ? source[0] : source).value());
  }

  const RewriteContext* context_;
  int steps_left_ = 64;  // It bounds the depth of the recursion too.
};

}  // namespace

bool TracedElement::Equals(const TracedElement& other) const {
  if (number || other.number) return number == other.number;
  return (source.Is(other.source) || measured().Is(other.measured())) &&
         position == other.position && is_narrowed == other.is_narrowed;
}

bool IsShort(Value value) {
  return dtypes::kIndex.contains(value.abstract().dtype) && HasFewElements(value.abstract().shape);
}

std::optional<TracedElements> TraceElements(const RewriteContext& context, const Match& indices) {
  if (!indices || !IsShort(indices.value())) return std::nullopt;
  TracedElements elements = ElementTracer(context).Trace(indices);
  // No element would keep what an empty vector is computed from.
  if (elements.empty() && indices.constant() == nullptr) return std::nullopt;
  return elements;
}

bool IsNeededAnyway(const RewriteContext& context, Value value) {
  // These rules drop only readers that give a few indices or truths.
  const auto stays = [](const CNode* reader) {
    if (reader == nullptr || reader->outputs.size() != 1 || reader->outputs[0].size() != 1)
      return true;
    const Abstract& result = reader->outputs[0][0];
    return reader->primitive != kPrimTensorShape &&
           !((dtypes::kIndex | DType::kBool).contains(result.dtype) &&
             HasFewElements(result.shape));
  };
  constexpr size_t kMostAsked = 64;  // Or a value with many readers would take quadratic time.
  return value.node->as<CNode>() == nullptr ||
         std::ranges::any_of(context.ReadersOf(*value.node) | std::views::take(kMostAsked), stays);
}

Value ScalarOf(FuncGraph& graph, const TracedElement& element, DType dtype) {
  if (element.number) {
    return graph.Constant("", dtype == DType::kInt64
                                  ? Tensor::Scalar(*element.number)
                                  : Tensor::Scalar(static_cast<int32_t>(*element.number)));
  }
  Value scalar = element.source.value();
  if (element.source.shape().rank() == 1)
    scalar = ops::Gather(scalar, Int64(scalar, element.position));
  return Converted(element.is_narrowed ? Converted(scalar, DType::kInt32) : scalar, dtype);
}

}  // namespace sporadic
