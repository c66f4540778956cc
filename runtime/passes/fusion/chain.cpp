#include <sporadic/internal/elementwise.h>
#include <sporadic/internal/fused.h>
#include <sporadic/ops.h>

#include <algorithm>
#include <span>

#include "passes/fusion/rules.h"

// The rules whose patterns have a chain of elementwise steps.

namespace sporadic {
namespace {

/// A step, and which of its inputs continues the chain.
struct Link {
  Term result;
  size_t position;

  Term before() const { return result[position]; }
  /// Nothing for a function of one operand.
  Term operand() const { return result[1 - position]; }
};

bool IsStep(const Term& term) {
  const CNode* const node = term.node();
  if (node == nullptr) return false;
  const auto is_applied = [&](const ElementwiseOperator& op) {
    return *op.primitive == node->primitive;
  };
  if (std::ranges::none_of(kElementwiseOperators, is_applied)) return false;
  const DType dtype = term.value().abstract().dtype;
  return kChainDTypes.contains(dtype) && term[0].value().abstract().dtype == dtype;
}

std::optional<PrimitivePtr> FusedFormOf(const Term& product) {
  if (product.Of(kPrimMatMul)) return kPrimFusedMatMul;
  if (product.Of(kPrimCSRMM)) return kPrimFusedCSRMM;
  if (product.Of(kPrimSparseTensorDenseMatmul)) return kPrimFusedSparseTensorDenseMatmul;
  return std::nullopt;
}

/// Whether a step is seen to stretch this input, whose own steps a chain would then repeat.
bool IsStretched(const Shape& input, const Shape& result) {
  if (!result.has_rank()) return false;
  const auto is_kept = [](int64_t from, int64_t to) { return from != 1 || to == 1; };
  return !std::ranges::equal(input, result, is_kept);
}

/// The steps that lead to `last`, in order, as far back as nothing else reads their results.
std::vector<Link> TraceChain(Term last) {
  std::vector<Link> chain;
  while (chain.size() < kLongestChain && IsStep(last)) {
    const auto continues = [&](size_t position) {
      const Term input = last[position].Used(1);
      return input && input.node() != nullptr && !IsStretched(input.shape(), last.shape());
    };
    const auto is_fusible = [&](size_t position) {
      return continues(position) && (IsStep(last[position]) || FusedFormOf(last[position]));
    };
    const size_t position =
        is_fusible(0) || (continues(0) && !is_fusible(1)) || !continues(1) ? 0 : 1;
    chain.insert(chain.begin(), {last, position});
    if (!continues(position)) break;
    last = last[position];
  }
  return chain;
}

/// Whether an operand is known to be one number, or one row of `result`.
bool IsBias(const Term& operand, const Shape& result) {
  if (!operand) return true;
  const Shape& shape = operand.shape();
  if (!shape.is_known() || shape.rank() > result.rank()) return false;
  if (shape.rank() == 0) return true;
  const int64_t last = shape[shape.rank() - 1];
  return std::all_of(shape.begin(), shape.end() - 1, [](int64_t dim) { return dim == 1; }) &&
         (last == 1 || last == result[result.rank() - 1]);
}

/// Ends `fusion` with a chain.
Fusion Then(Fusion fusion, std::span<const Link> chain) {
  std::vector<std::string> steps;
  std::vector<int64_t> positions;
  Argument& operands = fusion.inputs.emplace_back();
  for (const Link& link : chain) {
    const CNode& node = *link.result.node();
    steps.push_back(node.primitive->name);
    positions.push_back(static_cast<int64_t>(link.position));
    if (link.operand()) operands.push_back(link.operand().value());
    if (node.primitive != kPrimLeakyReLU) continue;
    const double alpha = std::get<double>(node.attrs.at("alpha"));
    operands.emplace_back();
    fusion.numbers.push_back(node.outputs[0][0].dtype == DType::kFloat64
                                 ? Tensor::Scalar(alpha)
                                 : Tensor::Scalar(static_cast<float>(alpha)));
  }
  fusion.attrs["steps"] = std::move(steps);
  fusion.attrs["positions"] = std::move(positions);
  return fusion;
}

/// The sampled product that `scores` are made from, and the steps between them.
std::pair<Term, std::vector<Link>> TraceScores(const Term& scores) {
  if (!scores.Used(1) || !kChainDTypes.contains(scores.value().abstract().dtype)) return {};
  std::vector<Link> chain = TraceChain(scores);
  const auto is_by_number = [](const Link& link) { return IsBias(link.operand(), {1}); };
  if (!std::ranges::all_of(chain, is_by_number)) return {};
  const Term samples = chain.empty() ? scores : chain.front().before().Used(1);
  return {samples, std::move(chain)};
}

std::optional<Fusion> FuseCooAttention(const Term& result) {
  const Term product =
      result.Of(kPrimSparseTensorDenseMatmul).With("adjoint_st", false).With("adjoint_dt", false);
  const Term indices = product[0];
  const Term shape = product[2];
  const Term softmax = product[1].Of(kPrimSparseSoftmax).Used(1);
  const auto [samples, chain] = TraceScores(softmax[1]);
  if (!samples.Of(kPrimSparseSDDMM)[0].Is(indices) || !softmax[0].Is(indices) ||
      !softmax[2].Is(shape)) {
    return std::nullopt;
  }
  return Then(
      {kPrimFusedSparseAttention,
       {indices.value(), shape.value(), samples[1].value(), samples[2].value(), product[3].value()},
       {}},
      chain);
}

std::optional<Fusion> FuseCsrAttention(const Term& result) {
  const Term product = result.Of(kPrimCSRMM);
  // The product reads four of its parts: all but the batch pointers.
  const Term softmax = product[2].Of(kPrimSparseMatrixSoftmax, 4).Used(4);
  const auto [samples, chain] = TraceScores(softmax[4]);
  const Term shape = softmax[0];
  const Term indptr = softmax[2];
  const Term indices = softmax[3];
  if (!product[0].Is(softmax.Sibling(2)) || !product[1].Is(softmax.Sibling(3)) ||
      !product[3].Is(softmax.Sibling(0)) || !samples.Of(kPrimSDDMM)[0].Is(indptr) ||
      !samples[1].Is(indices)) {
    return std::nullopt;
  }
  return Then({kPrimFusedCSRAttention,
               {indptr.value(), indices.value(), shape.value(), softmax[1].value(),
                samples[2].value(), samples[3].value(), product[4].value()},
               {}},
              chain);
}

}  // namespace

std::optional<Fusion> FuseAttention(const Term& result) {
  return result.Of(kPrimCSRMM) ? FuseCsrAttention(result) : FuseCooAttention(result);
}

std::optional<Fusion> FuseChain(const Term& result) {
  const std::vector<Link> whole = TraceChain(result);
  if (whole.empty()) return std::nullopt;
  std::span<const Link> chain = whole;
  const Term start = chain.front().before();
  if (const auto fused = FusedFormOf(start.Used(1)); fused && !FuseAttention(start)) {
    const auto has_bias = [&](const Link& link) { return IsBias(link.operand(), start.shape()); };
    const auto rest = std::ranges::find_if_not(chain, has_bias);
    if (rest == chain.end())
      return Then({*fused, start.node()->inputs, start.node()->attrs}, chain);
    chain = {rest, chain.end()};  // The steps before those join the product in their turn.
  }
  if (chain.size() < 2) return std::nullopt;
  return Then({kPrimFusedElementwise, {chain.front().before().value()}, {}}, chain);
}

}  // namespace sporadic
