#include <sporadic/internal/quantized.h>
#include <sporadic/ops.h>

#include "dense/operand.h"

namespace sporadic {
namespace {

void InferQuantizedRows(InferContext& context) {
  const auto [table, ids] = context.inputs<2>();
  const RowFormat format = FormatOf(context.attrs());
  if (format.bits != 4 && format.bits != 8 && format.bits != 16)
    Fail("bits = {}; expected 4, 8 or 16", format.bits);
  if (format.width < 1 || format.width > INT32_MAX)
    Fail("width = {} is outside [1, {}]", format.width, INT32_MAX);
  MergeDims(table.dim(1), "dim 1 of table", format.row_bytes(), "the bytes of such a row");
  Shape shape = ids.shape;
  if (context.has_attr("first_id")) {
    const int64_t id = context.attr<int64_t>("first_id");
    if (id < 0 || (table.dim(0) != kUnknown && id >= table.dim(0)))
      Fail("first_id = {} is not a row of table, which has shape {}", id, table.shape);
    shape =
        MergeShapes(shape, "the shape of ids", Shape::Unknown(1), "that of a vector, for first_id");
    shape[0] = AddDims(shape[0], 1, "the number of rows");
  }
  if (shape.has_rank()) shape.push_back(format.width);
  context.AddOutput(0, shape);
  context.AddOutput(1, ids.shape);
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimQuantizedRows,
    Primitive{
        .name = "QuantizedRows",
        .summary = "The rows of a quantised table that `ids` name, as float32.",
        .details =
            "With 8 `bits`, a row of `table` is `width` codes and then two little-endian float32, "
            "`step` and `lowest`; an element is `lowest + step * code`. With 4 bits there are half "
            "as many bytes of codes, rounded up: the low halves have the first columns, and the "
            "high halves the last. With 16 bits a row is `width` little-endian float16.\n\n"
            "`positions` numbers the ids in row-major order. A pooled lookup that takes `rows` as "
            "its table and `positions` as its ids is that lookup in the quantised table, and the "
            "two run as one. For `SafeEmbeddingLookup`, `skips_negative` gives a negative id zeros "
            "and the position -1, and `first_id` puts that row before the others.",
        .differences = "The rows of 8 bits are those of PyTorch's embedding_bag_byte_prepack.",
        .inputs = {{"table", {DType::kUInt8}, Rank(2)}, {"ids", kIndexType}},
        .outputs = {{"rows", {DType::kFloat32}}, {"positions", kInt64Type}},
        .attrs = {{"bits", AttrType::kInt},
                  {"width", AttrType::kInt},
                  Flag("skips_negative"),
                  {.name = "first_id", .type = AttrType::kInt, .optional = true}},
        .infer = InferQuantizedRows});

Value ops::QuantizedRows(ValueLike table, ValueLike ids, int64_t bits, int64_t width,
                         NodeOptions options) {
  return Call(kPrimQuantizedRows, {table, ids}, std::move(options),
              {{"bits", bits}, {"width", width}});
}

std::optional<size_t> IdsInputOfBags(const CNode& node) {
  for (const PrimitivePtr op : {kPrimSafeEmbeddingLookup, kPrimSparseEmbeddingBag}) {
    if (node.primitive == op) return 2;
  }
  for (const PrimitivePtr op :
       {kPrimEmbeddingBag, kPrimSparseSegmentSum, kPrimSparseSegmentMean, kPrimSparseSegmentSqrtN,
        kPrimSparseSegmentSumWithNumSegments, kPrimSparseSegmentMeanWithNumSegments,
        kPrimSparseSegmentSqrtNWithNumSegments}) {
    if (node.primitive == op) return 1;
  }
  return std::nullopt;
}

const CNode* QuantizedTableOf(const CNode& lookup) {
  const std::optional<size_t> ids = IdsInputOfBags(lookup);
  if (!ids) return nullptr;
  const CNode* const rows = lookup.inputs[0][0].node->as<CNode>();
  if (rows == nullptr || rows->primitive != kPrimQuantizedRows ||
      !lookup.inputs[*ids][0].is(rows->output(1)))
    return nullptr;
  const auto default_id = lookup.attrs.find("default_id");
  const bool has_default = default_id != lookup.attrs.end();
  const bool is_safe = lookup.primitive == kPrimSafeEmbeddingLookup;
  const bool matches = rows->attrs.at("skips_negative") == Attr(is_safe) &&
                       rows->attrs.contains("first_id") == has_default &&
                       (!has_default || default_id->second == Attr(int64_t{0}));
  return matches ? rows : nullptr;
}

}  // namespace sporadic
