#include <sporadic/internal/elementwise.h>
#include <sporadic/ops.h>

#include <algorithm>

#include "simplify/elements.h"

// Frameworks take shapes apart and put them together again. These rules leave what is computed.

namespace sporadic {
namespace {

bool IsNumber(const TracedElement& element) { return element.number.has_value(); }

/// Puts a constant in the place of a shape that inference knows.
void FoldKnownShape(RewriteContext& context) {
  const Match measured = context.result().Of(kPrimTensorShape)[0];
  if (!measured || !measured.shape().is_known()) return;
  // A node keeps one reader, or it would be dropped along with its checks.
  if (!IsNeededAnyway(context, measured.value())) return;
  context.Replace(context.graph().Constant("", context.result().value().abstract().value));
}

/// Frameworks make a tensor of zeros and then ask for its shape.
void MeasureWithoutSpreading(RewriteContext& context) {
  const Match spread = context.result().Of(kPrimTensorShape)[0].Of(kPrimBroadcastTo);
  if (!spread || spread[0].shape().rank() != 0 || spread[1].dtype() != context.result().dtype())
    return;
  const auto dims = TraceElements(context, spread[1]);
  const auto is_dim = [](const TracedElement& dim) {
    return dim.number >= 0 || (dim.measured() && !dim.is_narrowed);
  };
  // The scalar must keep a reader, unless it has no checks.
  if (dims && std::ranges::all_of(*dims, is_dim) && spread[0].constant() != nullptr)
    context.Replace(spread[1].value());
}

/// An earlier tensor with the shape of `x`, from which the nodes up to `x` can refuse nothing.
Match ShapeSource(const Match& x, int& steps_left) {
  const CNode* const node = --steps_left > 0 ? x.node() : nullptr;
  const Match data = x[x.Of(kPrimSelect) ? 1 : 0];
  if (node == nullptr || !data || !dtypes::kFloat.contains(data.dtype())) return x;
  const auto is_number = [](const Match& y) {
    return y.constant() != nullptr && y.shape().rank() == 0;
  };
  if (x.Of(kPrimBroadcastTo) && is_number(x[0]) && x[1].Of(kPrimTensorShape))
    return ShapeSource(x[1][0], steps_left);
  if (!x.Of(kPrimSelect) && FindElementwise(node->primitive) == nullptr) return x;
  Match source;
  for (size_t i = 0; i < node->inputs.size(); ++i) {
    if (is_number(x[i])) continue;
    const Match own = ShapeSource(x[i], steps_left);
    if (source && !source.Is(own)) return x;
    source = own;
  }
  return source ? source : x;
}

/// Equal shapes then become one value, and a check that they are equal can be folded.
void MeasureAtTheSource(RewriteContext& context) {
  const Match x = context.result().Of(kPrimTensorShape)[0];
  int steps_left = 32;
  if (const Match source = ShapeSource(x, steps_left); x && !source.Is(x) && steps_left > 0)
    context.Replace(ops::TensorShape(source.value(), context.result().dtype()));
}

/// The vector that has just these elements, if they all come from one.
Match WholeOf(const TracedElements& elements) {
  const auto some = std::ranges::find_if_not(elements, IsNumber);
  if (some == elements.end() || some->source.shape() != Shape{std::ssize(elements)}) return {};
  const Match measured = some->measured();
  for (int64_t i = 0; const TracedElement& element : elements) {
    const bool is_known_dim =
        measured && element.number >= 0 && element.number == measured.shape()[i];
    if (!is_known_dim && !element.Equals({.source = some->source, .position = i})) return {};
    ++i;
  }
  return some->source;
}

/// Whether a scalar is computed just as `ScalarOf` would do it.
bool IsPlain(Match scalar, const TracedElement& element) {
  for (int casts = element.is_narrowed && scalar.dtype() == DType::kInt64 ? 2 : 1; casts > 0;
       --casts) {
    if (scalar.Of(kPrimCast) && !scalar.Is(element.source)) scalar = scalar[0];
  }
  const Match picked = scalar.Of(kPrimGather);
  return scalar.Is(element.source) ||
         (picked[0].Is(element.source) && picked[1].constant() != nullptr &&
          picked[1].dtype() == DType::kInt64);
}

void ShortenIndices(RewriteContext& context) {
  const Match result = context.result();
  const auto elements = TraceElements(context, result);
  if (!elements || elements->empty()) return;
  const auto scalar = [&](const TracedElement& element) {
    return ScalarOf(context.graph(), element, result.dtype());
  };
  if (result.shape().rank() == 0) {
    if (!IsPlain(result, elements->front())) context.Replace(scalar(elements->front()));
    return;
  }
  if (const Match whole = WholeOf(*elements); whole && whole.dtype() == result.dtype()) {
    if (!whole.Is(result)) context.Replace(whole.value());
    return;
  }
  // A stack of scalars is the plainest form, unless it would take more nodes.
  const auto unknown = std::ssize(*elements) - std::ranges::count_if(*elements, IsNumber);
  const bool is_shorter = unknown == 0 || (unknown == 1 && result.Of(kPrimConcat));
  if (result.Of(kPrimStack) || !is_shorter) return;
  std::vector<Value> scalars;
  std::ranges::transform(*elements, std::back_inserter(scalars), scalar);
  context.Replace(ops::Stack(scalars));
}

void DropReshapeToOwnShape(RewriteContext& context) {
  const Match x = context.result().Of(kPrimReshape)[0];
  const auto wanted = TraceElements(context, context.result().Of(kPrimReshape)[1]);
  if (!wanted || std::ssize(*wanted) != x.shape().rank()) return;
  const auto is_open = [](const TracedElement& element) { return element.number == -1; };
  if (std::ranges::count_if(*wanted, is_open) > 1) return;  // The run must refuse that.
  const Shape& dims = x.shape();
  for (int64_t d = 0; const TracedElement& element : *wanted) {
    const auto others_are_known = [&] {
      return std::ranges::count_if(dims, [](int64_t dim) { return dim <= 0; }) ==
             (dims[d] <= 0 ? 1 : 0);
    };
    const bool is_own = is_open(element) ? others_are_known()
                        : element.number ? element.number == dims[d]
                                         : element.measured().Is(x) && element.position == d &&
                                               !element.is_narrowed;
    if (!is_own) return;
    ++d;
  }
  context.Replace(x.value());
}

/// A reshape to a vector or a column refuses nothing.
void SkipReshapeBeforeAnother(RewriteContext& context) {
  const Match inner = context.result().Of(kPrimReshape)[0].Of(kPrimReshape);
  const bool flattens = context.result()[1].IsVector({-1});
  if (flattens &&
      (inner[1].IsVector({-1}) || inner[1].IsVector({-1, 1}) || inner[1].IsVector({-1, 1, 1})))
    context.Replace(ops::Reshape(inner[0].value(), context.result()[1].value()));
}

void FoldEqualIndices(RewriteContext& context) {
  const Match equal = context.result().Of(kPrimEqual);
  const auto x = TraceElements(context, equal[0]);
  const auto y = TraceElements(context, equal[1]);
  const auto is_lasting = [&](const TracedElement& element) {
    const Match source = element.measured() ? element.measured() : element.source;
    return !source || IsNeededAnyway(context, source.value());
  };
  if (!x || !y || !std::ranges::equal(*x, *y, &TracedElement::Equals) ||
      !std::ranges::all_of(*x, is_lasting)) {
    return;
  }
  context.Replace(
      context.graph().Constant("", Tensor::Of(std::vector(x->size(), true), equal.shape())));
}

const RewriteRegistration kShapeRules[] = {
    RewriteRegistration({.name = "short indices", .apply = ShortenIndices}),
    RewriteRegistration({.name = "known shape", .apply = FoldKnownShape}),
    RewriteRegistration({.name = "reshape to own shape", .apply = DropReshapeToOwnShape}),
    RewriteRegistration({.name = "shape at the source", .apply = MeasureAtTheSource}),
    RewriteRegistration({.name = "shape of a spread", .apply = MeasureWithoutSpreading}),
    RewriteRegistration({.name = "reshape of a reshape", .apply = SkipReshapeBeforeAnother}),
    RewriteRegistration({.name = "equal indices", .apply = FoldEqualIndices}),
};

}  // namespace
}  // namespace sporadic
