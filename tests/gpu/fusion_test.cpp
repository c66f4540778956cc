#include "support/draws.h"

namespace sporadic::test {
namespace {

/// The CPU has its own rules for the same patterns.
class Fusion : public DrawnGraph, public ::testing::WithParamInterface<bool> {
 protected:
  static bool IsOnGpu() { return GetParam(); }

  void ExpectFused(Value y, std::string_view fused) {
    ExpectAsUnfused(y, fused, {.device = IsOnGpu() ? TestedGpu() : "cpu", .fallback = false});
  }
};
INSTANTIATE_TEST_SUITE_P(, Fusion, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Gpu" : "Cpu"; });

TEST_P(Fusion, LookupsJoinTheirConcatOrStack) {
  for (int trial = 0; trial < 120; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t rows = Below(7);
    const bool stacks = trial % 4 == 0;
    const auto width = [&] {
      return stacks ? 4 : trial % 4 == 1 ? 1 + Below(5) : 4 + 4 * Below(2);
    };
    std::vector<Value> columns{Column(1 + trial % 4, rows, width(), false)};
    const int64_t spoiled = Below(8);
    for (int64_t k = 0; k < 3; ++k)
      columns.push_back(Column(Below(5), rows, width(), k == spoiled));
    if (spoiled == 3) columns.push_back(Column(Below(5), rows + 1, width(), false));
    ExpectFused(stacks ? ops::Stack(columns, 1) : ops::Concat(columns, -1),
                IsOnGpu() ? "FusedColumns" : "");
  }
  EXPECT_GT(refusals, 20);
  EXPECT_LT(refusals, 70);
}

TEST_P(Fusion, ChainsTakeOperandsOfEveryBroadcastOnEitherSide) {
  const ops::Binary steps[] = {ops::Add,     ops::Sub,      ops::Mul,  ops::Maximum,
                               ops::Minimum, ops::DivNoNan, ops::Atan2};
  for (int trial = 0; trial < 100; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const Shape shape{1 + Below(5), 1 + Below(3), 1 + Below(3), trial % 2 == 0 ? 8 : 1 + Below(6)};
    inputs.Add("x", Floats(shape));
    const Value x = graph.Input("x", DType::kFloat32, shape);
    Value y = trial % 3 == 0 ? ops::Abs(x) : ops::Elu(x);
    for (int64_t k = Below(5); k >= 0; --k) {
      Shape own;
      for (int64_t d = Below(5); d < 4; ++d) own.push_back(Below(2) == 0 ? 1 : shape[d]);
      const Value operand =
          Below(6) == 0 ? x : graph.Variable("v" + std::to_string(k), Floats(own));
      const ops::Binary step = steps[Below(std::ssize(steps))];
      y = Below(2) == 0 ? step(y, operand, {}) : step(operand, y, {});
    }
    ExpectFused(y, "FusedElementwise");
  }
  EXPECT_EQ(refusals, 0);
}

TEST_P(Fusion, MessagesAreSummedWithoutARowForEachEdge) {
  for (int trial = 0; trial < 90; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t edges = trial % 10 == 0 ? 0 : Below(300);
    const int64_t heads = 1 + Below(3);
    const int64_t fault = Below(10);
    const Value x = Fed(Floats({6, heads, trial % 2 == 0 ? 4 : 3}));
    const bool has_weights = trial % 3 != 0;
    const int64_t sources = has_weights && fault == 3 ? 1 : edges;
    Value messages = ops::Gather(x, Fed(Spoiled(Ids({sources}, 6), fault == 0, 6)));
    if (has_weights) {
      const int64_t weighed = fault == 4 ? 1 : fault == 5 ? edges + 2 : edges;
      const Value weights = Fed(Floats({weighed, trial % 3 == 1 ? heads : 1, 1}));
      messages = Below(2) == 0 ? messages * weights : weights * messages;
    }
    const Value targets = Fed(Spoiled(Ids({fault == 2 ? edges + 1 : edges}, 5, -1), fault == 1, 7));
    ExpectFused(ops::UnsortedSegmentSum(messages, targets, 7), "FusedMessages");
  }
  EXPECT_GT(refusals, 15);
}

TEST_P(Fusion, SoAreTheirExtremes) {
  for (int trial = 0; trial < 30; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t edges = trial % 10 == 0 ? 0 : Below(200);
    const int64_t width = 1 + Below(4);
    const Value messages =
        ops::Gather(Fed(Floats({6, width})), Fed(Spoiled(Ids({edges}, 6), trial % 7 == 1, 6)));
    const Value targets = ops::ExpandDims(Fed(Spoiled(Ids({edges}, 5), trial % 7 == 2, -1)), 1);
    const Value y = graph
                        .Apply(kPrimScatterNd, {Fed(Floats({7, width})), targets, messages},
                               {{"reduce", std::string(trial % 2 == 0 ? "max" : "min")}})
                        .output();
    ExpectFused(y, "FusedExtremeMessages");
  }
  EXPECT_GT(refusals, 4);
}

TEST_P(Fusion, AttentionOnAPatternIsOneNode) {
  for (int trial = 0; trial < 60; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t fault = Below(10);
    const int64_t count = trial % 10 < 2 ? 0 : Below(600);
    const int64_t width = Below(10);
    const DType dtype = trial % 5 == 0 ? DType::kFloat64 : DType::kFloat32;
    const auto matrix = [&](const Shape& shape) { return ops::Cast(Fed(Floats(shape)), dtype); };
    const Value queries = matrix({4, width});
    const Value keys = matrix({fault == 0 ? 3 : 6, width});
    const Value values = matrix({6, Below(9)});
    const auto scaled = [&](Value x) {
      return trial % 3 == 0 ? x : trial % 3 == 1 ? x * 0.25 : 2 - ops::LeakyReLU(x / 4);
    };
    const Value shape = Kept(Tensor::Of<int64_t>({4, 6}));
    if (trial % 2 == 0) {
      const CooValue pattern{Fed(Spoiled(Ids({count, 2}, 4), fault < 3, 6)), {}, shape};
      CooValue scores = ops::SparseSDDMM(pattern, queries, keys);
      scores.values = scaled(scores.values);
      ExpectFused(ops::SparseTensorDenseMatmul(ops::SparseSoftmax(scores), values),
                  "FusedSparseAttention");
      continue;
    }
    const Tensor rows = Splits({count / 50, 0, count - count / 50, 0});
    const CsrValue pattern{Fed(Spoiled(rows, fault == 1, count + 1)),
                           Fed(Spoiled(Ids({count}, 6), fault == 2, -1)),
                           {},
                           shape,
                           Fed(Spoiled(Splits({count}), fault == 3, -1))};
    CsrValue scores = ops::SDDMM(pattern, queries, keys);
    scores.values = scaled(scores.values);
    ExpectFused(ops::CSRMM(ops::SparseMatrixSoftmax(scores), values), "FusedCSRAttention");
  }
  EXPECT_GT(refusals, 8);
  EXPECT_LT(refusals, 30);
}

TEST_P(Fusion, AttentionWithHeadsHasKernelsOfItsOwn) {
  for (int trial = 0; trial < 32; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t heads = 1 + Below(3);
    const Tensor splits = Splits({Below(3), 0, Below(400), Below(40)});
    const int64_t edges = splits.integer(4);
    const CsrValue pattern{Fed(splits), Fed(Ids({edges}, 6)), Fed(Floats({edges})),
                           Kept(Tensor::Of<int64_t>({4, 6}))};
    const CsrValue shares =
        ops::EdgeSoftmax(ops::EdgeSum(pattern, Fed(Floats({4, heads})), Fed(Floats({6, heads}))));
    const Value x = Fed(Floats({6, heads, 1 + trial / 8}));
    ExpectFused(ops::SpMM(shares, x, static_cast<ops::Aggregation>(trial % 4)), IsOnGpu() ? "SpMM"
                                                                                : trial % 4 < 2
                                                                                    ? ""
                                                                                    : "FusedSpMM");
  }
  EXPECT_EQ(refusals, 0);
}

TEST_P(Fusion, SoHasPyTorchGeometricsSoftmaxOverEdges) {
  for (int trial = 0; trial < 40; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t edges = trial % 10 == 0 ? 0 : Below(trial < 6 ? 30000 : 200);
    const int64_t heads = 1 + Below(4);
    const Value x = Fed(Floats({9, heads, 1 + Below(20)}));
    const Value nodes = x.size(0);
    const Value sources = Fed(Spoiled(Ids({edges}, 9), trial % 7 == 1, 9));
    const Value targets = Fed(Spoiled(Ids({edges}, 7), trial % 7 == 2, trial % 2 == 0 ? -1 : 9));
    const Value scores = Fed(Floats({edges, heads}));
    const Value dims = ops::Stack({nodes, heads});
    const Value lowest = ops::BroadcastTo(Kept(Tensor::Scalar(-HUGE_VALF)), dims);
    const Value counts = graph.Apply(kPrimBincount, {targets, nodes}).output();
    const Value largest =
        ops::Select(ops::Reshape(counts, {-1, 1}) > 0,
                    ops::ScatterNd(lowest, ops::ExpandDims(targets, 1), scores, "max"),
                    ops::BroadcastTo(Kept(Tensor::Scalar(0.F)), dims));
    const Value powers = ops::Exp(scores - ops::Gather(largest, targets));
    const Value shares =
        powers / ops::Gather(ops::UnsortedSegmentSum(powers, targets, nodes) + 1e-16, targets);
    const Value messages = ops::ExpandDims(shares, -1) * ops::Gather(x, sources);
    ExpectFused(ops::UnsortedSegmentSum(messages, targets, nodes), "FusedMessages");
    EXPECT_EQ(CountOf(Session(graph), "Exp"), 0);
  }
  EXPECT_GT(refusals, 6);
}

TEST_P(Fusion, LayerNormIsOneNode) {
  for (const int64_t width : {1, 3, 8, 70, 300}) {
    Restart();
    const Value x = Fed(Floats({Below(6), 3, width})) + 100;
    const ops::Normalization how{.scale = width % 2 == 0 ? Kept(Floats({width})) : Value(),
                                 .bias = width > 3 ? Kept(Floats({width})) : Value()};
    ExpectFused(ops::LayerNorm(x, how), "FusedLayerNorm");
  }
  EXPECT_EQ(refusals, 0);
}

}  // namespace
}  // namespace sporadic::test
