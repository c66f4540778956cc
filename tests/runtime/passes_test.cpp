#include <random>

#include "runtime/helpers.h"

namespace sporadic::test {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> NodesRun(const Session& session) {
  std::vector<std::string> names;
  for (const auto& node : session.graph().nodes()) {
    if (node->as<CNode>() != nullptr) names.push_back(node->name);
  }
  return names;
}

TEST(Passes, DeadNodesGoWithTheirChecks) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kInt64);
  Add(graph.Constant("negative", Ints({-1})), graph.Constant("one", Ints({1})), "dead");
  graph.Output("y", Add(x, x, "live"));
  const Session session(graph);
  EXPECT_THAT(NodesRun(session), ElementsAre("live"));
  EXPECT_EQ(session.graph().Find("negative"), nullptr);
}

TEST(Passes, EqualNodesOnEqualConstantsMerge) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kInt64);
  const Value a = Add(x, graph.Constant("", Ints({1})), "a");
  const Value b = Add(x, graph.Constant("", Ints({1})), "b");
  const Value c = Add(x, graph.Constant("", Ints({2})), "c");
  graph.Output("y", Add(Add(a, c, "ac"), Add(b, c, "bc"), "sum"));
  const Session session(graph);
  EXPECT_THAT(NodesRun(session),
              ::testing::UnorderedElementsAre("a", "c", ::testing::AnyOf("ac", "bc"), "sum"));
  EXPECT_THAT(session.Run({{"x", Ints({10})}})["y"], IsTensor(Ints({46})));
  EXPECT_EQ(NodesRun(Session(graph, {.optimize = false})).size(), 6);
}

TEST(Passes, NodesThatDifferInAnAttributeStayApart) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kInt64);
  graph.Output("a", graph.Apply(kPrimTestBucket, {x}, {{"count", 2}}, {"a"}).output());
  graph.Output("b", graph.Apply(kPrimTestBucket, {x}, {{"count", 3}}, {"b"}).output());
  EXPECT_THAT(NodesRun(Session(graph)), ElementsAre("a", "b"));
}

TEST(Passes, FoldingGivesLaterNodesSizesThatDependedOnTheData) {
  FuncGraph graph;
  const CNode& split = graph.Apply(kPrimTestBucket, {graph.Constant("c", Ints({1, 2, 3}))},
                                   {{"count", 2}}, {"split"});
  graph.Output("y", Add(split.list()[1], graph.Input("x", DType::kInt64), "y"));
  const Session session(graph);
  EXPECT_EQ(ToString(session.graph()), R"(constant split_buckets_1: int64[2] {1, 3}
input x: int64[...]
y = TestAdd(split_buckets_1, x) -> int64[2] on cpu
output y = y
)");
}

TEST(Passes, AFoldedNodeStillRefuses) {
  FuncGraph graph;
  const Value negative = graph.Constant("negative", Ints({-1}));
  graph.Output("y", Add(negative, negative, "y"));
  EXPECT_EQ(Refusal([&] { Session(graph).Run(); }), R"(node "y" (TestAdd): x is negative)");
}

/// Sums of inputs, constants and a variable, with many repeats and some updates between them.
FuncGraph RandomGraph(std::mt19937& random) {
  FuncGraph graph;
  const Value variable = graph.Variable("v", Ints({1, 2}));
  std::vector<Value> values{variable, graph.Input("x", DType::kInt64),
                            graph.Constant("", Ints({3, 4})), graph.Constant("", Ints({3, 4}))};
  const auto pick = [&] { return values[random() % (random() % 2 == 0 ? 4 : values.size())]; };
  for (int i = 0; i < 20; ++i) {
    const Value x = pick();
    if (random() % 8 == 0) graph.Apply(kPrimTestAccumulate, {variable, pick()});
    values.push_back(Add(x, pick()));
    if (random() % 3 == 0) graph.Output(std::to_string(i), values.back());
  }
  graph.Output("v", variable);
  return graph;
}

TEST(Passes, ChangeNoResultOfRandomGraphs) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const FuncGraph graph = RandomGraph(random);
    const Session optimized(graph);
    const Session plain(graph, {.optimize = false});
    for (int run = 0; run < 2; ++run) {
      const TensorMap inputs{{"x", Ints({run, trial})}};
      ASSERT_EQ(ToJson(optimized.Run(inputs)), ToJson(plain.Run(inputs))) << ToString(graph);
    }
  }
}

}  // namespace
}  // namespace sporadic::test
