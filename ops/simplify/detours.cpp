#include <sporadic/ops.h>
#include <sporadic/rewrite.h>

#include <algorithm>
#include <numeric>

// Exact replacements for the detours that the code of frameworks leaves in a graph.

namespace sporadic {
namespace {

bool IsAllTrue(const Match& condition) {
  const Tensor* const truths = condition.constant();
  return truths != nullptr && std::ranges::all_of(truths->values<bool>(), std::identity());
}

/// The input that a node passes on unchanged, or nothing.
Match PassedOn(const Match& result) {
  if (const Match x = result.Of(kPrimCast)[0]) return x.dtype() == result.dtype() ? x : Match();
  if (result.Of(kPrimAssert)) return IsAllTrue(result[0]) ? result[1] : Match();
  if (result.Of(kPrimLogicalOr)) {
    return result[0].IsScalar(0)                              ? result[1]
           : result[1].IsScalar(0) || result[0].Is(result[1]) ? result[0]
                                                              : Match();
  }
  // These two would check the rank.
  if (!result[0] || !result[0].shape().has_rank()) return {};
  if (result.Of(kPrimConcat)) return result.At(0, 1) ? Match() : result[0];
  if (!result.Of(kPrimTranspose)) return {};
  const auto& perm = std::get<std::vector<int64_t>>(result.node()->attrs.at("perm"));
  return std::ranges::is_sorted(perm) && (perm.empty() || perm[0] == 0) ? result[0] : Match();
}

void DropIdentity(RewriteContext& context) {
  if (const Match x = PassedOn(context.result())) context.Replace(x.value());
}

/// The scalar that `x` spreads to the shape of `y`.
Match SpreadScalar(const Match& x, const Match& y) {
  const Match scalar = x.Of(kPrimBroadcastTo)[0];
  if (!scalar || scalar.shape().rank() != 0) return {};
  if (x[1].Of(kPrimTensorShape)[0].Is(y)) return scalar;
  const bool is_same = x[1].constant() != nullptr && x.shape() == y.shape();
  return is_same ? scalar : Match();
}

/// What `tiled` repeats along dims of 1, up to the dims of `y`.
Match TiledSource(const Match& tiled, const Match& y) {
  const Match source = tiled.Of(kPrimTile)[0];
  const Tensor* const multiples = source ? tiled[1].constant() : nullptr;
  if (multiples == nullptr || source.shape().rank() != multiples->size() ||
      y.shape().rank() != multiples->size()) {
    return {};
  }
  for (int64_t d = 0; d < multiples->size(); ++d) {
    const int64_t times = multiples->integer(d);
    if (times != 1 && (source.shape()[d] != 1 || times != y.shape()[d])) return {};
  }
  return source;
}

/// `Select` broadcasts, so its operands need not be spread out first.
void SelectByBroadcasting(RewriteContext& context) {
  const Match select = context.result().Of(kPrimSelect);
  if (!select) return;
  const Match condition = TiledSource(select[0], select[2]);
  const Match x = SpreadScalar(select[1], select[2]);
  if (!condition && !x) return;
  context.Replace(ops::Select((condition ? condition : select[0]).value(),
                              (x ? x : select[1]).value(), select[2].value()));
}

/// The same for a comparison with a tensor of zeros or blanks.
void CompareByBroadcasting(RewriteContext& context) {
  const Match result = context.result();
  if (!result.Of(kPrimEqual) && !result.Of(kPrimNotEqual)) return;
  if (const Match y = SpreadScalar(result[1], result[0])) {
    context.Replace(
        context.graph().Apply(context.node().primitive, {result[0].value(), y.value()}).output());
  }
}

/// Rows of a table that are gathered once for each distinct id, and then for each use.
void GatherWithoutUnique(RewriteContext& context) {
  const auto as_rows = [](const Match& rows) {
    return rows.Of(kPrimGather).With("axis", int64_t{0}).With("batch_dims", int64_t{0});
  };
  const Match result = context.result();
  if (!as_rows(result) && !result.Of(kPrimSparseSegmentSum) && !result.Of(kPrimSparseSegmentMean) &&
      !result.Of(kPrimSparseSegmentSqrtN)) {
    return;
  }
  const Match rows = as_rows(result[0].Used(1));
  const Match distinct = rows[1].Of(kPrimUnique);
  if (!distinct.Sibling(1).Is(result[1]) || distinct[0].shape().rank() != 1) return;
  std::vector<Argument> inputs = context.node().inputs;
  inputs[0] = rows[0].value();
  inputs[1] = distinct[0].value();
  context.Replace(
      context.graph().Apply(context.node().primitive, inputs, context.node().attrs).output());
}

/// A product can read an operand transposed.
void MultiplyWithoutTranspose(RewriteContext& context) {
  const Match product = context.result().Of(kPrimMatMul);
  for (const size_t side : {0, 1}) {
    const Match x = product[side].Of(kPrimTranspose)[0];
    if (!x || x.shape().rank() < 2) continue;
    std::vector<int64_t> swap(x.shape().rank());
    std::iota(swap.begin(), swap.end(), 0);
    std::swap(swap.back(), swap[swap.size() - 2]);
    if (!product[side].With("perm", swap)) continue;
    std::vector<Argument> inputs = context.node().inputs;
    Attrs attrs = context.node().attrs;
    inputs[side] = x.value();
    std::get<bool>(attrs[side == 0 ? "transpose_a" : "transpose_b"]) ^= true;
    return context.Replace(context.graph().Apply(kPrimMatMul, inputs, attrs).output());
  }
}

const RewriteRegistration kDetourRules[] = {
    RewriteRegistration({.name = "multiply without transpose", .apply = MultiplyWithoutTranspose}),
    RewriteRegistration({.name = "identity", .apply = DropIdentity}),
    RewriteRegistration({.name = "select by broadcasting", .apply = SelectByBroadcasting}),
    RewriteRegistration({.name = "compare by broadcasting", .apply = CompareByBroadcasting}),
    RewriteRegistration({.name = "gather without unique", .apply = GatherWithoutUnique}),
};

}  // namespace
}  // namespace sporadic
