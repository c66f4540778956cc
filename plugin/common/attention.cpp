#include <sporadic/internal/attention.h>

#include <sporadic/internal/chains.h>
#include <sporadic/ops.h>

#include <algorithm>

namespace sporadic {
namespace {

void InferAttention(InferContext& context) {
  const size_t first = context.primitive().inputs.size() - 4;
  const Operand& a = context.input(first);
  const Operand& dense = context.input(first + 2);
  const auto expect_equal = [](int64_t x, int64_t y) {
    return MergeDims(x, "a dim", y, "its like");
  };
  expect_equal(context.input(0).dim(0), 2);
  Shape pattern = context.input(0).AsShape();
  if (!pattern.has_rank()) pattern = Shape::Unknown(2);
  if (first == 2) {
    expect_equal(context.input(1).dim(1), 2);
  } else {
    const int64_t pointers = context.input(2).dim(0);
    pattern[0] = expect_equal(pattern[0], a.dim(0));
    if (pattern[0] != kUnknown) expect_equal(pointers, std::min(pattern[0], INT64_MAX - 1) + 1);
    expect_equal(context.input(1).dim(0), 2);
  }
  expect_equal(a.dim(1), context.input(first + 1).dim(1));
  expect_equal(dense.dim(0), pattern[1]);
  context.AddOutput(0, Shape{pattern[0], dense.dim(1)});
}

template <Layout kLayout>
const Primitive& FusedAttention() {
  static const Primitive definition = [] {
    constexpr TypeRule kIndex{dtypes::kIndex};
    std::vector<InputDef> inputs{
        {.name = "dense_shape", .type = kIndex, .rank = Rank(1), .shape_like = true}};
    if (kLayout == Layout::kCoo) {
      inputs.push_back({"indices", kIndex, Rank(2)});
    } else {
      for (const char* name : {"batch_pointers", "indptr", "indices"})
        inputs.push_back({name, kIndex, Rank(1)});
    }
    for (const char* name : {"a", "b", "dense"}) inputs.push_back({name, kChainData, Rank(2)});
    return WithChain({.name = kLayout == Layout::kCoo ? "SparseAttention" : "CSRAttention",
                      .summary = "Attention along the entries of a sparse matrix.",
                      .inputs = inputs,
                      .outputs = {{"output", kChainData}},
                      .infer = InferAttention});
  }();
  return definition;
}

/// The sampled product that `scores` are made from, and the steps between them.
std::pair<Match, std::vector<Link>> TraceScores(const Match& scores) {
  if (!scores.Used(1) || !kChainData.allowed.contains(scores.dtype())) return {};
  std::vector<Link> chain = TraceChain(scores);
  const auto is_by_number = [](const Link& link) { return IsBias(link.operand(), {1}); };
  if (!std::ranges::all_of(chain, is_by_number)) return {};
  const Match samples = chain.empty() ? scores : chain.front().before().Used(1);
  return {samples, std::move(chain)};
}

void FuseCooAttention(RewriteContext& context) {
  const Match result = context.result();
  const Match product =
      result.Of(kPrimSparseTensorDenseMatmul).With("adjoint_st", false).With("adjoint_dt", false);
  const Match indices = product[0];
  const Match shape = product[2];
  const Match softmax = product[1].Of(kPrimSparseSoftmax).Used(1);
  const auto [samples, chain] = TraceScores(softmax[1]);
  if (!samples.Of(kPrimSparseSDDMM)[0].Is(indices) || !softmax[0].Is(indices) ||
      !softmax[2].Is(shape)) {
    return;
  }
  context.Replace(AddWithChain(
      kPrimFusedSparseAttention,
      {shape.value(), indices.value(), samples[1].value(), samples[2].value(), product[3].value()},
      {}, chain));
}

void FuseCsrAttention(RewriteContext& context) {
  const Match result = context.result();
  const Match product = result.Of(kPrimCSRMM);
  // The product reads four of its parts: all but the batch pointers.
  const Match softmax = product[2].Of(kPrimSparseMatrixSoftmax, 4).Used(4);
  const auto [samples, chain] = TraceScores(softmax[4]);
  const Match shape = softmax[0];
  const Match indptr = softmax[2];
  const Match indices = softmax[3];
  if (!product[0].Is(softmax.Sibling(2)) || !product[1].Is(softmax.Sibling(3)) ||
      !product[3].Is(softmax.Sibling(0)) || !samples.Of(kPrimSDDMM)[0].Is(indptr) ||
      !samples[1].Is(indices)) {
    return;
  }
  context.Replace(AddWithChain(kPrimFusedCSRAttention,
                               {shape.value(), softmax[1].value(), indptr.value(), indices.value(),
                                samples[2].value(), samples[3].value(), product[4].value()},
                               {}, chain));
}

}  // namespace

constinit const PrimitivePtr kPrimFusedSparseAttention(FusedAttention<Layout::kCoo>);
constinit const PrimitivePtr kPrimFusedCSRAttention(FusedAttention<Layout::kCsr>);

void FuseAttention(RewriteContext& context) {
  FuseCooAttention(context);
  FuseCsrAttention(context);
}

}  // namespace sporadic
