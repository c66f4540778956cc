#include <sporadic/composite.h>
#include <sporadic/internal/combiner.h>

#include "coo/operand.h"
#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

/// The CPU's kernel would otherwise build the expansion for each new batch size.
void InferSafeLookup(InferContext& context) {
  const auto [params, indices, ids, dense_shape] = context.inputs<4>();
  DivisorOf(context.attrs());
  const Shape matrix = InferCooMatrix(indices, ids, dense_shape).shape;
  if (context.has_input(4)) MergeAxes(context.input(4), 0, ids, 0);
  if (context.has_attr("default_id")) {
    const int64_t id = context.attr<int64_t>("default_id");
    if (id < 0 || (params.dim(0) != kUnknown && id >= params.dim(0))) {
      Fail("default_id = {} is not a row of params, which has shape {}", id, params.shape);
    }
  }
  context.AddOutput(0, Shape{matrix[0], params.dim(1)});
}

/// Refuses a kept row of `places` that lies outside `dims`, and gives an empty bool tensor. A
/// gather from a tensor without elements makes that check, and names the entry's own position.
Value CheckKept(Value is_kept, Value places, std::vector<Value> dims) {
  for (Value& dim : dims) dim = ops::Maximum(dim, Int64(dim, 1));  // Dropped entries go to 0.
  dims.push_back(Int64(places, 0));
  const Value nothing =
      ops::BroadcastTo(places.graph().Constant("", Tensor::Scalar(true)), VectorOf(dims));
  if (dims.size() == 2) return ops::Gather(nothing, Where(is_kept, places));
  return ops::GatherNd(nothing, Where(ops::ExpandDims(is_kept, 1), places));
}

/// The positions of the entries that count.
Value KeptEntries(const ExpandContext& context) {
  const auto [params, indices, ids, dense_shape, weights] = context.inputs<5>();
  Value is_kept = ops::GreaterEqual(ids, Number(ids, 0));
  const auto require = [&](Value condition, const char* message) {
    is_kept = ops::Assert(condition, is_kept, message);
  };
  require(ops::Equal(DimOf(dense_shape, 0), Int64(ids, 2)), "dense_shape must have two dims");
  require(ops::Equal(DimOf(indices, 0), DimOf(ids, 0)), "indices must have a row for each id");
  if (weights.defined()) {
    require(ops::Equal(DimOf(weights, 0), DimOf(ids, 0)), "there must be a weight for each id");
    if (DivisorOf(context.attrs()) != Divisor::kOne) {
      is_kept = ops::LogicalAnd(is_kept, IsPositive(weights));
    }
  }
  require(CheckKept(is_kept, ids, {DimOf(params, 0)}), "");
  if (!context.attr<bool>("validate_indices")) {
    require(CheckKept(is_kept, indices, {DimIn(dense_shape, 0), DimIn(dense_shape, 1)}), "");
  }
  return Flat(ops::NonZero(is_kept));
}

void ExpandSafeLookup(ExpandContext& context) {
  const auto [params, all_indices, ids, dense_shape, weights] = context.inputs<5>();
  const Value kept = KeptEntries(context);
  const Value indices =
      ops::Gather(context.attr<bool>("validate_indices")
                      ? ops::SparseReshape({all_indices, ids, dense_shape}, dense_shape).indices
                      : all_indices,
                  kept);
  Value pooled =
      ops::SparseEmbeddingBag(params, {indices, ops::Gather(ids, kept), dense_shape},
                              {static_cast<ops::Combiner>(DivisorOf(context.attrs())),
                               weights.defined() ? ops::Gather(weights, kept) : Value()});
  if (context.has_attr("default_id")) {
    const Value rows = ops::Gather(indices, Int64(ids, 0), {.axis = 1});
    const Value counts = ops::UnsortedSegmentSum(Filled(rows, 1), rows, DimOf(pooled, 0));
    const Value is_empty =
        ops::Reshape(IsZero(counts), VectorOf({DimOf(pooled, 0), Int64(ids, 1)}));
    const Value id = VectorOf({Int64(ids, context.attr<int64_t>("default_id"))});
    pooled = ops::Select(is_empty, ops::Gather(params, id), pooled);
  }
  context.AddOutput(0, pooled);
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimSafeEmbeddingLookup,
    Primitive{
        .name = "SafeEmbeddingLookup",
        .summary = "An embedding lookup of a COO matrix of ids, which passes over negative ones.",
        .details =
            "It drops the entries with a negative id and, unless the combiner is \"sum\", those "
            "whose weight is not positive. It pools the rest as `SparseEmbeddingBag` does. A row "
            "that is left empty gives `params[default_id]`, or zeros without that. Empty `weights` "
            "do not count as ones: leave the input out. Without `validate_indices`, the entries "
            "that are dropped may lie outside the shape.",
        .differences =
            "It is `tf.nn.safe_embedding_lookup_sparse` without `max_norm`. It divides the weights "
            "by their sum before it uses them, so huge ones do not overflow.",
        .inputs =
            Join(Join({{"params", kFloatData, Rank(2)}},
                      CooInputs("indices", "ids", "dense_shape", kIndexType)),
                 {{.name = "weights", .type = kFloatData, .rank = Rank(1), .optional = true}}),
        .outputs = {{"output", kFloatData}},
        .attrs = {{"combiner", AttrType::kString, "mean"},
                  {.name = "default_id", .type = AttrType::kInt, .optional = true},
                  Flag("validate_indices", true)},
        .expand = ExpandSafeLookup,
        .infer = InferSafeLookup});

Value ops::SafeEmbeddingLookup(ValueLike params, const CooValue& ids, const SafePooling& pooling,
                               NodeOptions options) {
  Attrs attrs{{"combiner", CombinerNames().at(static_cast<size_t>(pooling.combiner))}};
  attrs["validate_indices"] = pooling.validate_indices;
  if (pooling.default_id) attrs["default_id"] = *pooling.default_id;
  return Call(kPrimSafeEmbeddingLookup,
              {params, ids.indices, ids.values, ids.dense_shape, pooling.weights},
              std::move(options), std::move(attrs));
}

}  // namespace sporadic
