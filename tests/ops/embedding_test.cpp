#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

using ops::Combiner;

constexpr std::array kCombiners{Combiner::kSum, Combiner::kMean, Combiner::kSqrtN};

/// The values of `weights` go with `ids`, and all but their last coordinate name a bag.
Dense Pooled(const Dense& params, const Sparse& weights, const Ints& ids, Combiner combiner) {
  const Ints bags = Subrange(weights.shape, 0, weights.rank() - 1);
  const int64_t width = Product(Subrange(params.shape, 1));
  Dense pooled = Dense::Filled(Join(bags, Subrange(params.shape, 1)));
  std::vector<double> totals(Product(bags));
  for (int64_t k = 0; k < weights.size(); ++k) {
    const int64_t bag = OffsetOf(weights.entries[k].at, Join(bags, {1}));
    const double weight = weights.entries[k].value.real();
    totals[bag] += combiner == Combiner::kMean ? weight : weight * weight;
    for (int64_t j = 0; j < width; ++j)
      pooled.values[bag * width + j] += weight * params.values[ids[k] * width + j];
  }
  for (int64_t i = 0; combiner != Combiner::kSum && i < std::ssize(pooled.values); ++i) {
    const double total = totals[i / width];
    const double divisor = combiner == Combiner::kMean ? total : std::sqrt(total);
    pooled.values[i] = divisor == 0 ? 0 : pooled.values[i] / divisor;
  }
  return pooled;
}

class Embeddings : public OperatorTest {
 protected:
  /// Widths on both sides of each vector size.
  int64_t RandomWidth() {
    return is_large() ? Ints{1, 5}[Below(2)] : Ints{0, 1, 2, 7, 16, 20, 64, 131}[Below(8)];
  }

  /// Both operators on the same bags, which are given by `lengths`.
  void ExpectBags(const Tensor& params, const Ints& ids, const Ints& lengths, const Tensor& weights,
                  Combiner combiner, const Tensor& expected) {
    Sparse x{{std::ssize(lengths), std::ssize(ids)}};
    for (int64_t row = 0; row < x.shape[0]; ++row) {
      for (int64_t j = 0; j < lengths[row]; ++j) x.entries.push_back({{row, j}, 0});
    }
    CooValue coo = Feed(AsCoo(x));
    coo.values = FeedIndices(ids);
    const ops::Pooling pooling{combiner, Feed(weights)};
    EXPECT_TRUE(Gives({ops::EmbeddingBag(Feed(params), coo.values, Feed(AsCsr(x).indptr), pooling),
                       ops::SparseEmbeddingBag(Feed(params), coo, pooling)},
                      {expected, expected}));
  }
};

TEST_F(Embeddings, BagsMatchTheReference) {
  ForEachSparse({dtypes::kFloat, Use::kSums, Vast::kLast, {.min = 2}}, [&](const Sparse& drawn) {
    const bool is_ragged = drawn.rank() == 2 && Below(2) == 0;
    Sparse weights = is_ragged ? InRowOrder(drawn) : drawn;
    const int64_t rows = 1 + Below(weights.size() / 10 + 3);
    const Dense params =
        RandomDense(Join({rows, RandomWidth()}, Ints(Below(2), is_large() ? 1 : 2)));
    const Ints ids = RandomIndices(random(), weights.size(), rows);
    const Value table = Feed(params);
    CooValue coo = Feed(AsCoo(weights));
    const Value given = std::exchange(coo.values, FeedIndices(ids));
    for (const Value fed_weights : {given, Value()}) {
      for (const Combiner combiner : kCombiners) {
        if (is_large() && (combiner == Combiner::kSqrtN) == fed_weights.defined()) continue;
        const ops::Pooling pooling{combiner, fed_weights};
        Expect(is_ragged
                   ? ops::EmbeddingBag(table, coo.values, Feed(AsCsr(weights, 1).indptr), pooling)
                   : ops::SparseEmbeddingBag(table, coo, pooling),
               Pooled(params, weights, ids, combiner));
      }
      for (Entry& entry : weights.entries) entry.value = 1;
    }
    EXPECT_TRUE(GivesAll(/*is_rounded=*/true));
  });
}

TEST_F(Embeddings, ExamplesWithoutIdsAtTheEndGiveRowsOfZeros) {
  const Tensor params = Tensor::Of<float>({1, 2, 3, 4}, {2, 2});
  for (const Combiner combiner : kCombiners)
    ExpectBags(params, {1}, {1, 0, 0}, {}, combiner, Tensor::Of<float>({3, 4, 0, 0, 0, 0}, {3, 2}));
}

TEST_F(Embeddings, WeightsThatSumToZeroGiveZeros) {
  const Tensor params = Tensor::Of<float>({2, 4, INFINITY});
  ExpectBags(params, {0, 1, 2, 0, 1}, {2, 2, 1}, Tensor::Of<float>({2, -2, 1, -1, 2}),
             Combiner::kMean, Tensor::Of<float>({0, 0, 4}));
  ExpectBags(params, {0, 2, 1}, {2, 1}, Tensor::Of<float>({0, 0, 2}), Combiner::kSqrtN,
             Tensor::Of<float>({0, 4}));
}

TEST_F(Embeddings, SixteenBitMeansOfZerosAndOnesAreAHalf) {
  Ints ids(1024);
  for (size_t k = 1; k < ids.size(); k += 2) ids[k] = 1;
  for (const DType dtype : Members(dtypes::kHalf)) {
    for (const Tensor& weights : {Tensor(), AsTensor(Dense::Filled({1024}, 1), dtype)})
      ExpectBags(Make({0, 1}, dtype, {2}), ids, {1024}, weights, Combiner::kMean,
                 Make({0.5}, dtype, {1}));
  }
}

TEST_F(Embeddings, SampledProductsTakeEveryWidthOnEveryInstructionSet) {
  ForEachInstructionSet([&] {
    for (const DType dtype : Members(dtypes::kFloat)) {
      const CooValue pattern = Feed(AsCoo({{1, 2}, {{{0, 1}, 0}}}));
      for (int64_t width = 0; width < 140; width += 1 + width / 20) {
        const Dense a = RandomBetween({1, width}, -3, 3);
        const Dense b = RandomBetween({2, width}, -3, 3);
        const Exact dot =
            std::inner_product(a.values.begin(), a.values.end(), b.values.begin() + width, Exact());
        Expect(ops::SparseSDDMM(pattern, Feed(AsTensor(a, dtype)), Feed(AsTensor(b, dtype))).values,
               Make({dot}, dtype, {1}));
      }
      EXPECT_TRUE(GivesAll(/*is_rounded=*/true));
    }
  });
}

TEST_F(Embeddings, InferAllThatIsKnown) {
  const Value params = Input(DType::kFloat32, {kUnknown, 8, kUnknown});
  const Value any = Input(DType::kInt32);
  const Value matrix = Input(DType::kFloat32);
  EXPECT_EQ(Inferred({ops::EmbeddingBag(params, any, Input(DType::kInt64, {4})),
                      ops::EmbeddingBag(params, any, any),
                      ops::SparseEmbeddingBag(params, CooInput({2, kUnknown, 9}, DType::kInt64))}),
            "[3, 8, ?] [?, 8, ?] [2, ?, 8, ?]");
  const Sparse pattern{{2, 3}, {{{0, 1}, 0}}};
  EXPECT_EQ(Inferred({ops::SDDMM(graph().Constant("", AsCsr(pattern)), matrix,
                                 Input(DType::kFloat32, Shape::Unknown(2)))
                          .values,
                      ops::SparseSDDMM(CooInput({2, 3}), params, matrix).values,
                      ops::SparseSDDMM(CooInput({2, 3}), matrix, matrix).values}),
            "[1] [?, 8] [...]");
}

}  // namespace
}  // namespace sporadic::test
