#include <sporadic/ops.h>

#include <random>

#include "runtime/helpers.h"

// Constant matrices take a shorter way to a product, which must be the same.

namespace sporadic::test {
namespace {

enum class Sparsity : uint8_t { kBanded, kUneven, kFewFullColumns };

/// Its values are small integers, so that sums are exact in any order.
template <class T>
CooTensor RandomMatrix(Sparsity sparsity, int64_t size, std::mt19937_64& random) {
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  std::vector<int64_t> positions;
  for (int64_t row = 0; row < size; ++row) {
    int64_t length = row == size / 2 ? 1000 : below(12);
    if (sparsity == Sparsity::kBanded) length = below(60) == 0 ? 3 : 40;
    for (int64_t j = 0; j < length; ++j) {
      int64_t column = sparsity == Sparsity::kBanded ? row + 2 * j - 30 : below(size);
      if (sparsity == Sparsity::kFewFullColumns && below(5) > 0) column -= column % 64;
      if (column >= 0 && column < size) positions.insert(positions.end(), {row, column});
    }
  }
  std::vector<T> values(positions.size() / 2);
  for (T& value : values) value = static_cast<T>(below(9) - 4);
  return {Tensor::Of(positions, {std::ssize(values), 2}), Tensor::Of(values), Ints({size, size})};
}

template <class T>
void ExpectSameAsFed(Sparsity sparsity, int64_t size) {
  std::mt19937_64 random(size);
  const CooTensor matrix = RandomMatrix<T>(sparsity, size, random);
  FuncGraph graph;
  const CooValue constant = graph.Constant("constant", matrix);
  const CooValue fed = graph.CooInput("fed", DTypeOf<T>(), {size, size});
  const Value x = graph.Input("x", DTypeOf<T>(), {size, kUnknown});
  const auto axis = [&](int64_t d) {
    return ops::Gather(constant.indices, graph.Constant("", Tensor::Scalar(d)), {.axis = 1});
  };
  const Value indptr =
      graph.Apply(kPrimCOO2CSR, {axis(0), graph.Constant("", Tensor::Scalar(size))}).output();
  graph.Output("csr",
               graph.Apply(kPrimCSRMM, {indptr, axis(1), constant.values, constant.dense_shape, x})
                   .output());
  graph.Output("coo", ops::SparseTensorDenseMatmul(constant, x));
  graph.Output("plain", ops::SparseTensorDenseMatmul(fed, x));
  graph.Output("adjoint", ops::SparseTensorDenseMatmul(constant, x, {.sparse = true}));
  graph.Output("plain_adjoint", ops::SparseTensorDenseMatmul(fed, x, {.sparse = true}));

  const Session session(graph);
  for (const int64_t width : {1, 3, 0, 1, 2}) {
    std::vector<T> numbers(size * width);
    for (T& number : numbers) number = static_cast<T>(random() % 7);
    // No lane that pads a slice may carry this to another row.
    if (std::is_floating_point_v<T> && !numbers.empty())
      numbers[0] = std::numeric_limits<T>::quiet_NaN();
    const TensorMap results =
        session.Run({{"fed", matrix}, {"x", Tensor::Of(numbers, {size, width})}});
    EXPECT_THAT(results["csr"], IsTensor(results["plain"]));
    EXPECT_THAT(results["coo"], IsTensor(results["plain"]));
    EXPECT_THAT(results["adjoint"], IsTensor(results["plain_adjoint"]));
  }
}

TEST(ConstantMatrix, GivesTheProductsOfAFedOne) {
  for (const int64_t size : {1, 17, 150, 4000}) {
    for (const Sparsity sparsity : {Sparsity::kBanded, Sparsity::kUneven}) {
      ExpectSameAsFed<float>(sparsity, size);
      ExpectSameAsFed<double>(sparsity, size);
    }
  }
  ExpectSameAsFed<int32_t>(Sparsity::kUneven, 150);
  ExpectSameAsFed<float>(Sparsity::kFewFullColumns, 40'000);
}

template <class Index>
void ExpectTheBitsOfRowsAlone() {
  FuncGraph graph;
  const auto part = [&](const char* name, DType dtype) { return graph.Input(name, dtype); };
  graph.Output("y", graph
                        .Apply(kPrimCSRMV,
                               {part("indptr", DTypeOf<Index>()), part("indices", DTypeOf<Index>()),
                                part("values", DType::kFloat32), part("shape", DType::kInt64),
                                part("x", DType::kFloat32)})
                        .output());
  const Session session(graph);
  std::mt19937 random(3);
  const auto numbers = [&](size_t count) {
    std::vector<float> drawn(count);
    for (float& number : drawn) number = std::normal_distribution<float>()(random);
    return drawn;
  };
  constexpr int32_t kRows = 29;
  for (int32_t length = 1; length < 1500; length += 1 + length / 36 * 30) {
    const int64_t width = kRows + 3 * (length - 1);
    const Tensor x = Tensor::Of(numbers(width), {width, 1});
    const std::vector<float> values = numbers(size_t{kRows} * length);
    std::vector<Index> columns(values.size());
    for (int32_t k = 0; k < kRows * length; ++k) columns[k] = k / length + 3 * (k % length);
    const auto multiply = [&](int64_t first, int32_t rows) {
      std::vector<Index> indptr(rows + 1);
      for (int32_t row = 0; row <= rows; ++row) indptr[row] = row * length;
      const Shape entries{indptr.back()};
      return session.Run({{"indptr", Tensor::Of(indptr)},
                          {"indices", Tensor::Borrow(&columns[first * length], entries)},
                          {"values", Tensor::Borrow(&values[first * length], entries)},
                          {"shape", Ints({rows, width})},
                          {"x", x}})["y"];
    };
    const Tensor together = multiply(0, kRows);
    for (int64_t row = 0; row < kRows; ++row) {
      const Tensor alone = multiply(row, 1);
      ASSERT_EQ(together.values<float>()[row], alone.values<float>()[0]) << length << ", " << row;
    }
    for (Index& column : columns) column += 9;  // The last rows leave the matrix.
    EXPECT_THROW(multiply(0, kRows), Error);
  }
}

TEST(FedMatrix, RowsGetTheSameBitsTogetherAsAlone) {
  ExpectTheBitsOfRowsAlone<int32_t>();
  ExpectTheBitsOfRowsAlone<int64_t>();
}

TEST(ConstantMatrix, ALongRowKeepsItsAccuracy) {
  constexpr int64_t kLength = 400'000;
  FuncGraph graph;
  const auto constant = [&](Tensor value) { return graph.Constant("", std::move(value)); };
  graph.Output("y",
               graph
                   .Apply(kPrimCSRMV, {constant(Ints({0, 1, kLength + 1})),
                                       constant(Tensor::Zeros(DType::kInt64, {kLength + 1})),
                                       constant(Tensor::Of(std::vector<float>(kLength + 1, 0.1F))),
                                       constant(Ints({2, 1})), graph.Input("x", DType::kFloat32)})
                   .output());
  const Tensor y = Session(graph).Run({{"x", Tensor::Of<float>({1}, {1, 1})}})["y"];
  EXPECT_EQ(y.values<float>()[0], 0.1F);
  EXPECT_NEAR(y.values<float>()[1], 0.1 * kLength, 1e-6 * 0.1 * kLength);
}

TEST(ConstantMatrix, ABadColumnIsRefusedInEveryRun) {
  FuncGraph graph;
  const auto constant = [&](Tensor value) { return graph.Constant("", std::move(value)); };
  graph.Output("y",
               graph
                   .Apply(kPrimCSRMM, {constant(Ints({0, 1, 2})), constant(Ints({0, 2})),
                                       constant(Tensor::Of<float>({1, 1})), constant(Ints({2, 2})),
                                       graph.Input("x", DType::kFloat32)})
                   .output());
  const Session session(graph);
  for (const int64_t width : {1, 1, 4, 4, 0}) {
    const auto run = [&] { session.Run({{"x", Tensor::Zeros(DType::kFloat32, {2, width})}}); };
    EXPECT_THAT(run, ::testing::ThrowsMessage<Error>(::testing::HasSubstr("indices[1] = 2")));
  }
}

}  // namespace
}  // namespace sporadic::test
