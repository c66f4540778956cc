#include <random>

#include "runtime/helpers.h"

namespace sporadic::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Simplified : public ::testing::Test {
 protected:
  Value Long(int64_t number) { return graph.Constant("", Tensor::Scalar(number)); }
  Value Vector(const std::vector<int64_t>& numbers) { return graph.Constant("", Ints(numbers)); }
  std::vector<std::string> Operators() { return OperatorsRun(Session(graph, {.fuse = false})); }

  FuncGraph graph;
  Value x = graph.Input("x", DType::kInt64, {kUnknown, 3});
};

TEST_F(Simplified, AShapeThatIsPutTogetherAgainLeavesNothing) {
  const Value dims = ops::TensorShape(x, DType::kInt32);
  const Value rows = ops::ReduceProd(ops::Slice(dims, Vector({0}), Vector({1})));
  const Value again = ops::Stack({ops::Cast(rows, DType::kInt64), Long(3)});
  const Value same = ops::Transpose(ops::Concat({ops::Reshape(x, again)}), {0, 1});
  graph.Output("y", ops::Assert(ops::Equal(ops::Cast(dims, DType::kInt64), again), same));
  EXPECT_THAT(Operators(), IsEmpty());
}

TEST_F(Simplified, InferenceKnowsTheConstantsInAStackOfDims) {
  const Value dims =
      ops::Concat({ops::Stack({Long(2), graph.Input("n", DType::kInt64)}), Vector({-1, 3})});
  EXPECT_EQ(ops::Reshape(x, dims).abstract().shape, Shape({2, kUnknown, kUnknown, 3}));
}

TEST_F(Simplified, AComputedShapeWithTwoOpenDimsIsStillRefused) {
  const Value dims = ops::Stack({graph.Input("n", DType::kInt64, {}), Long(-1)});
  const Value both_open = ops::Gather(dims, Vector({1, 1}));
  graph.Output("y",
               ops::Reshape(ops::ExpandDims(both_open), ops::Reshape(both_open, Vector({-1}))));
  const TensorMap inputs{{"x", Tensor::Zeros(DType::kInt64, {0, 3})},
                         {"n", Tensor::Scalar<int64_t>(1)}};
  EXPECT_THAT(Refusal([&] { Session(graph).Run(inputs); }), HasSubstr("-1"));
}

TEST_F(Simplified, RowsAreGatheredOnceAndSelectedByBroadcasting) {
  const auto [distinct, places] = ops::Unique(graph.Input("ids", DType::kInt64, {kUnknown}));
  const Value rows = ops::Gather(ops::Gather(x, distinct), places);
  const Value flags = ops::Tile(graph.Input("flags", DType::kBool, {kUnknown, 1}), Vector({1, 3}));
  graph.Output("y", ops::Select(flags, ops::BroadcastTo(Long(-1), ops::TensorShape(rows)), rows));
  EXPECT_THAT(Operators(), ElementsAre("Gather", "Select"));
  const TensorMap inputs{{"x", Tensor::Of<int64_t>({1, 2, 3, 4, 5, 6}, {2, 3})},
                         {"ids", Ints({1, 0, 1})},
                         {"flags", Tensor::Of<bool>({false, true, false}, {3, 1})}};
  EXPECT_THAT(Session(graph).Run(inputs)["y"],
              IsTensor(Tensor::Of<int64_t>({4, 5, 6, -1, -1, -1, 4, 5, 6}, {3, 3})));
}

TEST_F(Simplified, AComparisonNeedsNoTensorOfZeros) {
  graph.Output("y", ops::NotEqual(x, ops::BroadcastTo(Long(0), ops::TensorShape(x))));
  EXPECT_THAT(Operators(), ElementsAre("NotEqual"));
  EXPECT_THAT(Session(graph).Run({{"x", Tensor::Of<int64_t>({5, 0, -1}, {1, 3})}})["y"],
              IsTensor(Tensor::Of<bool>({true, false, true}, {1, 3})));
}

TEST_F(Simplified, ACopyOfAVariableKeepsItsValueFromBeforeAnUpdate) {
  const Value total = graph.Variable("total", Ints({1}));
  graph.Output("y", ops::Cast(total, DType::kInt64));
  graph.Apply(kPrimTestAssign, {total, Vector({2})});
  EXPECT_THAT(Session(graph).Run({{"x", Tensor::Zeros(DType::kInt64, {0, 3})}})["y"],
              IsTensor(Ints({1})));
}

/// Random arithmetic on shapes, among nodes that may refuse their data.
TEST_F(Simplified, RandomGraphsGiveAndRefuseWhatTheyDidBefore) {
  std::mt19937 random(11);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  int accepted = 0;
  size_t dropped = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    graph = {};
    std::vector<Value> values{graph.Input("x", DType::kInt64, {kUnknown, 3}),
                              graph.Input("v", DType::kInt64, {2}),
                              graph.Input("n", DType::kInt64, {})};
    const auto any = [&] {
      return values[values.size() - 1 - below(1 + below(std::ssize(values)))];
    };
    const std::function<Value()> makers[] = {
        [&] { return ops::TensorShape(any(), below(2) == 0 ? DType::kInt32 : DType::kInt64); },
        [&] { return ops::TensorShape(values[0]); },
        [&] { return ops::Cast(any(), below(2) == 0 ? DType::kInt32 : DType::kInt64); },
        [&] { return ops::Gather(any(), Long(below(3))); },
        [&] { return ops::Gather(any(), Vector({below(2), below(2)})); },
        [&] { return ops::Gather(values[0], any()); },
        [&] { return ops::Div(any(), values[2]); },
        [&] { return ops::Slice(any(), Vector({below(3)}), Vector({below(3) - 1})); },
        [&] {
          const Attrs masks{{"shrink_axis_mask", below(2)},
                            {"end_mask", below(2)},
                            {"new_axis_mask", below(5) / 4}};
          return graph
              .Apply(
                  kPrimStridedSlice,
                  {any(), Vector({below(4) - 2}), Vector({below(3)}), Vector({2 * below(2) - 1})},
                  masks)
              .output();
        },
        [&] { return ops::Stack({any(), below(2) == 0 ? any() : Long(below(5) - 1)}); },
        [&] { return ops::Concat({any(), below(2) == 0 ? any() : Vector({3})}); },
        [&] { return ops::ReduceProd(any()); },
        [&] { return ops::Reshape(any(), any()); },
        [&] { return ops::Reshape(values[0], any()); },
        [&] { return ops::Reshape(any(), Vector({-1})); },
        [&] { return ops::Assert(ops::Equal(any(), any()), any()); }};
    for (const size_t count = 5 + below(10); values.size() < count;) {
      Refusal([&] { values.push_back(makers[below(std::ssize(makers))]()); });
    }
    graph.Output("y", values.back());
    if (below(2) == 0) graph.Output("z", any());

    const Session plain(graph, {.threads = 1, .optimize = false});
    std::optional<Session> simplified;
    Refusal([&] { simplified.emplace(graph, SessionOptions{.threads = 1}); });
    if (simplified) {
      dropped += OperatorsRun(*simplified).size() < OperatorsRun(plain).size() ? 1 : 0;
    }
    for (int run = 0; run < 4; ++run) {
      const int64_t rows = below(4);
      const int64_t second = below(6) == 0 ? (int64_t{1} << 32) + 3 : below(4);
      const TensorMap inputs{{"x", Tensor::Of(std::vector<int64_t>(3 * rows, 1), {rows, 3})},
                             {"v", Ints({below(4), second})},
                             {"n", Tensor::Scalar(below(3))}};
      const auto outcome = [&](const Session* session) -> std::string {
        std::string results = "refused";
        if (session != nullptr) Refusal([&] { results = ToJson(session->Run(inputs)); });
        return results;
      };
      ASSERT_EQ(outcome(simplified ? &*simplified : nullptr), outcome(&plain))
          << ToString(graph) << ToJson(inputs);
      accepted += outcome(&plain) != "refused" ? 1 : 0;
    }
  }
  EXPECT_GT(accepted, 2000);
  EXPECT_LT(accepted, 5500);
  EXPECT_GT(dropped, 300);
}

}  // namespace
}  // namespace sporadic::test
