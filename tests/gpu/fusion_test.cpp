#include "draws.h"

namespace sporadic::test {
namespace {

class GpuFusion : public DrawnGraph {
 protected:
  /// The graph has a `fused` node, and gives the result or the refusal of the CPU without fusion.
  void ExpectAsUnfused(Value y, std::string_view fused) {
    graph.Output("y", y);
    const Session session(graph, {.device = TestedGpu(), .fallback = false});
    EXPECT_GT(CountOf(session, fused), 0) << ToString(session.graph());
    Tensor expected;
    Tensor got;
    const std::string refusal =
        Refusal([&] { expected = Session(graph, {.fuse = false}).Run(inputs)["y"]; });
    EXPECT_THAT(Refusal([&] { got = session.Run(inputs)["y"]; }), ::testing::StartsWith(refusal));
    if (!expected.defined() || !got.defined()) return void(++refusals);
    EXPECT_EQ(Mismatch(got, expected), std::nullopt);
  }

  /// With one element of the given value, if that `spoils`.
  Tensor Spoiled(Tensor ids, bool spoils, int64_t value) {
    if (spoils && ids.size() > 0) ids.mutable_values<int64_t>()[Below(ids.size())] = value;
    return ids;
  }

  /// A lookup of the kind `kind % 5`, for `rows`.
  Value Column(int64_t kind, int64_t rows, int64_t width, bool spoils) {
    const Value table = Kept(Floats({9, width}));
    if (kind % 5 == 0) return Fed(Floats({rows, width}));
    if (kind % 5 == 1) return ops::Gather(table, Fed(Spoiled(Ids({rows}, 9), spoils, -1)));
    if (kind % 5 == 2)
      return ops::Gather(
          table, ops::Gather(Fed(Spoiled(Ids({rows, 3}, 9), spoils, 9)), Below(3), {.axis = 1}));
    std::vector<int64_t> lengths(rows);
    for (int64_t& length : lengths) length = Below(60) == 0 ? 2100 : Below(7);
    const Tensor splits = Splits(lengths);
    const int64_t count = splits.integer(rows);
    const auto combiner = static_cast<ops::Combiner>(Below(3));
    const Value weights = Below(2) == 0 ? Fed(Floats({count})) : Value();
    const bool spoils_ids = spoils && Below(2) == 0;
    const Value ids = Fed(Spoiled(Ids({count}, 9, kind % 5 == 3 ? 0 : -2), spoils_ids, 9));
    if (kind % 5 == 3)
      return ops::EmbeddingBag(table, ids, Fed(Spoiled(splits, spoils && !spoils_ids, count + 1)),
                               {combiner, weights});
    std::vector<int64_t> indices;
    const bool is_reversed = Below(4) == 0;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < lengths[row]; ++k)
        indices.insert(indices.end(), {is_reversed ? rows - 1 - row : row, k});
    }
    const Value places = Fed(Spoiled(Tensor::Of(indices, {count, 2}), spoils && !spoils_ids, -5));
    return ops::SafeEmbeddingLookup(
        table, {places, ids, Fed(Tensor::Of<int64_t>({rows, 2100}))},
        {combiner, weights, Below(2) == 0 ? std::optional<int64_t>(4) : std::nullopt,
         Below(2) == 0});
  }

  int refusals = 0;
};

TEST_F(GpuFusion, LookupsJoinTheirConcatOrStack) {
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
    ExpectAsUnfused(stacks ? ops::Stack(columns, 1) : ops::Concat(columns, -1), "FusedColumns");
  }
  EXPECT_GT(refusals, 20);
  EXPECT_LT(refusals, 70);
}

TEST_F(GpuFusion, ChainsTakeOperandsOfEveryBroadcastOnEitherSide) {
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
    ExpectAsUnfused(y, "FusedElementwise");
  }
  EXPECT_EQ(refusals, 0);
}

TEST_F(GpuFusion, MessagesAreSummedWithoutARowForEachEdge) {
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
    ExpectAsUnfused(ops::UnsortedSegmentSum(messages, targets, 7), "FusedMessages");
  }
  EXPECT_GT(refusals, 15);
}

TEST_F(GpuFusion, SoAreTheirExtremes) {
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
    ExpectAsUnfused(y, "FusedExtremeMessages");
  }
  EXPECT_GT(refusals, 4);
}

TEST_F(GpuFusion, AttentionWithHeadsHasKernelsOfItsOwn) {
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
    ExpectAsUnfused(ops::SpMM(shares, x, static_cast<ops::Aggregation>(trial % 4)), "SpMM");
  }
  EXPECT_EQ(refusals, 0);
}

TEST_F(GpuFusion, LayerNormIsOneNode) {
  for (const int64_t width : {1, 3, 8, 70, 300}) {
    Restart();
    const Value x = Fed(Floats({Below(6), 3, width})) + 100;
    const ops::Normalization how{.scale = width % 2 == 0 ? Kept(Floats({width})) : Value(),
                                 .bias = width > 3 ? Kept(Floats({width})) : Value()};
    ExpectAsUnfused(ops::LayerNorm(x, how), "FusedLayerNorm");
  }
  EXPECT_EQ(refusals, 0);
}

}  // namespace
}  // namespace sporadic::test
