#include <sporadic/conformance.h>

#include <algorithm>
#include <cmath>

#include "ops/helpers.h"

namespace sporadic::test {
namespace {

struct Pattern {
  Pattern(std::mt19937& random, int64_t row_count, int64_t column_count, int64_t longest)
      : shape{row_count, column_count},
        rows(SkewedRows(random, row_count, longest)),
        columns(RandomIndices(random, std::ssize(rows), column_count)) {}

  int64_t entries() const { return std::ssize(rows); }
  std::vector<Tensor> Inputs(const Tensor& values, const Tensor& dense,
                             DType index = DType::kInt32) const {
    std::vector<int64_t> indptr(shape[0] + 1);
    for (int64_t row = 0; row <= shape[0]; ++row)
      indptr[row] = std::ranges::lower_bound(rows, row) - rows.begin();
    return {MakeIndices(indptr, index), MakeIndices(columns, index), values,
            MakeIndices({shape[0], shape[1]}, index), dense};
  }

  Shape shape;
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
};

void ExpectExactProduct(std::mt19937& random, const Pattern& pattern, DType dtype, int64_t width) {
  const auto values = RandomExact(random, pattern.entries(), dtype);
  const auto dense = RandomExact(random, pattern.shape[1] * width, dtype);
  std::vector<Exact> product(pattern.shape[0] * width);
  for (int64_t k = 0; k < pattern.entries(); ++k) {
    for (int64_t j = 0; j < width; ++j)
      product[pattern.rows[k] * width + j] += values[k] * dense[pattern.columns[k] * width + j];
  }
  const Tensor expected = Make(product, dtype, {pattern.shape[0], width});
  for (const DType index : Members(dtypes::kIndex)) {
    const auto inputs = pattern.Inputs(Make(values, dtype, {pattern.entries()}),
                                       Make(dense, dtype, {pattern.shape[1], width}), index);
    ForEachInstructionSet([&] {
      EXPECT_THAT(RunOp(width == 1 ? kPrimCSRMV : kPrimCSRMM, inputs), IsTensor(expected))
          << "width " << width;
    });
  }
}

class CsrProductOf : public ::testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(Each, CsrProductOf,
                         ::testing::ValuesIn(Members(dtypes::kFloat | dtypes::kComplex |
                                                     DType::kInt32)),
                         [](const auto& tried) { return ToString(tried.param); });

TEST_P(CsrProductOf, IsExactAtEveryWidth) {
  std::mt19937 random(1);
  for (const int64_t width :
       {0, 1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 32, 33, 64, 100, 128, 129, 256, 257, 300}) {
    ExpectExactProduct(random, Pattern(random, 20, 13, 70), GetParam(), width);
  }
}

TEST_P(CsrProductOf, IsExactForRowsThatSpanTasks) {
  std::mt19937 random(2);
  ExpectExactProduct(random, Pattern(random, 3000, 500, 40'000), GetParam(), 1);
  ExpectExactProduct(random, Pattern(random, 300, 50, 15'000), GetParam(), 24);
  ExpectExactProduct(random, Pattern(random, 4, 3, 300), GetParam(), 2049);
}

TEST(CsrProduct, IsExactWhenItPrefetchesAndStreams) {
  std::mt19937 random(3);
  Pattern pattern(random, 300, 4000, 100);
  pattern.shape[0] = 90'000;
  ExpectExactProduct(random, pattern, DType::kFloat32, 64);
  ExpectExactProduct(random, pattern, DType::kFloat32, 48);
  ExpectExactProduct(random, pattern, DType::kFloat32, 47);
}

TEST(CsrProduct, HasTheSameBitsAtEveryThreadCount) {
  std::mt19937 random(4);
  const Pattern pattern(random, 20'000, 5000, 100'000);
  for (const int64_t width : {1, 16, 70}) {
    const auto inputs = pattern.Inputs(RandomFloats(random, {pattern.entries()}),
                                       RandomFloats(random, {5000, width}));
    ForEachInstructionSet([&] {
      EXPECT_EQ(RunOpAtEveryThreadCount(kPrimCSRMM, inputs).shape(), (Shape{20'000, width}));
    });
  }
}

TEST(CsrProduct, NonFiniteNumbersReachOnlyTheRowsThatStoreTheirColumn) {
  for (const DType dtype : Members(dtypes::kFloat)) {
    for (const int64_t width : {1, 3, 40}) {
      const auto rows = [&](const std::vector<double>& values) {
        std::vector<Exact> elements;
        for (const double value : values) elements.insert(elements.end(), width, value);
        return Make(elements, dtype, {std::ssize(values), width});
      };
      const std::vector inputs{Tensor::Of<int32_t>({0, 1, 1, 2, 3}), Tensor::Of<int32_t>({2, 1, 1}),
                               Make({2, -1, 0}, dtype, {3}), Tensor::Of<int32_t>({4, 3}),
                               rows({NAN, INFINITY, 5})};
      ForEachInstructionSet([&] {
        EXPECT_EQ(Mismatch(RunOp(kPrimCSRMM, inputs), rows({10, 0, -INFINITY, NAN})), std::nullopt);
      });
    }
  }
}

TEST(CsrProduct, RefusesExactlyTheCorruptedMatrices) {
  const auto is_valid = [](const std::vector<Tensor>& inputs) {
    return IsSorted(inputs[0]) && inputs[0].integer(0) == 0 && inputs[0].integer(3) == 5 &&
           IsWithin(inputs[1], 4) && Identical(inputs[3], Tensor::Of<int64_t>({3, 4}));
  };
  for (const int64_t width : {0, 1, 20}) {
    const std::vector inputs{Tensor::Of<int64_t>({0, 2, 2, 5}),
                             Tensor::Of<int64_t>({1, 3, 0, 2, 3}),
                             Tensor::Zeros(DType::kFloat32, {5}), Tensor::Of<int64_t>({3, 4}),
                             Tensor::Zeros(DType::kFloat32, {4, width})};
    ForEachInstructionSet(
        [&] { ExpectCorruptionIsCaught(kPrimCSRMM, inputs, {0, 1, 3}, is_valid); });
  }
}

TEST(CsrProduct, NamesTheFirstBadIndexOfALargeMatrix) {
  std::mt19937 random(5);
  Pattern pattern(random, 20'000, 200'000, 10);
  pattern.columns[70'001] = -7;
  pattern.columns[100'000] = 200'000;
  for (const int64_t width : {1, 8}) {
    const auto inputs = pattern.Inputs(RandomFloats(random, {pattern.entries()}),
                                       Tensor::Zeros(DType::kFloat32, {200'000, width}));
    ForEachInstructionSet([&] {
      EXPECT_EQ(
          Refusal([&] { RunOp(kPrimCSRMM, inputs, 7); }),
          R"(node "n" (CSRMM): indices[70001] = -7 is outside [0, 200000), the columns of the matrix)");
    });
  }
}

TEST(CsrProduct, InfersAllThatIsKnown) {
  const auto infer = [](const Shape& matrix, const Shape& dense, decltype(ops::CSRMM) product) {
    FuncGraph graph;
    return product(graph.CsrInput("a", DType::kFloat32, matrix),
                   graph.Input("x", DType::kFloat32, dense), {})
        .abstract()
        .shape;
  };
  EXPECT_EQ(infer({3, kUnknown}, {4, 8}, ops::CSRMM), (Shape{3, 8}));
  EXPECT_EQ(infer(Shape::Unknown(), Shape::Unknown(), ops::CSRMM), Shape::Unknown(2));
  EXPECT_EQ(infer(Shape::Unknown(), Shape::Unknown(), ops::CSRMV), (Shape{kUnknown, 1}));
  EXPECT_THAT(Refusal([&] { infer({kUnknown, 5}, {4, 8}, ops::CSRMM); }),
              HasSubstr("the rows of dense (4) must equal the columns of the matrix (5)"));
  EXPECT_THAT(Refusal([&] { infer({2, 2, 2}, {2, 2}, ops::CSRMM); }), HasSubstr("dense_shape (3)"));
}

}  // namespace
}  // namespace sporadic::test
