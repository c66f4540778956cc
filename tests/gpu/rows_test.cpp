#include "support/draws.h"

namespace sporadic::test {
namespace {

/// Rows whose lengths are around those at which the work is cut.
class RowTiles : public DrawnGraph {
 protected:
  Tensor DrawSplits() {
    constexpr int64_t kLengths[] = {0,  0,  0,  1,  2,  7,   8,   9,   15,
                                    16, 31, 32, 33, 64, 223, 224, 225, 700};
    const int64_t kinds = 1 + Below(std::ssize(kLengths));
    std::vector<int64_t> lengths(1 + Below(24));
    for (int64_t& length : lengths) length = kLengths[Below(kinds)];
    lengths.insert(lengths.begin() + Below(std::ssize(lengths)), Below(2) * 300, 0);
    return Splits(lengths);
  }

  void ExpectTheCpusBits(Value y) {
    graph.Output("y", y);
    const Session session(graph, {.device = TestedGpu(), .fallback = false});
    const Tensor expected = Session(graph).Run(inputs)["y"];
    for (int run = 0; run < 2; ++run) {
      const Tensor got = session.Run(inputs)["y"];
      EXPECT_TRUE(std::ranges::equal(got.values<float>(), expected.values<float>()));
    }
  }

  static constexpr int64_t kWidths[] = {1, 1, 2, 3, 4, 16, 33, 132};
};

TEST_F(RowTiles, ProductsAreExactWhereverRowsAreCut) {
  for (int trial = 0; trial < 64; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const Tensor splits = DrawSplits();
    const int64_t entries = splits.integer(splits.size() - 1);
    const CsrValue matrix{trial % 3 == 0 ? Kept(splits) : Fed(splits), Fed(Ids({entries}, 11)),
                          Fed(Floats({entries})),
                          Kept(Tensor::Of<int64_t>({splits.size() - 1, 11}))};
    ExpectTheCpusBits(ops::CSRMM(matrix, Fed(Floats({11, kWidths[trial % 8]}))));
  }
}

TEST_F(RowTiles, OneWarpMergesSeveralRows) {
  std::vector<int64_t> lengths(4000);
  for (int64_t& length : lengths) length = Below(100);
  const Tensor splits = Splits(lengths);
  const int64_t entries = splits.integer(std::ssize(lengths));
  const CsrValue matrix{Fed(splits), Fed(Ids({entries}, 11)), Fed(Floats({entries})),
                        Kept(Tensor::Of<int64_t>({std::ssize(lengths), 11}))};
  ExpectTheCpusBits(ops::CSRMM(matrix, Fed(Floats({11, 4}))));
}

TEST_F(RowTiles, MaximaAreExactWhereverRowsAreCut) {
  for (int trial = 0; trial < 32; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const Tensor splits = DrawSplits();
    std::vector<int64_t> ids;
    for (int64_t row = 0; row + 1 < splits.size(); ++row) ids.resize(splits.integer(row + 1), row);
    if (trial % 3 == 0) std::ranges::shuffle(ids, random);
    const Value x = Fed(Floats({std::ssize(ids), kWidths[trial % 8]}));
    ExpectTheCpusBits(ops::UnsortedSegmentMax(x, Fed(Tensor::Of(ids)), splits.size()));
  }
}

TEST_F(RowTiles, SparseProductsAreExactForAnyNumberOfTermsInAnEntry) {
  for (int trial = 0; trial < 24; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const auto matrix = [&](const Tensor& splits, int64_t width) {
      const int64_t entries = splits.integer(splits.size() - 1);
      return CsrValue{Fed(splits), Fed(Ids({entries}, width)), Fed(Floats({entries})),
                      Kept(Tensor::Of<int64_t>({splits.size() - 1, width})),
                      Kept(Splits({entries}))};
    };
    const CsrValue a = matrix(trial == 0 ? Splits({32, 64, 3000, 96}) : DrawSplits(), 2);
    const CsrValue b = matrix(Splits({1, 1 + trial % 3}), 1 + trial % 2);
    ExpectTheCpusBits(ops::SparseMatrixSparseMatMul(a, b).values);
  }
}

TEST_F(RowTiles, ASoftmaxTreatsInfinitiesAsTheCpuDoesWhereverRowsAreCut) {
  for (int trial = 0; trial < 24; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const Tensor splits = DrawSplits();
    const int64_t entries = splits.integer(splits.size() - 1);
    Tensor scores = Floats({entries, 1 + trial % 3});
    for (float& score : scores.mutable_values<float>()) {
      if (Below(4) < trial % 4) score = -INFINITY;
      if (Below(500) == 0) score = std::array{INFINITY, NAN, 1e4F}[Below(3)];
    }
    const CsrValue matrix{Fed(splits), Fed(Ids({entries}, 1)), Fed(scores),
                          Kept(Tensor::Of<int64_t>({splits.size() - 1, 1}))};
    ExpectAsUnfused(ops::EdgeSoftmax(matrix).values, "EdgeSoftmax", {.device = TestedGpu()});
  }
  EXPECT_EQ(refusals, 0);
}

TEST_F(RowTiles, ConstantPointersServeTablesOfChangingWidths) {
  const Tensor splits = Splits({3, 0, 900, 40});
  const CsrValue matrix{Kept(splits), Kept(Ids({943}, 11)), Kept(Floats({943})),
                        Kept(Tensor::Of<int64_t>({4, 11}))};
  graph.Output("y", ops::CSRMM(matrix, graph.Input("x", DType::kFloat32, {11, kUnknown})));
  const Session session(graph, {.device = TestedGpu()});
  for (const int64_t width : {8, 1, 0, 132, 8}) {
    const TensorMap fed{{"x", Floats({11, width})}};
    EXPECT_EQ(Mismatch(session.Run(fed)["y"], Session(graph).Run(fed)["y"]), std::nullopt);
  }
}

TEST_F(RowTiles, TilesOfOneSizeAreNotSharedBetweenWideRowsAndAVector) {
  constexpr int64_t kWidth = 2047;  // At this width a team's tile is as large as a warp's.
  const Tensor splits = Splits(std::vector<int64_t>(554, 100));
  const CsrValue matrix{Kept(splits), Kept(Ids({55'400}, 11)), Kept(Floats({55'400})),
                        Kept(Tensor::Of<int64_t>({554, 11}))};
  graph.Output("y", ops::CSRMM(matrix, graph.Input("x", DType::kFloat32, {11, kUnknown})));
  const Session session(graph, {.device = TestedGpu()});
  session.Run({{"x", Floats({11, 1})}});
  const TensorMap fed{{"x", Floats({11, kWidth})}};
  EXPECT_EQ(Mismatch(session.Run(fed)["y"], Session(graph).Run(fed)["y"]), std::nullopt);
}

TEST_F(RowTiles, IdsThatAreSortedOnlySometimesGiveTheSameBitsEachTime) {
  const Value x = ops::Sin(graph.Input("x", DType::kFloat32, {kUnknown, 4}));
  graph.Output("y", ops::UnsortedSegmentSum(x, graph.Input("ids", DType::kInt64, {kUnknown}), 3));
  std::vector<int64_t> ids(600, 1);
  const TensorMap sorted{{"x", Floats({600, 4})}, {"ids", Tensor::Of(ids)}};
  const TensorMap shuffled{{"x", Floats({600, 4})}, {"ids", Ids({600}, 3)}};
  const Session session(graph, {.device = TestedGpu()});
  const Tensor first = session.Run(sorted)["y"];
  const Tensor second = session.Run(shuffled)["y"];
  EXPECT_EQ(Mismatch(second, Session(graph).Run(shuffled)["y"]), std::nullopt);
  EXPECT_THAT(session.Run(sorted)["y"], IsTensor(first));
  EXPECT_THAT(session.Run(shuffled)["y"], IsTensor(second));
}

TEST_F(RowTiles, RowsThatAreLongOnlySometimesGiveTheSameBitsEachTime) {
  const Value splits = graph.Input("splits", DType::kInt64, {kUnknown});
  graph.Output("y",
               ops::EmbeddingBag(ops::Sin(Kept(Floats({9, 2, 2}))), Kept(Ids({300}, 9)), splits));
  const TensorMap even{{"splits", Splits(std::vector<int64_t>(30, 10))}};
  const TensorMap skewed{{"splits", Splits({1, 298, 1})}};
  const Session session(graph, {.device = TestedGpu()});
  const Tensor first = session.Run(even)["y"];
  EXPECT_NE(Refusal([&] { session.Run({{"splits", Splits({299, 2})}}); }), "");
  const Tensor second = session.Run(skewed)["y"];
  EXPECT_EQ(Mismatch(second, Session(graph).Run(skewed)["y"]), std::nullopt);
  EXPECT_THAT(session.Run(even)["y"], IsTensor(first));
  EXPECT_THAT(session.Run(skewed)["y"], IsTensor(second));
}

TEST_F(RowTiles, AConstantPatternOfAttentionIsCheckedAgainForFewerKeys) {
  const CooValue pattern{
      Kept(Tensor::Of<int64_t>({1, 4, 0, 2, 1, 0}, {3, 2})), {}, Kept(Tensor::Of<int64_t>({2, 6}))};
  const Value keys = graph.Input("keys", DType::kFloat32, {kUnknown, 3});
  const CooValue scores = ops::SparseSDDMM(pattern, Kept(Floats({2, 3})), keys);
  graph.Output("y", ops::SparseTensorDenseMatmul(ops::SparseSoftmax(scores), Kept(Floats({6, 2}))));
  const Session session(graph, {.device = TestedGpu()});
  for (const int64_t count : {6, 5, 7}) {
    const TensorMap fed{{"keys", Floats({count, 3})}};
    EXPECT_EQ(Mismatch(session.Run(fed)["y"], Session(graph).Run(fed)["y"]), std::nullopt);
  }
  EXPECT_THAT(Refusal([&] { session.Run({{"keys", Floats({4, 3})}}); }),
              ::testing::HasSubstr("indices[0, 1] = 4"));
}

TEST_F(RowTiles, TheKeptTransposeOfAConstantServesLaterRuns) {
  const Tensor splits = Splits({3, 0, 90});
  const Tensor columns = Ids({93}, 5);
  const Tensor values = Floats({93});
  const auto matrix = [&](Value entries) {
    return CsrValue{Kept(splits), Kept(columns), entries, Kept(Tensor::Of<int64_t>({3, 5})),
                    Kept(Splits({93}))};
  };
  const Value x = Fed(Floats({3, 4}));
  graph.Output("kept",
               ops::SparseMatrixMatMul(matrix(Kept(values)), x, {.x1 = ops::MatrixForm::kAdjoint}));
  graph.Output("fed",
               ops::SparseMatrixMatMul(matrix(Fed(values)), x, {.x1 = ops::MatrixForm::kAdjoint}));
  for (const std::string& device : {std::string("cpu"), TestedGpu()}) {
    const Session session(graph, {.device = device});
    for (int run = 0; run < 3; ++run) {
      const TensorMap y = session.Run(inputs);
      EXPECT_THAT(y["kept"], IsTensor(y["fed"]));
    }
  }
}

TEST_F(RowTiles, ASparseProductMayHaveMoreColumnsThanAKeyHolds) {
  constexpr int64_t kWidth = int64_t{1} << 62;
  const auto matrix = [&](const Tensor& splits, const std::vector<int64_t>& columns,
                          int64_t width) {
    return CsrValue{Fed(splits), Fed(Tensor::Of(columns)), Fed(Floats({std::ssize(columns)})),
                    Kept(Tensor::Of<int64_t>({splits.size() - 1, width})),
                    Kept(Splits({std::ssize(columns)}))};
  };
  const CsrValue y =
      ops::SparseMatrixSparseMatMul(matrix(Splits({2, 0, 1, 2}), {1, 0, 1, 0, 0}, 2),
                                    matrix(Splits({2, 2}), {kWidth - 1, 5, 5, 0}, kWidth));
  graph.Output("columns", y.indices);
  ExpectTheCpusBits(y.values);
  EXPECT_THAT(Session(graph, {.device = TestedGpu()}).Run(inputs)["columns"],
              IsTensor(Tensor::Of<int64_t>({0, 5, kWidth - 1, 0, 5, 5, kWidth - 1})));
}

}  // namespace
}  // namespace sporadic::test
