#include <sporadic/ops.h>

#include "simplify/elements.h"

// TensorFlow's safe lookup drops the entries with a negative id and, unless it only sums, those
// whose weight is not positive. It gives each empty row an id, pools the rows, blanks those that
// were empty unless there is a default id, and reshapes. This reads those stages backwards,
// and raises them to `SafeEmbeddingLookup`.

namespace sporadic {
namespace {

constexpr int64_t kNone = 0;

/// The parts of a matrix of ids. There may be no weights.
struct Entries {
  Match indices;
  Match ids;
  Match weights;
};

/// The rows of `table` at `ids`, pooled into `segments`.
struct PooledRows {
  std::optional<ops::Combiner> combiner;
  Match table = {};
  Match ids = {};
  Match segments = {};
  Match weights = {};  ///< As a column.
};

Match AsRowGather(const Match& rows) {
  return rows.Of(kPrimGather).With("axis", kNone).With("batch_dims", kNone);
}

/// The condition under which `part` keeps the elements of `part[0]`.
Match ConditionOf(const Match& part) {
  const Match kept = AsRowGather(part)[1].Of(kPrimReshape);
  return kept[1].IsVector({-1}) ? kept[0].Of(kPrimNonZero)[0] : Match();
}

/// Moves `entries` to before one filter, and gives its condition.
Match Unfilter(Entries& entries) {
  const Match condition = ConditionOf(entries.ids);
  if (!ConditionOf(entries.indices).Is(condition) ||
      (entries.weights && !ConditionOf(entries.weights).Is(condition))) {
    return {};
  }
  entries = {entries.indices[0], entries.ids[0], entries.weights[0]};
  return condition;
}

bool UnfilterWeights(Entries& entries) {
  const Match positive = Unfilter(entries).Of(kPrimGreater);
  return positive[0].Is(entries.weights) && positive[1].IsScalar(0);
}

bool UnfilterIds(Entries& entries) {
  Match valid = Unfilter(entries);
  if (const Match all = valid.Of(kPrimLogicalAnd)[1].Of(kPrimBroadcastTo);
      all[0].IsScalar(1) && all[1].Of(kPrimTensorShape)[0].Is(entries.weights)) {
    valid = valid[0];
  }
  return valid.Of(kPrimGreaterEqual)[0].Is(entries.ids) && valid[1].IsScalar(0);
}

/// The vector that `column` is made of.
Match VectorIn(const RewriteContext& context, const Match& column) {
  const Match vector = column.Of(kPrimReshape)[0];
  const auto dims = TraceElements(context, column[1]);
  if (!vector || !dims || dims->size() != 2 || dims->back().number != 1) return {};
  const TracedElement& rows = dims->front();
  return rows.number == -1 || (rows.measured().Is(vector) && rows.position == 0) ? vector : Match();
}

/// The indices whose first column is `segments`.
Match IndicesOf(Match segments) {
  if (segments.Of(kPrimCast)) segments = segments[0];
  const Match slice = segments.Of(kPrimStridedSlice)
                          .With("begin_mask", int64_t{1})
                          .With("end_mask", int64_t{1})
                          .With("shrink_axis_mask", int64_t{2})
                          .With("ellipsis_mask", kNone)
                          .With("new_axis_mask", kNone);
  return slice[1].IsVector({0, 0}) && slice[2].IsVector({0, 1}) && slice[3].IsVector({1, 1})
             ? slice[0]
             : Match();
}

PooledRows WeightedPooling(const Match& pooled) {
  const Match divisor = pooled.Of(kPrimDivNoNan)[1];
  const Match sum = (divisor ? pooled[0] : pooled).Of(kPrimSegmentSum);
  const Match terms = sum[0].Of(kPrimMul);
  const Match rows = AsRowGather(terms[0]);
  PooledRows pooling{divisor ? std::nullopt : std::optional(ops::Combiner::kSum), rows[0], rows[1],
                     sum[1], terms[1]};

  const auto summand = [&](const Match& total) {
    return total.Of(kPrimSegmentSum)[1].Is(pooling.segments) ? total[0] : Match();
  };
  if (summand(divisor).Is(pooling.weights)) pooling.combiner = ops::Combiner::kMean;
  if (const Match squares = summand(divisor.Of(kPrimSqrt)[0]).Of(kPrimPow);
      squares[0].Is(pooling.weights) && squares[1].IsScalar(2)) {
    pooling.combiner = ops::Combiner::kSqrtN;
  }
  return pooling;
}

PooledRows PoolingOf(const Match& pooled) {
  for (const auto& [primitive, combiner] :
       {std::pair(kPrimSparseSegmentSum, ops::Combiner::kSum),
        std::pair(kPrimSparseSegmentMean, ops::Combiner::kMean),
        std::pair(kPrimSparseSegmentSqrtN, ops::Combiner::kSqrtN)}) {
    if (pooled.Of(primitive)) return {combiner, pooled[0], pooled[1], pooled[2]};
  }
  return WeightedPooling(pooled);
}

/// The dims that the entries came with. Filling needs a column, which the importer sees to.
Match GivenShapeOf(const Match& filled) {
  const Match shape = filled[2];
  if (shape.Of(kPrimMaximum)[1].IsVector({0, 1}) && shape[0].shape() == Shape{2}) return shape[0];
  const Tensor* const dims = shape.constant();
  return dims != nullptr && dims->size() == 2 && dims->integer(1) > 0 ? shape : Match();
}

/// Whether `dims` are those that the result has anyway.
bool RestatesShape(const RewriteContext& context, const Match& dims, const Match& dense_shape,
                   int64_t width) {
  auto wanted = TraceElements(context, dims);
  const auto given = TraceElements(context, dense_shape);
  if (!wanted || !given || wanted->size() != 2) return false;
  wanted->front().is_narrowed = false;  // TensorFlow counts the rows in int32.
  return wanted->front().Equals(given->front()) && wanted->back().number == width;
}

/// The node that flattens the ids to a matrix, if they are one already. It only checks them.
Match IdleReshape(const Match& dense_shape) {
  const Match reshape = dense_shape.Of(kPrimSparseReshape, 1);
  return reshape[1].Is(reshape[2]) ? reshape : Match();
}

void RaiseSafeLookup(RewriteContext& context) {
  const Match result = context.result();
  const Match reshaped = result.Of(kPrimReshape);
  const Match blanked = (reshaped ? result[0] : result).Of(kPrimSelect);
  const PooledRows pooling = PoolingOf(blanked ? blanked[2] : reshaped ? result[0] : result);
  const Match filled = pooling.ids.Of(kPrimSparseFillEmptyRows, 1);
  const Match given_shape = GivenShapeOf(filled);
  const Match idle = IdleReshape(given_shape);
  const Match dense_shape = idle ? idle[1] : given_shape;
  if (!pooling.combiner || !dense_shape || !IndicesOf(pooling.segments).Is(filled.Sibling(0))) {
    return;
  }

  const Shape& table = pooling.table.shape();
  const Tensor* const filler = filled[3].constant();
  if (table.rank() != 2 || !dtypes::kFloat.contains(pooling.table.dtype()) || filler == nullptr ||
      filler->integer(0) < 0 || filler->integer(0) >= table[0] ||
      (reshaped && !RestatesShape(context, result[1], dense_shape, table[1])) ||
      (blanked &&
       !(blanked[1].IsScalar(0) && VectorIn(context, blanked[0]).Is(filled.Sibling(2))))) {
    return;
  }

  Entries entries{filled[0], filled[1], {}};
  if (pooling.weights) {
    const Match weights = VectorIn(context, pooling.weights).Of(kPrimSparseFillEmptyRows, 1);
    if (!weights[0].Is(filled[0]) || !weights[2].Is(filled[2]) || !weights[3].IsScalar(1)) {
      return;
    }
    entries.weights = weights[1];
    if (pooling.combiner != ops::Combiner::kSum && !UnfilterWeights(entries)) return;
  }
  if (!UnfilterIds(entries) || entries.ids.shape().rank() != 1) return;

  if (idle && !entries.indices.Is(idle.Sibling(0))) return;
  if (idle) entries.indices = idle[0];

  context.Replace(ops::SafeEmbeddingLookup(
      pooling.table.value(), {entries.indices.value(), entries.ids.value(), dense_shape.value()},
      {*pooling.combiner, entries.weights.value(),
       blanked ? std::nullopt : std::optional(filler->integer(0)), static_cast<bool>(idle)}));
}

const RewriteRegistration kSafeLookupRule({.name = "safe lookup",
                                           .stage = Stage::kRaise,
                                           .apply = RaiseSafeLookup});

}  // namespace
}  // namespace sporadic
