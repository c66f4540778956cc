#include <sporadic/internal/combiner.h>
#include <sporadic/ops.h>
#include <sporadic/rewrite.h>

#include "fusion/columns.h"
#include "kernels.h"

// Pooled lookups, and the rule that makes one node of a Concat or a Stack and the lookups before
// it.

namespace sporadic::gpu {
namespace {

using ColumnKind = ResultColumn::Kind;

/// What the attributes of a pooled lookup say.
ResultColumn ColumnOfBags(const CNode& node) {
  ResultColumn column{.kind = ColumnKind::kBags, .table = {}, .divisor = DivisorOf(node.attrs)};
  if (node.primitive == kPrimEmbeddingBag) return column;
  column.kind = ColumnKind::kSafeBags;
  column.validates = std::get<bool>(node.attrs.at("validate_indices"));
  if (const auto id = node.attrs.find("default_id"); id != node.attrs.end())
    column.default_id = std::get<int64_t>(id->second);
  return column;
}

void PoolRagged(KernelContext& context) {
  ResultColumn column = ColumnOfBags(context.node());
  std::tie(column.table, column.ids, column.bags, column.weights) = context.inputs<4>();
  PoolColumns(context, {&column, 1}, context.AllocateOutput(0));
}

void PoolSafely(KernelContext& context) {
  ResultColumn column = ColumnOfBags(context.node());
  std::tie(column.table, column.bags, column.ids) = context.inputs<3>();
  column.dense_shape = DimsIn(context.input(3));
  column.weights = context.input(4);
  PoolColumns(context, {&column, 1}, context.AllocateOutput(0));
}

/// The attribute `columns` has these for each column, with -1 for none. Those from `kTable` on are
/// positions in the input `parts`, or for the last in `shapes`.
enum Field : uint8_t {
  kKind,
  kDivisor,
  kDefaultId,
  kValidates,
  kIdColumn,
  kBits,
  kWidth,
  kTable,
  kIds,
  kBags,
  kWeights,
  kShape,
  kFields
};
using Fields = std::span<const int64_t>;

template <class Visit>
void ForEachColumn(const Attrs& attrs, const Visit& visit) {
  const Fields all = std::get<std::vector<int64_t>>(attrs.at("columns"));
  for (size_t first = 0; first < all.size(); first += kFields) visit(all.subspan(first, kFields));
}

/// The rule has seen to the ranks, and to all dims but the first.
int64_t InferRows(const InferContext& context, Fields column) {
  const auto part = [&](Field field) -> const Operand& { return context.list(0)[column[field]]; };
  const auto kind = static_cast<ColumnKind>(column[kKind]);
  if (kind == ColumnKind::kCopy) return part(kTable).dim(0);
  const int64_t ids = part(kIds).dim(0);
  if (kind == ColumnKind::kRows) return ids;
  if (column[kWeights] >= 0 && (kind == ColumnKind::kSafeBags || part(kWeights).dim(0) != 0))
    MergeDims(part(kWeights).dim(0), "the length of weights", ids, "that of ids");
  const int64_t bags = part(kBags).dim(0);
  if (kind == ColumnKind::kBags) {
    if (bags == 0) throw Error("row_splits is empty");
    return bags == kUnknown ? kUnknown : bags - 1;
  }
  MergeDims(bags, "the rows of indices", ids, "the length of ids");
  MergeDims(part(kBags).dim(1), "the columns of indices", 2, "the rank of a matrix");
  const Operand& shape = context.list(1)[column[kShape]];
  MergeDims(shape.dim(0), "the length of dense_shape", 2, "the rank of a matrix");
  return shape.AsShape().has_rank() ? shape.AsShape()[0] : kUnknown;
}

void InferColumns(InferContext& context) {
  Shape shape(context.attr<std::vector<int64_t>>("shape"));
  ForEachColumn(context.attrs(), [&](Fields column) {
    shape[0] =
        MergeDims(InferRows(context, column), "the rows of a column", shape[0], "the others'");
  });
  context.AddOutput(0, std::move(shape));
}

const Primitive& FusedColumns() {
  static const Primitive definition{
      .name = "FusedColumns",
      .summary = "Lookups in many tables, and other tensors, joined along dim 1.",
      .inputs = {{.name = "parts", .list = true},
                 {.name = "shapes", .type = {dtypes::kIndex}, .list = true, .shape_like = true}},
      .outputs = {{"output", {DType::kFloat32}}},
      .attrs = {{"columns", AttrType::kInts}, {"shape", AttrType::kInts}},
      .infer = InferColumns};
  return definition;
}
constexpr PrimitivePtr kPrimFusedColumns(FusedColumns);

void JoinColumns(KernelContext& context) {
  std::vector<ResultColumn> columns;
  columns.reserve(context.list_size(0));
  ForEachColumn(context.node().attrs, [&](Fields column) {
    const auto given = [&](Field field) {
      return column[field] < 0 ? std::nullopt : std::optional(column[field]);
    };
    const auto part = [&](Field field) {
      return column[field] < 0 ? Tensor() : context.input(0, column[field]);
    };
    columns.push_back(
        {static_cast<ColumnKind>(column[kKind]), part(kTable), part(kIds), given(kIdColumn),
         part(kBags), part(kWeights), static_cast<Divisor>(column[kDivisor]),
         given(kShape) ? DimsIn(context.input(1, column[kShape])) : Shape(), given(kDefaultId),
         column[kValidates] != 0,
         given(kBits) ? std::optional(RowFormat{column[kBits], column[kWidth]}) : std::nullopt});
  });
  PoolColumns(context, columns, context.AllocateOutput(0));
}

/// Whether all dims but the first are known, and none of those is 0.
bool HasKnownRows(const Match& x) {
  return x.shape().rank() > 0 &&
         std::all_of(x.shape().begin() + 1, x.shape().end(), [](int64_t dim) { return dim > 0; });
}

Match GatherAlong(const Match& x, int64_t axis) {
  return x.Of(kPrimGather).With("axis", axis).With("batch_dims", int64_t{0});
}

/// Collects the inputs and the attribute of a `FusedColumns`.
class ColumnList {
 public:
  void Add(const Match& piece) {
    std::array<int64_t, kFields> column;
    column.fill(-1);
    const auto set = [&](Field field, const Match& part) {
      Argument& list = field == kShape ? shapes : parts;
      if (part) column[field] = std::ssize(list);
      if (part) list.push_back(part.value());
    };
    ResultColumn how{ColumnKind::kCopy, {}};
    const Match lookup = piece.Used(1)[0] && HasKnownRows(piece[0]) ? piece : Match();
    const Match quantized = QuantizedSource(lookup);
    const Match table = quantized ? quantized[0] : lookup[0];
    if (const Match ids = (quantized.Is(lookup) ? lookup : GatherAlong(lookup, 0))[1];
        ids && HasKnownRows(ids) &&
        Shape(std::span(ids.shape().begin() + 1, ids.shape().end())).size() == 1) {
      how.kind = ColumnKind::kRows;
      how.id_column = ColumnTaken(ids);
      set(kIds, how.id_column ? ids[0] : ids);
    } else if (lookup.Of(kPrimEmbeddingBag) && HasRanks(lookup, {1, 1, 1})) {
      how = ColumnOfBags(*lookup.node());
      set(kIds, quantized ? quantized[1] : lookup[1]);
      set(kBags, lookup[2]);
      set(kWeights, lookup[3]);
    } else if (lookup.Of(kPrimSafeEmbeddingLookup) && HasRanks(lookup, {2, 1, 1, 1}) &&
               table.shape().is_known()) {
      how = ColumnOfBags(*lookup.node());
      if (quantized && how.default_id)
        how.default_id = std::get<int64_t>(quantized.node()->attrs.at("first_id"));
      set(kBags, lookup[1]);
      set(kIds, quantized ? quantized[1] : lookup[2]);
      set(kShape, lookup[3]);
      set(kWeights, lookup[4]);
    }
    set(kTable, how.kind == ColumnKind::kCopy ? piece : table);
    if (quantized && how.kind != ColumnKind::kCopy) {
      column[kBits] = FormatOf(quantized.node()->attrs).bits;
      column[kWidth] = FormatOf(quantized.node()->attrs).width;
    }
    has_lookup |= how.kind != ColumnKind::kCopy;
    column[kKind] = static_cast<int64_t>(how.kind);
    column[kDivisor] = static_cast<int64_t>(how.divisor);
    column[kDefaultId] = how.default_id.value_or(-1);
    column[kValidates] = how.validates ? 1 : 0;
    column[kIdColumn] = how.id_column.value_or(-1);
    fields.insert(fields.end(), column.begin(), column.end());
  }

  Argument parts;
  Argument shapes;
  std::vector<int64_t> fields;
  bool has_lookup = false;

 private:
  /// The `QuantizedRows` that a lookup is, or takes its rows from.
  static Match QuantizedSource(const Match& lookup) {
    if (const Match rows = lookup.Of(kPrimQuantizedRows).With("skips_negative", false))
      return rows.node()->attrs.contains("first_id") ? Match() : rows;
    const bool is_pooled = lookup.node() != nullptr && QuantizedTableOf(*lookup.node()) != nullptr;
    return is_pooled && lookup[0].node() != nullptr && HasKnownRows(lookup[0][0]) ? lookup[0]
                                                                                  : Match();
  }

  /// Of the inputs after the table, unless they are left out.
  static bool HasRanks(const Match& lookup, std::initializer_list<int64_t> ranks) {
    size_t input = 0;
    return std::ranges::all_of(ranks, [&](int64_t rank) {
      const Match part = lookup[++input];
      return !part || part.shape().rank() == rank;
    });
  }

  /// k, if `ids` is `matrix[:, k]`.
  static std::optional<int64_t> ColumnTaken(const Match& ids) {
    const Tensor* const index = GatherAlong(ids, 1)[1].constant();
    if (index == nullptr || index->rank() != 0 || ids[0].shape().rank() != 2) return std::nullopt;
    const int64_t k = index->integer(0);
    return k >= 0 && k < ids[0].shape()[1] ? std::optional(k) : std::nullopt;
  }
};

void FuseColumns(RewriteContext& context) {
  const Match joined = context.result();
  if ((!joined.Of(kPrimConcat) && !joined.Of(kPrimStack)) || joined.dtype() != DType::kFloat32)
    return;
  const int64_t rank = joined.shape().rank();
  if (rank < 2 || !HasKnownRows(joined) ||
      (!joined.With("axis", int64_t{1}) && !joined.With("axis", 1 - rank))) {
    return;
  }
  ColumnList list;
  for (size_t k = 0; const Match piece = joined.At(0, k); ++k) {
    if (!HasKnownRows(piece)) return;
    list.Add(piece);
  }
  if (!list.has_lookup) return;
  std::vector<int64_t> shape(joined.shape().begin(), joined.shape().end());
  context.Replace(context.graph()
                      .Apply(kPrimFusedColumns, {list.parts, list.shapes},
                             {{"columns", list.fields}, {"shape", std::move(shape)}})
                      .output());
}

const RewriteRegistration kColumnsRule({"columns", Stage::kFuse, backend::kName, FuseColumns});
const KernelRegistration kPoolingKernels[] = {
    OnDevice(kPrimEmbeddingBag, PoolRagged),
    OnDevice(kPrimSafeEmbeddingLookup, PoolSafely),
    OnDevice(kPrimFusedColumns, JoinColumns),
};

}  // namespace
}  // namespace sporadic::gpu
