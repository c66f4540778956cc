#include "support/support.h"

// Offsets that 32 bits cannot hold.

namespace sporadic::test {
namespace {

constexpr int64_t kWidth = 64;
constexpr int64_t kRows = (int64_t{1} << 31) / kWidth + 2;
constexpr int64_t kLast = kRows - 1;

class Beyond32Bits : public ::testing::Test {
 protected:
  /// Zeros, but for a 3 at the start and a 5 at the end.
  template <class T>
  Value Table() {
    Tensor table = Tensor::Zeros(DTypeOf<T>(), {kRows, kWidth});
    table.mutable_values<T>().front() = 3;
    table.mutable_values<T>().back() = 5;
    feeds.Add("table", table);
    return graph.Input("table", DTypeOf<T>());
  }
  template <class T = int64_t>
  Value Fed(const std::vector<T>& values, const Shape& shape) {
    const std::string name = "x" + std::to_string(feeds.size());
    feeds.Add(name, Tensor::Of(values, shape));
    return graph.Input(name, DTypeOf<T>());
  }
  /// The sum of the elements of `result`.
  double Total(Value result) {
    const std::string name = "y" + std::to_string(graph.outputs().size());
    graph.Output(name, ops::ReduceSum(ops::Cast(result, DType::kFloat64)));
    const Tensor total = Session(graph).Run(feeds)[name];
    return total.values<double>()[0];
  }
  Value LastRowOf(Value x) { return ops::Slice(x, Fed({kLast, 0}, {2}), Fed({1, -1}, {2})); }

  FuncGraph graph;
  TensorMap feeds;
};

TEST_F(Beyond32Bits, ProductsAndLookupsReadTheRightRows) {
  const Value table = Table<float>();
  // The indices themselves fit 32 bits.
  const Value ids = Fed<int32_t>({kLast, 0}, {2});
  const Value splits = Fed<int32_t>({0, 2}, {2});
  const Value weights = Fed<float>({10, 1}, {2});
  const CsrValue matrix{splits, ids, weights, Fed<int32_t>({1, kRows}, {2})};
  EXPECT_EQ(Total(ops::CSRMM(matrix, table)), 53);
  const CooValue entries{Fed({0, kLast, 0, 0}, {2, 2}), weights, Fed({1, kRows}, {2})};
  EXPECT_EQ(Total(ops::SparseTensorDenseMatmul(entries, table)), 53);
  EXPECT_EQ(Total(ops::EmbeddingBag(table, ids, splits, {.weights = weights})), 53);
  EXPECT_EQ(Total(ops::SparseSegmentMean(table, ids, Fed({0, 0}, {2}))), 4);
  EXPECT_EQ(Total(ops::SDDMM(matrix, LastRowOf(table), table).values), 25);
  EXPECT_EQ(Total(ops::Gather(table, ids)), 8);
}

TEST_F(Beyond32Bits, AProductWritesTheRightRows) {
  const CooValue entries{Fed({kLast, 0}, {1, 2}), Fed<float>({2}, {1}), Fed({kRows, 1}, {2})};
  const Value ones = Fed(std::vector<float>(kWidth, 1), {1, kWidth});
  EXPECT_EQ(Total(LastRowOf(ops::SparseTensorDenseMatmul(entries, ones))), 2 * kWidth);
}

TEST_F(Beyond32Bits, ElementsAreMovedAndComputed) {
  const Value table = Table<int8_t>();
  const CooValue corner{Fed({kLast, kWidth - 1}, {1, 2}), Fed<int8_t>({7}, {1}),
                        Fed({kRows, kWidth}, {2})};
  EXPECT_EQ(Total(ops::SparseDenseCwiseMul(corner, table).values), 35);
  EXPECT_EQ(Total(LastRowOf(ops::Add(ops::SparseToDense(corner), table))), 12);
  EXPECT_EQ(Total(ops::GatherNd(ops::Transpose(table, {1, 0}), Fed({kWidth - 1, kLast}, {2}))), 5);
}

TEST(Beyond4GiB, AModelKeepsALargeTensorAndTheOneAfterIt) {
  const ScratchFolder folder;
  const Tensor after = Tensor::Of(std::vector<int32_t>(100, 7));
  {
    Tensor table = Tensor::Zeros(DType::kInt16, {kRows, kWidth});
    table.mutable_values<int16_t>().back() = 5;
    FuncGraph graph;
    graph.Constant("table", table);
    graph.Constant("after", after);
    WriteGraph(folder / "m.sporadic", graph);
  }
  const FuncGraph graph = ReadGraph(folder / "m.sporadic");
  const auto constant = [&](const char* name) -> const Tensor& {
    return std::get<Tensor>(graph.Find(name)->as<ValueNode>()->value);
  };
  EXPECT_EQ(constant("table").values<int16_t>().back(), 5);
  EXPECT_THAT(constant("after"), IsTensor(after));
}

}  // namespace
}  // namespace sporadic::test
