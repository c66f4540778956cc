#include <sporadic/internal/elementwise.h>
#include <sporadic/internal/node.h>
#include <sporadic/ops.h>
#include <sporadic/rewrite.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "gradient/rule.h"

// What TensorFlow spells out around a lookup, and keeps that from running as one step.

namespace sporadic {
namespace {

/// Applies to a whole table what some nodes apply to each of its gathered rows.
class RowFunction {
 public:
  explicit RowFunction(const Match& rows)
      : rank_(rows.shape().rank()), made_{{rows.value(), rows[0].value()}} {}

  /// Undefined unless `x` is such a function.
  Value OfTable(const Match& x) {
    if (x.constant() != nullptr) return x.shape().rank() == 0 ? x.value() : Value();
    if (const auto found = made_.find(x.value()); found != made_.end()) return found->second;
    if (x.node() == nullptr || --steps_left_ < 0) return {};
    return made_[x.value()] = Rebuilt(x);
  }

  /// Whether only `result` is read by others, so that the gathered rows are no longer needed.
  bool EndsIn(const RewriteContext& context, const Match& result) const {
    const auto is_own = [&](const CNode* reader) {
      return reader != nullptr && made_.contains({reader});
    };
    return std::ranges::all_of(made_ | std::views::keys, [&](Value x) {
      return x.is(result.value()) || std::ranges::all_of(context.ReadersOf(*x.node), is_own);
    });
  }

 private:
  Value Rebuilt(const Match& x) {
    const CNode& node = *x.node();
    Attrs attrs = node.attrs;
    if (x.Of(kPrimReduceSum).With("keep_dims", true).With("axis", std::vector{rank_ - 1})) {
      attrs["axis"] = std::vector<int64_t>{1};
    } else if (x.Of(kPrimBroadcastTo) && x[0].constant() != nullptr && x[1].Of(kPrimTensorShape)) {
      const Value like = OfTable(x[1][0]);
      if (!like.defined()) return {};
      made_[x[1].value()] = ops::TensorShape(like);
    } else if (!x.Of(kPrimSelect) && (FindElementwise(node.primitive) == nullptr ||
                                      !dtypes::kFloat.contains(x[0].dtype()))) {
      return {};
    }
    std::vector<Argument> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!inputs.emplace_back(OfTable(x[i]))[0].defined()) return {};
    }
    return x.value().graph().Apply(node.primitive, std::move(inputs), std::move(attrs)).output();
  }

  int64_t rank_;
  std::map<Value, Value, InGraphOrder> made_;
  int steps_left_ = 24;  // It bounds the depth of the recursion too.
};

/// With `max_norm`, the rows of a constant table are clipped once, as the session is made.
void ClipTableAtOnce(RewriteContext& context) {
  const Match clipped = context.result().Of(kPrimDiv);
  const Match most = clipped[0].Of(kPrimMul)[1];
  const Match rows =
      clipped[0][0].Of(kPrimGather).With("axis", int64_t{0}).With("batch_dims", int64_t{0});
  if (!clipped[1].Of(kPrimMaximum)[1].Is(most) || rows[0].constant() == nullptr ||
      rows[0].shape().rank() != 2 || !rows.shape().has_rank()) {
    return;
  }
  RowFunction clip(rows);
  if (const Value table = clip.OfTable(clipped); table.defined() && clip.EndsIn(context, clipped))
    context.Replace(ops::Gather(table, rows[1].value()));
}

/// `tf.repeat(tf.range(n), lengths)`, which gives the rows of ragged values. It tiles the range to
/// the longest row, and then masks that.
void RepeatWithoutTiling(RewriteContext& context) {
  const Match picked = context.result().Of(kPrimGather).With("axis", int64_t{0});
  const Match tiled = picked[0].Of(kPrimReshape)[0].Of(kPrimTile);
  const Match range = tiled[0].Of(kPrimExpandDims).With("axis", int64_t{1})[0].Of(kPrimRange);
  const Match longest = tiled[1].Of(kPrimStack).At(0, 1).Of(kPrimMaximum);
  const Match flat_mask = picked[1].Of(kPrimSqueeze)[0].Of(kPrimNonZero)[0].Of(kPrimReshape);
  const Match mask = flat_mask[0].Of(kPrimLess);
  const Match places = mask[0].Of(kPrimRange);
  const Match lengths = mask[1].Of(kPrimExpandDims)[0].Of(kPrimBroadcastTo);
  const Match count = picked[0][1].Of(kPrimStack).At(0, 0).Of(kPrimReduceProd);
  if (!range[0].IsScalar(0) || !range[2].IsScalar(1) || !places[0].IsScalar(0) ||
      !places[2].IsScalar(1) || !places[1].Is(longest) || !longest[0].IsScalar(0) ||
      !longest[1].Of(kPrimReduceMax)[0].Is(lengths) || longest.shape().rank() != 0 ||
      !tiled[1].At(0, 0).IsScalar(1) || !lengths[1].Of(kPrimTensorShape)[0].Is(range) ||
      !(mask[1].With("axis", int64_t{-1}) || mask[1].With("axis", int64_t{1})) ||
      !flat_mask[1].IsVector({-1}) || !count[0].Of(kPrimTensorShape)[0].Is(tiled) ||
      picked[0].shape().rank() != 1 || picked.dtype() != DType::kInt64) {
    return;
  }
  const Value counts = ops::Maximum(AsInt64(lengths.value()), 0);
  const Value splits = ops::Concat({VectorOf({Int64(counts, 0)}), ops::CumSum(counts)});
  context.Replace(ops::CSR2COO(splits, ops::ReduceSum(counts)));
}

const RewriteRegistration kLookupRules[] = {
    RewriteRegistration({.name = "clip table at once", .apply = ClipTableAtOnce}),
    RewriteRegistration({.name = "repeat without tiling", .apply = RepeatWithoutTiling}),
};

}  // namespace
}  // namespace sporadic
