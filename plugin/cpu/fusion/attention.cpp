#include <sporadic/ops.h>

#include <sporadic/internal/links.h>
#include "algorithms/row_gather.h"
#include "kernels.h"
#include "simd/dots.h"
#include "simd/softmax.h"

// A sampled product, a chain with numbers, a softmax and a sparse product, all on one pattern.
//
// The kernel makes two passes, each of which gathers from one table: the first takes a few rows at
// a time from their products to their softmax, and the second sums.

namespace sporadic::cpu {
namespace {

/// The inputs are the pattern's parts, the dense shape first, and then a, b, dense and the
/// operands.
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
    const int64_t pointers = context.input(1).dim(0);
    pattern[0] = expect_equal(pattern[0], a.dim(0));
    if (pattern[0] != kUnknown) expect_equal(pointers, std::min(pattern[0], INT64_MAX - 1) + 1);
    expect_equal(context.input(3).dim(0), 2);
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
      for (const char* name : {"indptr", "indices", "batch_pointers"})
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
constexpr PrimitivePtr kPrimFusedSparseAttention(FusedAttention<Layout::kCoo>);
constexpr PrimitivePtr kPrimFusedCSRAttention(FusedAttention<Layout::kCsr>);

class Attention : public KernelMod {
 public:
  void Init(const InitContext& context) override { chain_ = Chain(context.node()); }

 protected:
  /// `a`, `b` and `dense` are the inputs from `first` on. The pattern has been checked.
  void Attend(KernelContext& context, size_t first, Pointers rows, const Indices& columns) const {
    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    const Tensor& a = context.input(first);
    const Tensor& b = context.input(first + 1);
    Tensor scores = ScratchTensor(context, a.dtype(), {columns.size()});
    char* const out = MutableData<char>(scores);
    const ChainRun steps(chain_, context, scores);
    const DotsFunction dots = ChooseDots(a.dtype());
    const SoftmaxFunction softmax = ChooseSoftmax(a.dtype());

    const auto score_rows = [&](int64_t row, Pointers some) {
      std::array<int64_t, 2 * kTileSize> pairs;
      for (int64_t begin = some.front(); begin < some.back(); begin += kTileSize) {
        const int64_t count = std::min(kTileSize, some.back() - begin);
        for (int64_t i = 0; i < count; ++i) {
          while (rows[row + 1] <= begin + i) ++row;
          pairs[2 * i] = row;
          pairs[2 * i + 1] = columns[begin + i];
        }
        dots({a.data(), b.data(), a.dim(1), pairs.data(), out + begin * SizeOf(a.dtype())}, 0,
             count);
        steps.Apply(begin, count);
      }
      softmax(some, out, out, SoftmaxForm::kPlain);
    };
    ForEachRowRange(context, rows, score_rows, 8 + a.dim(1) / 8);
    GatherRows(
        context,
        {.pointers = rows, .sources = columns, .source_bound = kMatrixColumns, .weights = out},
        context.input(first + 2), result);
  }

 private:
  Chain chain_;
};

class CooAttention final : public Attention {
 public:
  void Launch(KernelContext& context) const override {
    const auto [dense_shape, indices, a, b] = context.inputs<4>();
    const Shape dims = DimsIn(dense_shape);
    const Coordinates x = CheckedCoordinates(
        context, "indices", indices, {std::min(dims[0], a.dim(0)), std::min(dims[1], b.dim(0))});
    if (context.output_shape(0).size() == 0) return Attend(context, 2, {}, {"", indices});
    const Groups rows = GroupByKey(context, Column(context, x, 0), dims[0]);
    Attend(context, 2, rows.pointers, {"the columns", Column(context, x, 1, rows.order)});
  }
};

class CsrAttention final : public Attention {
 public:
  void Launch(KernelContext& context) const override {
    const Indices columns = IndexInput(context, 2);
    const Pointers rows = CheckedPointers(context, IndexInput(context, 1), columns.size());
    CheckedPointers(context, IndexInput(context, 3), columns.size());
    const Bound of_b{context.input(5).dim(0), "the rows of b"};
    const Bound of_matrix{context.input(6).dim(0), kMatrixColumns};
    CheckInRange(context, columns, of_b.limit < of_matrix.limit ? of_b : of_matrix);
    Attend(context, 4, rows, columns);
  }
};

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
                               {shape.value(), indptr.value(), indices.value(), softmax[1].value(),
                                samples[2].value(), samples[3].value(), product[4].value()},
                               {}, chain));
}

const RewriteRegistration kCooAttentionRule({"COO attention", Stage::kFuse, kCpu,
                                             FuseCooAttention});
const RewriteRegistration kCsrAttentionRule({"CSR attention", Stage::kFuse, kCpu,
                                             FuseCsrAttention});
const KernelRegistration kAttentionKernels[] = {
    {kPrimFusedSparseAttention, kCpu, MakeKernel<CooAttention>()},
    {kPrimFusedCSRAttention, kCpu, MakeKernel<CsrAttention>()},
};

}  // namespace
}  // namespace sporadic::cpu
