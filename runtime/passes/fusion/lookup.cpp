#include <sporadic/internal/fused.h>
#include <sporadic/ops.h>

#include "passes/fusion/rules.h"

// TensorFlow's safe lookup drops the entries with a negative id and, unless it only sums, those
// whose weight is not positive. It gives each empty row an id, pools the rows, blanks those that
// were empty unless there is a default id, and reshapes. This reads those stages backwards.

namespace sporadic {
namespace {

constexpr int64_t kNone = 0;

/// The parts of a matrix of ids. There may be no weights.
struct Entries {
  Term indices;
  Term ids;
  Term weights;
};

/// The rows of `table` at `ids`, pooled into `segments`.
struct PooledRows {
  const char* combiner = nullptr;
  Term table = {};
  Term ids = {};
  Term segments = {};
  Term weights = {};  ///< As a column.
};

Term AsRowGather(const Term& term) {
  return term.Of(kPrimGather).With("axis", kNone).With("batch_dims", kNone);
}

/// The condition under which `part` keeps the elements of `part[0]`.
Term ConditionOf(const Term& part) {
  const Term kept = AsRowGather(part)[1].Of(kPrimReshape);
  return kept[1].IsVector({-1}) ? kept[0].Of(kPrimNonZero)[0] : Term();
}

/// Moves `entries` to before one filter, and gives its condition.
Term Unfilter(Entries& entries) {
  const Term condition = ConditionOf(entries.ids);
  if (!ConditionOf(entries.indices).Is(condition) ||
      (entries.weights && !ConditionOf(entries.weights).Is(condition))) {
    return {};
  }
  entries = {entries.indices[0], entries.ids[0], entries.weights[0]};
  return condition;
}

bool UnfilterWeights(Entries& entries) {
  const Term positive = Unfilter(entries).Of(kPrimGreater);
  return positive[0].Is(entries.weights) && positive[1].IsScalar(0);
}

bool UnfilterIds(Entries& entries) {
  Term valid = Unfilter(entries);
  if (const Term all = valid.Of(kPrimLogicalAnd)[1].Of(kPrimBroadcastTo);
      all[0].IsScalar(1) && all[1].Of(kPrimTensorShape)[0].Is(entries.weights)) {
    valid = valid[0];
  }
  return valid.Of(kPrimGreaterEqual)[0].Is(entries.ids) && valid[1].IsScalar(0);
}

/// The vector that `column` is made of.
Term VectorOf(const Term& column) {
  const Term vector = column.Of(kPrimReshape)[0];
  const Term dims = column[1].Of(kPrimConcat);
  const bool adds_one = dims.At(0, 0).Of(kPrimTensorShape)[0].Is(vector) &&
                        dims.At(0, 1).IsVector({1}) && !dims.At(0, 2);
  return adds_one || column[1].IsVector({-1, 1}) ? vector : Term();
}

/// The indices whose first column is `segments`.
Term IndicesOf(Term segments) {
  if (segments.Of(kPrimCast)) segments = segments[0];
  const Term slice = segments.Of(kPrimStridedSlice)
                         .With("begin_mask", int64_t{1})
                         .With("end_mask", int64_t{1})
                         .With("shrink_axis_mask", int64_t{2})
                         .With("ellipsis_mask", kNone)
                         .With("new_axis_mask", kNone);
  return slice[1].IsVector({0, 0}) && slice[2].IsVector({0, 1}) && slice[3].IsVector({1, 1})
             ? slice[0]
             : Term();
}

PooledRows WeightedPooling(const Term& pooled) {
  const Term divisor = pooled.Of(kPrimDivNoNan)[1];
  const Term sum = (divisor ? pooled[0] : pooled).Of(kPrimSegmentSum);
  const Term terms = sum[0].Of(kPrimMul);
  const Term rows = AsRowGather(terms[0]);
  PooledRows pooling{divisor ? nullptr : "sum", rows[0], rows[1], sum[1], terms[1]};

  const auto summand = [&](const Term& total) {
    return total.Of(kPrimSegmentSum)[1].Is(pooling.segments) ? total[0] : Term();
  };
  if (summand(divisor).Is(pooling.weights)) pooling.combiner = "mean";
  if (const Term squares = summand(divisor.Of(kPrimSqrt)[0]).Of(kPrimPow);
      squares[0].Is(pooling.weights) && squares[1].IsScalar(2)) {
    pooling.combiner = "sqrtn";
  }
  return pooling;
}

PooledRows PoolingOf(const Term& pooled) {
  for (const auto& [primitive, combiner] :
       {std::pair(kPrimSparseSegmentSum, "sum"), std::pair(kPrimSparseSegmentMean, "mean"),
        std::pair(kPrimSparseSegmentSqrtN, "sqrtn")}) {
    if (pooled.Of(primitive)) return {combiner, pooled[0], pooled[1], pooled[2]};
  }
  return WeightedPooling(pooled);
}

/// The dims that the entries came with. Filling needs a column, which the importer sees to.
Term GivenShapeOf(const Term& filled) {
  const Term shape = filled[2];
  if (shape.Of(kPrimMaximum)[1].IsVector({0, 1}) && shape[0].shape() == Shape{2}) return shape[0];
  const Tensor* const dims = shape.constant();
  return dims != nullptr && dims->size() == 2 && dims->integer(1) > 0 ? shape : Term();
}

/// Whether `dims` are those that the result has anyway.
bool RestatesShape(const Term& dims, const Term& dense_shape, int64_t width) {
  Term rows = dims.Of(kPrimStack).At(0, 0);
  if (rows.Of(kPrimCast)) rows = rows[0];
  return AsRowGather(rows)[0].Is(dense_shape) && rows[1].IsScalar(0) &&
         dims.At(0, 1).IsScalar(static_cast<double>(width)) && !dims.At(0, 2);
}

}  // namespace

std::optional<Fusion> FuseLookup(const Term& result) {
  const Term reshaped = result.Of(kPrimReshape);
  const Term blanked = (reshaped ? result[0] : result).Of(kPrimSelect);
  const PooledRows pooling = PoolingOf(blanked ? blanked[2] : reshaped ? result[0] : result);
  const Term filled = pooling.ids.Of(kPrimSparseFillEmptyRows, 1);
  const Term dense_shape = GivenShapeOf(filled);
  if (pooling.combiner == nullptr || !dense_shape ||
      !IndicesOf(pooling.segments).Is(filled.Sibling(0))) {
    return std::nullopt;
  }

  const Shape& table = pooling.table.shape();
  const Tensor* const filler = filled[3].constant();
  if (table.rank() != 2 || !dtypes::kFloat.contains(pooling.table.value().abstract().dtype) ||
      filler == nullptr || filler->integer(0) < 0 || filler->integer(0) >= table[0] ||
      (reshaped && !RestatesShape(result[1], dense_shape, table[1])) ||
      (blanked && !(blanked[1].IsScalar(0) && VectorOf(blanked[0]).Is(filled.Sibling(2))))) {
    return std::nullopt;
  }

  Entries entries{filled[0], filled[1], {}};
  if (pooling.weights) {
    const Term weights = VectorOf(pooling.weights).Of(kPrimSparseFillEmptyRows, 1);
    if (!weights[0].Is(filled[0]) || !weights[2].Is(filled[2]) || !weights[3].IsScalar(1)) {
      return std::nullopt;
    }
    entries.weights = weights[1];
    if (std::string_view(pooling.combiner) != "sum" && !UnfilterWeights(entries))
      return std::nullopt;
  }
  if (!UnfilterIds(entries) || entries.ids.shape().rank() != 1) return std::nullopt;

  Fusion fusion{kPrimFusedEmbeddingLookup,
                {pooling.table.value(), entries.indices.value(), entries.ids.value(),
                 dense_shape.value(), Argument()},
                {{"combiner", pooling.combiner}}};
  if (entries.weights) fusion.inputs.back() = entries.weights.value();
  if (!blanked) fusion.attrs["default_id"] = filler->integer(0);
  return fusion;
}

}  // namespace sporadic
