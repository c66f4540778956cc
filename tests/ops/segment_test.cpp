#include <algorithm>
#include <cmath>

#include "ops/helpers.h"

namespace sporadic::test {
namespace {

struct Reduction {
  PrimitivePtr plain;
  PrimitivePtr sized;
  PrimitivePtr grad;
};

const Reduction kSum{kPrimSparseSegmentSum, kPrimSparseSegmentSumWithNumSegments,
                     kPrimSparseSegmentSumGrad};
const Reduction kMean{kPrimSparseSegmentMean, kPrimSparseSegmentMeanWithNumSegments,
                      kPrimSparseSegmentMeanGrad};
const Reduction kSqrtN{kPrimSparseSegmentSqrtN, kPrimSparseSegmentSqrtNWithNumSegments,
                       kPrimSparseSegmentSqrtNGrad};

TEST(Segments, HaveTheSameBitsAtEveryThreadCount) {
  std::mt19937 random(1);
  const std::vector<int64_t> ids = SkewedRows(random, 20'000, 100'000);
  std::vector<int64_t> indices = RandomIndices(random, std::ssize(ids), 20'000);
  std::fill_n(indices.begin(), 50'000, 17);  // A long row for the gradient too.
  const std::vector inputs{RandomFloats(random, {20'000, 2, 9}), Tensor::Of(indices),
                           Tensor::Of(ids), Tensor::Scalar(20'000)};
  for (const PrimitivePtr primitive : {kSum.sized, kMean.sized, kSum.grad, kSqrtN.grad}) {
    EXPECT_EQ(RunOpAtEveryThreadCount(primitive, inputs).shape(), (Shape{20'000, 2, 9}));
  }
}

TEST(Segments, ARequestGetsTheSameBitsAloneAndInABatch) {
  if (TestedDevice() != "cpu") GTEST_SKIP() << "a GPU orders its sums by the whole batch";
  std::mt19937 random(2);
  for (const int64_t width : {1, 40}) {
    for (const int64_t length : {23, 40'000}) {
      const Tensor x = RandomFloats(random, {100, width});
      std::vector<int64_t> indices = RandomIndices(random, length, 100);
      std::vector<int64_t> ids(length, 1);
      const Tensor alone = RunOp(kMean.plain, {x, Tensor::Of(indices), Tensor::Of(ids)});
      indices.insert(indices.begin(), 777, 5);
      indices.insert(indices.end(), 99, 5);
      ids.insert(ids.begin(), 777, 0);
      ids.insert(ids.end(), 99, 2);
      const Tensor batch = RunOp(kMean.plain, {x, Tensor::Of(indices), Tensor::Of(ids)});
      EXPECT_TRUE(std::ranges::equal(alone.values<float>().subspan(width),
                                     batch.values<float>().subspan(width, width)));
    }
  }
}

TEST(Segments, RefuseExactlyTheCorruptedInputs) {
  constexpr int64_t kLargestTried = 9;  // Larger sizes are refused for want of memory.
  const std::vector inputs{Tensor::Zeros(DType::kFloat32, {4, 1 << 10}),
                           Tensor::Of<int64_t>({3, 0, 1, 1}), Tensor::Of<int64_t>({0, 0, 2, 3}),
                           Tensor::Scalar<int64_t>(4)};
  const auto has_size = [](const Tensor& size) { return IsWithin(size, kLargestTried + 1); };
  ExpectCorruptionIsCaught(
      kMean.plain, {inputs[0], inputs[1], inputs[2]}, {1, 2}, [&](const auto& given) {
        return IsWithin(given[1], 4) && IsSorted(given[2]) && has_size(given[2]);
      });
  ExpectCorruptionIsCaught(kMean.sized, inputs, {1, 2, 3}, [&](const auto& given) {
    return IsWithin(given[1], 4) && IsSorted(given[2]) && IsWithin(given[2], given[3].integer(0)) &&
           has_size(given[3]);
  });
  ExpectCorruptionIsCaught(kMean.grad, inputs, {1, 2, 3}, [&](const auto& given) {
    return IsWithin(given[1], given[3].integer(0)) && IsWithin(given[2], 4) && has_size(given[3]);
  });
}

TEST(Segments, NameThePlaceAndTheCause) {
  const Tensor x = Tensor::Zeros(DType::kFloat32, {1000, 2});
  const auto refusal = [&](const std::vector<int32_t>& indices, const std::vector<int32_t>& ids) {
    return Refusal([&] { RunOp(kMean.plain, {x, Tensor::Of(indices), Tensor::Of(ids)}); });
  };
  EXPECT_EQ(
      refusal({0, 1000}, {0, 0}),
      R"(node "n" (SparseSegmentMean): indices[1] = 1000 is outside [0, 1000), the rows of x)");
  EXPECT_THAT(refusal({0, 0}, {4, 1}), HasSubstr("segment_ids[1] = 1 is below segment_ids[0] = 4"));
  EXPECT_THAT(refusal({0}, {0, 0}),
              HasSubstr("the length of indices (1) must equal that of segment_ids (2)"));
}

TEST(Segments, RowsWithoutElementsCostNothingButAreStillChecked) {
  constexpr int64_t kHuge = int64_t{1} << 50;
  const Tensor x = Tensor::Zeros(DType::kFloat32, {kHuge, 0});
  const Tensor last = Tensor::Of<int64_t>({kHuge - 1});
  EXPECT_EQ(RunOp(kMean.plain, {x, last, last}).shape(), x.shape());
  EXPECT_EQ(RunOp(kMean.grad, {x, last, last, Tensor::Scalar(kHuge)}).shape(), x.shape());
  EXPECT_THAT(Refusal([&] { RunOp(kMean.plain, {x, Tensor::Of<int64_t>({kHuge}), last}); }),
              HasSubstr("is outside"));
}

TEST(Segments, InferAllThatIsKnown) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kFloat32, {kUnknown, 3, kUnknown});
  const Value fed = graph.Input("fed", DType::kInt32);
  const Value fixed = graph.Constant("", Tensor::Of<int32_t>({0, 4}));
  const Value seven = graph.Constant("", Tensor::Scalar(7));
  const auto shape = [](Value value) { return ToString(value.abstract().shape); };
  EXPECT_EQ(shape(ops::SparseSegmentSum(x, fed, fed)), "[?, 3, ?]");
  EXPECT_EQ(shape(ops::SparseSegmentMean(x, fed, fixed)), "[5, 3, ?]");
  EXPECT_EQ(shape(ops::SparseSegmentSqrtN(x, graph.Input("none", DType::kInt32, {0}), fed)),
            "[0, 3, ?]");
  EXPECT_EQ(shape(ops::SparseSegmentSumWithNumSegments(x, fed, fed, seven)), "[7, 3, ?]");
  EXPECT_EQ(shape(ops::SparseSegmentMeanWithNumSegments(x, fed, fed, fed)), "[?, 3, ?]");
  EXPECT_EQ(shape(ops::SparseSegmentSqrtNGrad(x, fed, fed, seven)), "[7, 3, ?]");
  EXPECT_EQ(shape(ops::SparseSegmentSumGrad(graph.Input("any", DType::kFloat32), fed, fed, seven)),
            "[...]");
  EXPECT_THAT(Refusal([&] { ops::SparseSegmentSqrtNWithNumSegments(x, fed, fed, fixed); }),
              HasSubstr("expected a single number"));
  EXPECT_THAT(Refusal([&] { ops::SparseSegmentMeanGrad(x, fed, fed, fixed); }),
              HasSubstr("expected rank 0"));
}

}  // namespace
}  // namespace sporadic::test
