#include <random>

#include "support/support.h"

// Runs that ask for only some outputs.

namespace sporadic::test {
namespace {

RunOptions Only(std::vector<std::string> outputs) { return {.outputs = std::move(outputs)}; }

TEST(SomeOutputs, NeedOnlyTheirOwnNodesAndInputs) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kFloat32);
  graph.Output("picked", ops::Gather(x, graph.Input("ids", DType::kInt32)));
  graph.Output("matrix", graph.CooInput("matrix", DType::kFloat32));
  graph.Output("twice", x * 2);
  const Session session(graph);
  const Tensor given = Tensor::Of<float>({1, 2});

  const TensorMap results = session.Run({{"x", given}}, Only({"twice"}));
  EXPECT_EQ(results.size(), 1);
  EXPECT_THAT(results["twice"], IsTensor(Tensor::Of<float>({2, 4})));
  EXPECT_EQ(session.Run({{"x", given}, {"ids", Tensor::Scalar(9)}}, Only({"twice"})).size(), 1);
  const auto refusal = [&](const RunOptions& options) {
    return Refusal([&] { session.Run({{"x", given}}, options); });
  };
  EXPECT_THAT(refusal(Only({"picked"})), HasSubstr(R"(input "ids" is missing)"));
  EXPECT_THAT(refusal(Only({"matrix"})), HasSubstr(R"(input "matrix" is missing)"));
  EXPECT_THAT(refusal(Only({"twize"})), HasSubstr(R"(did you mean "twice")"));
  EXPECT_THAT(refusal(Only({"twice", "twice"})), HasSubstr("asked for twice"));
  EXPECT_THAT(refusal({}), HasSubstr("is missing"));
}

TEST(SomeOutputs, NeedNoMoreWhenLayersAreFused) {
  for (const int heads : {2, 100}) {
    FuncGraph graph;
    const auto layer = [&](Value x, int64_t from, int64_t to) {
      const std::vector<float> weights(from * to, 0.125F);
      return ops::ReLU(ops::MatMul(x, graph.Constant("", Tensor::Of(weights, {from, to}))) + 1);
    };
    const Value trunk = layer(layer(graph.Input("x", DType::kFloat32, {kUnknown, 8}), 8, 8), 8, 8);
    graph.Output("plain", layer(trunk, 8, 1));
    const Value table = graph.Constant("", Tensor::Zeros(DType::kFloat32, {10, 8}));
    const Value rows = ops::Gather(table, graph.Input("ids", DType::kInt64, {kUnknown}));
    for (int head = 1; head < heads; ++head)
      graph.Output("head" + std::to_string(head), layer(ops::Concat({trunk, rows}, 1), 16, head));
    const Session session(graph);
    EXPECT_THAT(ToString(session.graph()), HasSubstr("FusedRows"));

    const Tensor x = Tensor::Zeros(DType::kFloat32, {2, 8});
    const TensorMap bad_id{{"x", x}, {"ids", Tensor::Of<int64_t>({0, 99})}};
    const Tensor expected = Tensor::Of<float>({3, 3}, {2, 1});
    EXPECT_THAT(session.Run({{"x", x}}, Only({"plain"}))["plain"], IsTensor(expected));
    EXPECT_THAT(session.Run(bad_id, Only({"plain"}))["plain"], IsTensor(expected));
    EXPECT_THAT(Refusal([&] { session.Run(bad_id, Only({"head1"})); }), HasSubstr("99"));
  }
}

TEST(SomeOutputs, OfDegreesNeedNoSources) {
  FuncGraph graph;
  const Value targets = graph.Input("targets", DType::kInt64, {kUnknown});
  const Value nodes = graph.Constant("", Tensor::Scalar<int64_t>(2));
  const Value weights = graph.Input("weights", DType::kFloat32, {kUnknown});
  graph.Output("degrees", ops::UnsortedSegmentSum(weights, targets, nodes));
  const Value messages = ops::Gather(graph.Input("x", DType::kFloat32, {kUnknown, 4}),
                                     graph.Input("sources", DType::kInt64, {kUnknown}));
  graph.Output("sums", ops::UnsortedSegmentSum(messages, targets, nodes));
  const Session session(graph);
  EXPECT_THAT(ToString(session.graph()), HasSubstr("GroupEdges"));

  const TensorMap inputs{{"targets", Tensor::Of<int64_t>({1, 0, 1})},
                         {"weights", Tensor::Of<float>({1, 2, 4})}};
  EXPECT_THAT(session.Run(inputs, Only({"degrees"}))["degrees"],
              IsTensor(Tensor::Of<float>({2, 5})));
}

TEST(SomeOutputs, StillTakeTheStep) {
  FuncGraph graph;
  const Value w = graph.Variable("w", Tensor::Scalar(1.F));
  graph.Output("negated", -w);
  Minimize(w * graph.Input("x", DType::kFloat32, {}), {w}, Sgd{1.0});
  const Session session(graph);
  EXPECT_THAT(Refusal([&] { session.Run({}, Only({"negated"})); }), HasSubstr(R"("x" is missing)"));
  session.Run({{"x", Tensor::Scalar(3.F)}}, {.outputs = {"negated"}});
  EXPECT_THAT(session.state()["w"], IsTensor(Tensor::Scalar(-2.F)));
}

TEST(SomeOutputs, OfRandomGraphsAreThoseOfAWholeRun) {
  std::mt19937 random(1);
  std::vector<float> numbers(20'000);  // Enough for nodes to run side by side.
  for (float& number : numbers) number = static_cast<float>(random() % 100) / 50;
  const TensorMap inputs{{"x", Tensor::Of(numbers)}};
  for (int round = 0; round < 20; ++round) {
    FuncGraph graph;
    std::vector values{graph.Input("x", DType::kFloat32)};
    const auto any = [&] { return values[random() % values.size()]; };
    std::vector<std::string> names;
    while (values.size() < 16) {
      values.push_back(random() % 2 == 0 ? any() - any() : ops::Tanh(any()));
      if (random() % 2 == 0) continue;
      graph.Output(names.emplace_back(std::to_string(values.size())), values.back());
    }
    const Session session(graph, {.device = round % 2 == 0 ? "cpu" : "mock"});
    const TensorMap all = session.Run(inputs);
    for (; !names.empty(); names.pop_back()) {
      std::ranges::shuffle(names, random);
      auto name = names.begin();
      for (const auto& [given, tensor] : session.Run(inputs, Only(names))) {
        EXPECT_EQ(given, *name++);
        EXPECT_TRUE(Identical(std::get<Tensor>(tensor), all[given]));
      }
      EXPECT_EQ(name, names.end());
    }
  }
}

}  // namespace
}  // namespace sporadic::test
