#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

constexpr DTypeSet kAddTypes = dtypes::kSigned | kFieldTypes;

/// What two canonical operands hold at each position of either.
struct Pair {
  std::optional<Exact> a;
  std::optional<Exact> b;
};

std::map<Ints, Pair> Union(const Sparse& a, const Sparse& b) {
  std::map<Ints, Pair> both;
  for (const auto& [at, value] : a.entries) both.try_emplace(both.end(), at)->second.a = value;
  for (const auto& [at, value] : b.entries) both[at].b = value;
  return both;
}

class CooArithmetic : public OperatorTest {
 protected:
  /// Of shape [] or [1].
  Value FeedScale(Exact scale, DType scale_dtype) {
    return Feed(Make({scale}, scale_dtype, Below(2) == 0 ? Shape() : Shape{1}));
  }

  /// With its indices as [2, entries].
  CooTensor AsTransposedCoo(const Sparse& x, DType index_dtype) const {
    Ints indices;
    for (const int axis : {0, 1}) {
      for (const Entry& entry : x.entries) indices.push_back(entry.at[axis]);
    }
    return {MakeIndices(indices, index_dtype).Reshape({2, x.size()}), AsVector(x.values()),
            MakeIndices(x.shape, index_dtype)};
  }

  int64_t RandomWidth() {
    return is_large() ? 1 + 2 * Below(2) : Ints{0, 1, 1, 2, 5, 33}[Below(6)];
  }
};

TEST_F(CooArithmetic, MinimumAndMaximumCountAMissingEntryAsZero) {
  ForEachSparse({dtypes::kReal, Use::kComputes, Vast::kAny}, [&](const Sparse& x) {
    const Sparse a = Distinct(x);
    const Sparse b = Distinct(RandomLike(x));
    Sparse least{x.shape};
    Sparse most{x.shape};
    for (const auto& [at, pair] : Union(a, b)) {
      const auto [low, high] = std::minmax({pair.a.value_or(0).real(), pair.b.value_or(0).real()});
      least.entries.push_back({at, low});
      most.entries.push_back({at, high});
    }
    const CooValue x1 = Feed(AsCoo(a));
    const CooValue x2 = Feed(AsCoo(b));
    EXPECT_TRUE(Gives({ops::SparseSparseMinimum(x1, x2), ops::SparseSparseMaximum(x2, x1)},
                      {AsCoo(least), AsCoo(most)}));
  });
}

TEST_F(CooArithmetic, AddDropsOnlyTheSmallSumsOfTwoEntries) {
  ForEachSparse({kAddTypes, Use::kComputes, Vast::kAny}, [&](const Sparse& x) {
    const Sparse a = Distinct(x);
    const Sparse b = Distinct(RandomLike(x));
    const int64_t step = dtypes::kInteger.contains(dtype()) ? 25 : 1;
    const auto thresh = static_cast<double>((is_large() ? 2 : Below(7) - 1) * step);
    Sparse sum{x.shape};
    for (const auto& [at, pair] : Union(a, b)) {
      Exact value = pair.a.value_or(0) + pair.b.value_or(0);
      if (dtype() == DType::kInt8) value = static_cast<int8_t>(static_cast<int>(value.real()));
      if (!pair.a || !pair.b || std::abs(value) >= thresh) sum.entries.push_back({at, value});
    }
    const DType real = dtype() == DType::kComplex64    ? DType::kFloat32
                       : dtype() == DType::kComplex128 ? DType::kFloat64
                                                       : dtype();
    EXPECT_TRUE(
        Gives(ops::SparseAdd(Feed(AsCoo(a)), Feed(AsCoo(b)), Feed(Make({thresh}, real, {}))),
              AsCoo(sum)));
  });
}

TEST_F(CooArithmetic, AddGradLooksUpEachOperandInTheSum) {
  ForEachSparse({kAddTypes, Use::kCopies, Vast::kAny}, [&](const Sparse& x) {
    const Sparse a = Distinct(x);
    const Sparse b = Distinct(RandomLike(a));
    const Sparse sum = Distinct(RandomLike(a));  // With rows that neither operand has.
    const auto gradient_for = [&](const Sparse& operand) {
      std::vector<Exact> gradient;
      for (const Entry& entry : operand.entries) {
        const auto found = std::ranges::lower_bound(sum.entries, entry.at, {}, &Entry::at);
        gradient.push_back(found != sum.entries.end() && found->at == entry.at ? found->value : 0);
      }
      return AsVector(gradient);
    };
    const CooTensor given = AsCoo(sum);
    const auto y = ops::SparseAddGrad(Feed(given.values), Feed(AsCoo(a).indices),
                                      Feed(AsCoo(b).indices), Feed(given.indices));
    EXPECT_TRUE(Gives({y.x1, y.x2}, {gradient_for(a), gradient_for(b)}));
  });
}

TEST_F(CooArithmetic, CwiseOperatorsBroadcastTheDenseOperand) {
  ForEachSparse({dtypes::kNumeric, Use::kComputes, Vast::kAny}, [&](const Sparse& x) {
    const Dense dense = RandomBroadcast(x.shape);
    const Dense divisor = RandomBroadcast(x.shape, true);
    Sparse sum = x;
    Sparse product = x;
    Sparse quotient = x;
    for (auto& [at, value] : sum.entries) value += dense[at];
    for (auto& [at, value] : product.entries) value *= dense[at];
    for (auto& [at, value] : quotient.entries) value = Quotient(value, divisor[at]);

    const CooValue x1 = Feed(AsCoo(x));
    const Value x2 = Feed(AsTensor(dense));
    EXPECT_TRUE(Gives({ops::SparseDenseCwiseAdd(x1, x2), ops::SparseDenseCwiseMul(x1, x2)},
                      {AsCoo(sum), AsCoo(product)}));
    const CooValue y = ops::SparseDenseCwiseDiv(Feed(AsCoo(x)), Feed(AsTensor(divisor)));
    EXPECT_TRUE(dtypes::kComplex.contains(dtype()) ? GivesAbout(y, AsCoo(quotient))
                                                   : Gives(y, AsCoo(quotient)));
  });
}

TEST_F(CooArithmetic, CwiseDivWrapsAndRefusesOnlyTheZerosThatItReads) {
  const auto divide = [&](const Tensor& values, const Tensor& divisors) {
    const CooTensor x{Tensor::Of<int64_t>({0, 2}, {2, 1}), values, Tensor::Of<int64_t>({3})};
    return ops::SparseDenseCwiseDiv(Feed(x), Feed(divisors)).values;
  };
  EXPECT_TRUE(Gives(divide(Tensor::Of<int32_t>({INT32_MIN, -7}), Tensor::Of<int32_t>({-1, 0, 2})),
                    Tensor::Of<int32_t>({INT32_MIN, -3})));
  EXPECT_TRUE(Gives(divide(Tensor::Of(Ints{INT64_MIN, INT64_MAX}), Tensor::Of(Ints{-1, 0, 1})),
                    Tensor::Of(Ints{INT64_MIN, INT64_MAX})));
  for (const DType dtype : Members(dtypes::kNumeric)) {
    EXPECT_THAT(
        RefusalOf([&] { return divide(Make({0, 0}, dtype, {2}), Make({1, 1, -0.0}, dtype, {3})); }),
        HasSubstr("(SparseDenseCwiseDiv)"));
  }
}

TEST_F(CooArithmetic, DenseAddSumsDuplicates) {
  ForEachSparse({dtypes::kNumeric, Use::kSums}, [&](const Sparse& x) {
    const Dense dense = RandomDense(x.shape);
    Dense sum = dense;
    for (const auto& [at, value] : x.entries) sum[at] += value;
    EXPECT_TRUE(Gives(ops::SparseTensorDenseAdd(Feed(AsCoo(x, index())), Feed(AsTensor(dense))),
                      AsTensor(sum)));
  });
}

TEST_F(CooArithmetic, SspaddmmListsRowsInOrderOfFirstAppearance) {
  const auto check = [&](const Sparse& x2, DType x1_index, DType x2_index) {
    const Dense dense = RandomDense({x2.shape[1], RandomWidth()});
    const int64_t width = dense.shape[1];
    const Sparse x1 = RandomSparse({x2.shape[0], width}, Below(x2.size() + 3));
    const auto alpha = static_cast<double>(is_large() ? 3 : Below(4));
    const auto beta = static_cast<double>(Below(4));

    Sparse y = x1;
    for (Entry& entry : y.entries) entry.value *= beta;
    std::map<int64_t, int64_t> row_starts;
    for (const auto& [at, value] : x2.entries) {
      const auto [start, is_new] = row_starts.try_emplace(at[0], y.size());
      for (int64_t j = 0; j < width; ++j) {
        if (is_new) y.entries.push_back({{at[0], j}, 0});
        y.entries[start->second + j].value += alpha * value * dense[{at[1], j}];
      }
    }

    const auto feed = [&](const Sparse& x, DType index_dtype) {
      const CooValue parts = Feed(AsTransposedCoo(x, index_dtype));
      return ops::TransposedCooValue{parts.indices, parts.values, parts.dense_shape};
    };
    const std::vector<DType> scales = Members(dtypes::kInteger | dtype());
    const auto got = ops::Sspaddmm(feed(x1, x1_index), feed(x2, x2_index), Feed(AsTensor(dense)),
                                   FeedScale(alpha, scales[Below(std::ssize(scales))]),
                                   FeedScale(beta, scales[Below(std::ssize(scales))]));
    EXPECT_TRUE(
        Gives({got.indices, got.values, got.dense_shape}, AsTransposedCoo(y, DType::kInt64)));
  };
  ForEachSparse({dtypes::kReal - DType::kBFloat16, Use::kSums, Vast::kNone, Rank(2)},
                [&](const Sparse& x2) { check(x2, index(0), index(1)); });
  check(RandomSparse({kVast, 5}, 101), DType::kInt64, DType::kInt64);
}

TEST_F(CooArithmetic, InfersAllThatIsKnown) {
  const auto dense = [&](const Shape& shape) { return Input(DType::kFloat32, shape); };
  const CooValue x{Input(DType::kInt64, {5, 2}), dense(Shape::Unknown()), Constant({4, 6})};
  const CooValue tall = CooInput({kUnknown, 6});
  const CooValue wide = CooInput({4, kUnknown});
  const Value one = dense({});
  EXPECT_EQ(Inferred(ops::SparseSparseMinimum(x, tall)), "[?, 2] [?] [2]");
  EXPECT_EQ(Inferred(ops::SparseAdd(x, x, one)), "[?, 2] [?] [2]");
  EXPECT_EQ(Inferred(ops::SparseToDense(ops::SparseAdd(tall, wide, one))), "[4, 6]");
  const auto gradients = ops::SparseAddGrad(tall.values, x.indices, wide.indices, tall.indices);
  EXPECT_EQ(Inferred({gradients.x1, gradients.x2}), "[5] [?]");

  EXPECT_EQ(Inferred(ops::SparseDenseCwiseMul(x, dense({kUnknown})).values), "[5]");
  EXPECT_EQ(Inferred(ops::SparseSoftmax(x).values), "[5]");
  EXPECT_EQ(Inferred(ops::SparseTensorDenseAdd(tall, dense({4, kUnknown}))), "[4, 6]");
  EXPECT_EQ(Inferred(ops::SparseTensorDenseMatmul(wide, dense({6, 3}))), "[4, 3]");
  EXPECT_EQ(Inferred(ops::SparseTensorDenseMatmul(tall, dense({6, 3}))), "[?, 3]");
  EXPECT_EQ(Inferred(ops::SparseTensorDenseMatmul(tall, dense({3, 4}), {true, true})), "[6, 3]");
  EXPECT_EQ(Inferred(ops::SparseAddmm(tall, dense({6, 3}), dense({4, kUnknown}), one, one)),
            "[4, 3]");
  const ops::TransposedCooValue any{Input(DType::kInt32), x.values, Input(DType::kInt32)};
  const auto sum = ops::Sspaddmm(any, any, dense({6, 3}), one, one);
  EXPECT_EQ(Inferred({sum.indices, sum.values, sum.dense_shape}), "[2, ?] [?] [2]");

  EXPECT_THAT(Refusal([&] { ops::SparseSparseMaximum(tall, CooInput({4, 7})); }),
              HasSubstr("x2_shape"));
  EXPECT_THAT(Refusal([&] { ops::SparseDenseCwiseAdd(tall, dense({5})); }), HasSubstr("broadcast"));
  EXPECT_THAT(Refusal([&] { ops::SparseTensorDenseMatmul(tall, dense({5, 3})); }),
              HasSubstr("must equal"));
}

}  // namespace
}  // namespace sporadic::test
