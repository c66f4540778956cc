#include "io/helpers.h"

namespace sporadic::test {
namespace {

using Values = std::vector<Value>;

FuncGraph RunningSumOfPositives() {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kInt64, {kUnknown});
  const Value count = graph.Input("count", DType::kInt64, {});
  const Value zero = graph.Constant("zero", Tensor::Scalar(int64_t{0}));
  const auto step = [&](Value i, const Values& carried) {
    const Value term = ops::Gather(x, i, {}, {"term"});
    const Values next = ops::If(
        ops::Greater(term, zero, {"counts"}),
        [&] { return Values{ops::Add(carried[0], term, {"sum"})}; }, [&] { return carried; },
        {"next"});
    return ops::LoopStep{next, next};
  };
  graph.Output("y", ops::Loop({{zero}, count}, step, {"scan"}).stacked[0]);
  return graph;
}

TEST(Bodies, PrintAndDrawNested) {
  const FuncGraph graph = RunningSumOfPositives();
  EXPECT_THAT(ToString(graph), HasSubstr(R"(
  body:
    input iteration_3: int64[]
    input carried_4: int64[]
    input x: int64[?]
)"));
  EXPECT_THAT(ToString(graph), HasSubstr(R"(
        sum = Add(carried_4, term) -> int64[]
        return sum
    return next.outputs[0], next.outputs[0]
output y = scan.stacked[0]
)"));
  EXPECT_THAT(ToDot(graph),
              HasSubstr("subgraph cluster_n3b0n6b1 {\n  label=\"then_body of next\""));
}

// Every release must open this file: never write it again.
TEST(Bodies, OfTheFixtureStillOpen) {
  const FuncGraph graph = ReadGraph(Fixture("bodies_v1.json"));
  const TensorMap inputs{{"x", Tensor::Of<int64_t>({3, -1, 4})},
                         {"count", Tensor::Scalar(int64_t{3})}};
  EXPECT_THAT(Session(graph).Run(inputs)["y"], IsTensor(Tensor::Of<int64_t>({3, 3, 7})));
}

/// Branches within branches, the innermost of which has a constant that gets a file of its own.
FuncGraph NestedBranches(int depth) {
  FuncGraph graph;
  const Value flag = graph.Input("flag", DType::kBool, {});
  const auto constant = [&](int64_t size) {
    return graph.Constant("", Tensor::Of(std::vector<float>(size, 2)));
  };
  const std::function<Values(int)> nest = [&](int left) {
    if (left == 0) return Values{constant(100)};
    return ops::If(flag, [&] { return nest(left - 1); }, [&] { return Values{constant(1)}; });
  };
  graph.Output("y", nest(depth)[0]);
  return graph;
}

TEST(Bodies, SaveAndLoadAsDeeplyAsTheyCanBeBuilt) {
  const ScratchFolder folder;
  const FuncGraph graph = NestedBranches(kDeepestBody);
  for (const char* name : {"g.json", "g.sporadic"}) {
    WriteGraph(folder / name, graph);
    const FuncGraph loaded = ReadGraph(folder / name);
    EXPECT_EQ(ToString(loaded), ToString(graph));
    EXPECT_THAT(Session(loaded).Run({{"flag", Tensor::Scalar(true)}})["y"],
                IsTensor(Tensor::Of(std::vector<float>(100, 2))));
    EXPECT_EQ(KindOfRefusal([&] { ReadGraph(folder / name, {.json_depth = 40}); }), "limit");
    EXPECT_EQ(KindOfRefusal([&] { ReadGraph(folder / name, {.nodes = 40}); }), "limit");
  }
  EXPECT_THAT(Refusal([] { NestedBranches(kDeepestBody + 1); }),
              HasSubstr("nested more than 16 deep"));
}

TEST(Bodies, InAFileAreRefusedWithTheirPlace) {
  const std::string text = ReadFile(Fixture("bodies_v1.json"));
  const auto refusal = [&](const std::string& right, const std::string& wrong) {
    return Refusal(
        [&] { ParseGraph(std::string(text).replace(text.find(right), right.size(), wrong)); });
  };
  EXPECT_THAT(
      refusal(R"("params": "x")", R"("params": "count")"),
      HasSubstr(
          R"(node "scan" (Loop): attribute body: node "term" (Gather): input "params": unknown name "count")"));
  EXPECT_THAT(refusal(R"({"name": "x", )", "{"), HasSubstr(R"("name" is missing)"));
  EXPECT_THAT(refusal(R"("body": {)", R"("body": {"variables": {}, )"),
              HasSubstr(R"(unknown key "variables")"));
}

}  // namespace
}  // namespace sporadic::test
