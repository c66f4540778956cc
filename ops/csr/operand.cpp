#include "csr/operand.h"

#include "gradient/rule.h"

namespace sporadic {
namespace {

template <class Def>
std::vector<Def> BatchParts(const std::string& group, std::vector<Def> defs) {
  return AsParts(group, GroupKind::kCsr,
                 {"dense_shape", "batch_pointers", "indptr", "indices", "values"}, std::move(defs));
}

}  // namespace

BatchNames Prefixed(const std::string& prefix) {
  return {prefix,
          {prefix + "_dense_shape", prefix + "_batch_pointers", prefix + "_row_pointers",
           prefix + "_col_indices", prefix + "_values"}};
}

std::vector<InputDef> BatchInputs(const BatchNames& names, TypeRule data, const IndexRules& index) {
  const auto& [group, parts] = names;
  return BatchParts<InputDef>(group, {ShapeInput(parts[0], index[0]),
                                      {parts[1], index[1], Rank(1)},
                                      {parts[2], index[2], Rank(1)},
                                      {parts[3], index[3], Rank(1)},
                                      {parts[4], data, Rank(1)}});
}

std::vector<OutputDef> BatchOutputs(const BatchNames& names, TypeRule data,
                                    const IndexRules& index) {
  const auto& [group, parts] = names;
  return BatchParts<OutputDef>(group, {ShapeOutput(parts[0], index[0]),
                                       {parts[1], index[1]},
                                       {parts[2], index[2]},
                                       {parts[3], index[3]},
                                       {parts[4], data}});
}

BatchDims BatchDims::Of(const Shape& dense_shape, std::string_view name, int64_t entries) {
  switch (dense_shape.rank()) {
    case kUnknown: return {kUnknown, kUnknown, kUnknown, kUnknown, entries};
    case 2: return {2, 1, dense_shape[0], dense_shape[1], entries};
    case 3: return {3, dense_shape[0], dense_shape[1], dense_shape[2], entries};
    default: Fail("{} gives rank {}; expected 2 or 3", name, dense_shape.rank());
  }
}

Shape BatchDims::shape() const {
  if (rank == kUnknown) return Shape::Unknown();
  return rank == 2 ? Shape{rows, columns} : Shape{batch, rows, columns};
}

BatchDims InferBatch(const InferContext& context, size_t first) {
  const Operand& dense_shape = context.input(first);
  const Operand& batch_pointers = context.input(first + 1);
  const Operand& row_pointers = context.input(first + 2);
  BatchDims dims =
      BatchDims::Of(dense_shape.AsShape(), dense_shape.name,
                    MergeAxes(context.input(first + 3), 0, context.input(first + 4), 0));

  if (const int64_t length = batch_pointers.dim(0); length != kUnknown) {
    if (length == 0) Fail("{} is empty; it starts with 0", batch_pointers.name);
    dims.batch = MergeDims(length - 1, "the length of " + batch_pointers.name + " less one",
                           dims.batch, "the number of matrices");
    if (dims.batch != 1) dims.rank = 3;
  }
  const int64_t length = dims.row_pointers = row_pointers.dim(0);
  if (length == kUnknown || dims.batch == kUnknown) return dims;
  const int64_t each = dims.batch == 0 ? 0 : length / dims.batch;
  const bool has_rows = each > 0 && (dims.rows == kUnknown || dims.rows == each - 1);
  if (each * dims.batch != length || (dims.batch > 0 && !has_rows)) {
    Fail("{} has length {}; expected the rows plus one for each matrix of {}", row_pointers.name,
         length, dims.shape());
  }
  if (has_rows) dims.rows = each - 1;
  return dims;
}

void AddBatch(InferContext& context, const BatchDims& dims, size_t shape_source) {
  constexpr std::string_view kPointers = "the number of pointers";
  context.AddOutput(0, DimsVector(dims.shape(), context.input(shape_source).dtype));
  context.AddOutput(1, Shape{AddDims(dims.batch, 1, kPointers)});
  const int64_t each = dims.batch == 0 ? 0 : AddDims(dims.rows, 1, kPointers);
  context.AddOutput(2,
                    Shape{std::max(MultiplyDims(dims.batch, each, kPointers), dims.row_pointers)});
  context.AddOutput(3, Shape{dims.entries});
  context.AddOutput(4, Shape{dims.entries});
}

std::vector<ArgumentLike> BatchArguments(const CsrValue& x) {
  Value batch_pointers = x.batch_pointers;
  if (!batch_pointers.defined() && x.indices.defined())
    batch_pointers = VectorOf({Int64(x.indices, 0), DimOf(x.indices, 0)});
  return {x.dense_shape, batch_pointers, x.indptr, x.indices, x.values};
}

CsrValue BatchAt(const CNode& node, size_t first) {
  const auto part = [&](size_t index) { return node.inputs[first + index][0]; };
  return {.indptr = part(2),
          .indices = part(3),
          .values = part(4),
          .dense_shape = part(0),
          .batch_pointers = part(1)};
}

CsrValue AsCsr(const CNode& node) {
  return {.indptr = node.output(2),
          .indices = node.output(3),
          .values = node.output(4),
          .dense_shape = node.output(0),
          .batch_pointers = node.output(1)};
}

}  // namespace sporadic
