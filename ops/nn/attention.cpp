#include <sporadic/composite.h>

#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

void InferDenseAttention(InferContext& context) {
  const auto [query, key, value] = context.inputs<3>();
  const auto from_end = [](const Operand& operand, int64_t back) {
    return operand.shape.rank() - back;
  };
  const auto batch_of = [&](const Operand& operand) {
    if (!operand.shape.has_rank()) return operand.shape;
    return DimsOf(operand.shape, 0, std::max<int64_t>(from_end(operand, 2), 0));
  };
  MergeAxes(query, from_end(query, 1), key, from_end(key, 1));
  const int64_t keys = MergeAxes(key, from_end(key, 2), value, from_end(value, 2));
  const int64_t queries = query.dim(from_end(query, 2));
  Shape shape = batch_of(query);
  for (size_t i = 1; i < (context.has_input(3) ? 4 : 3); ++i) {
    shape =
        BroadcastShapes(batch_of(context.input(i)), "the batch dims of " + context.input(i).name,
                        shape, "those of the inputs before it");
  }
  if (!shape.has_rank()) return context.AddOutput(0, shape);
  if (context.has_input(3)) {
    ExpectBroadcastsTo(context.input(3), WithTrailingDims(shape, {queries, keys}, 0),
                       "the shape of the logits");
  }
  context.AddOutput(0, WithTrailingDims(shape, {queries, value.dim(from_end(value, 1))}, 0));
}

/// What the mask and `causal` add to the logits, in their dtype; undefined without either.
Value AttentionBias(const ExpandContext& context, Value like) {
  const auto [query, key, value, mask] = context.inputs<4>();
  const Value hidden = Number(like, -HUGE_VAL);
  Value bias;
  if (mask.defined()) {
    bias = mask.abstract().dtype == DType::kBool ? Unless(mask, hidden)
                                                 : Converted(mask, like.abstract().dtype);
    // Unknown dims might otherwise stretch a single query or key.
    const Value rows = DimOf(ops::ExpandDims(mask), -2);
    const Value columns = DimOf(mask, -1);
    bias = ops::Assert(
        (rows == 1 || rows == DimOf(query, -2)) && (columns == 1 || columns == DimOf(key, -2)),
        bias, "mask does not broadcast to the shape of the logits");
  }
  if (!context.attr<bool>("causal")) return bias;
  const Value is_later =
      ops::Range(0, DimOf(key, -2), 1) > ops::ExpandDims(ops::Range(0, DimOf(query, -2), 1), 1);
  return bias.defined() ? ops::Select(is_later, hidden, bias) : Where(is_later, hidden);
}

void ExpandDenseAttention(ExpandContext& context) {
  const Value query = Unnarrowed(context.input(0));
  const Value scale = context.has_attr("scale")
                          ? Number(query, context.attr<double>("scale"))
                          : ops::Rsqrt(ops::Cast(DimOf(query, -1), query.abstract().dtype));
  Value logits = ops::MatMul(query * scale, Unnarrowed(context.input(1)), {.transpose_b = true});
  Value sees_nothing;
  if (Value bias = AttentionBias(context, query); bias.defined()) {
    if (context.input(3).defined()) {
      // Such a row and its gradients would be NaN. The bias is smaller to search than the logits.
      sees_nothing = ops::ReduceAll(bias == Number(bias, -HUGE_VAL), ops::Along(-1, true));
      bias = Unless(sees_nothing, bias);
    }
    logits += bias;
  }
  Value y = ops::MatMul(ops::Softmax(logits), Unnarrowed(context.input(2)));
  if (sees_nothing.defined()) y = Unless(sees_nothing, y);
  context.AddOutput(0, Converted(y, context.input(0).abstract().dtype));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimAttention,
    Primitive{
        .name = "Attention",
        .summary =
            "For each query, the values weighted by a softmax of its products with the keys.",
        .details =
            "`query` is `[..., L, E]`, `key` is `[..., S, E]` and `value` is `[..., S, V]`. "
            "The logits are `[..., L, S]`, times `scale`, which is `1 / sqrt(E)` by default. "
            "`mask` is broadcast to them: it is true where a query may see a key, or else "
            "floats to add. With `causal`, query i sees no key after key i. A query that may see "
            "no key gives zeros. The leading dims of all four are broadcast, and 16-bit "
            "floats are computed in float32.",
        .differences = "It is PyTorch's scaled_dot_product_attention, without dropout. It takes "
                       "a mask and `causal` together.",
        .inputs = {{"query", kFloatData, {.min = 2}},
                   {"key", kFloatData, {.min = 2}},
                   {"value", kFloatData, {.min = 2}},
                   Optional({"mask", {dtypes::kFloat | DType::kBool}, {.min = 1}})},
        .outputs = {{"y", kFloatData}},
        .attrs = {{.name = "scale", .type = AttrType::kFloat, .optional = true}, Flag("causal")},
        .expand = ExpandDenseAttention,
        .infer = InferDenseAttention});

Value ops::Attention(Value query, Value key, Value value, const Attending& how,
                     NodeOptions options) {
  Attrs attrs{{"causal", how.causal}};
  if (how.scale) attrs["scale"] = *how.scale;
  return Call(kPrimAttention, {query, key, value, how.mask}, std::move(options), std::move(attrs));
}

}  // namespace sporadic
