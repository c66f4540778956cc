#include "support/support.h"

namespace sporadic::test {
namespace {

class ExamplePlugin : public ::testing::Test {
 protected:
  ExamplePlugin() { LoadPlugin(SPORADIC_ROW_MAX); }

  Value Apply(const char* op, Value values, const std::string& name = "") {
    return graph.Apply(FindPrimitive(op), {splits, values}, {}, {name}).output();
  }
  static TensorMap Rows(int64_t end = 5) {
    return {{"splits", Tensor::Of<int64_t>({0, 2, 2, end})},
            {"x", Tensor::Of<float>({-3, -1, 9, 9, 2})}};
  }

  FuncGraph graph;
  Value splits = graph.Input("splits", DType::kInt64, {kUnknown});
  Value x = graph.Input("x", DType::kFloat32, {kUnknown});
};

TEST_F(ExamplePlugin, FusesAndItsErrorsNameTheUsersNode) {
  graph.Output("y", Apply("RowMax", ops::Abs(x), "peak"));
  const Session session(graph);
  EXPECT_THAT(ToString(session.graph()), HasSubstr("peak = RowMaxOfAbs(splits, x"));
  EXPECT_THAT(session.Run(Rows())["y"], IsTensor(Tensor::Of<float>({3, 0, 9})));
  EXPECT_THAT(Refusal([&] { session.Run(Rows(6)); }), HasSubstr(R"(node "peak" (RowMax): splits)"));
}

TEST_F(ExamplePlugin, FusesBeforeAChainTakesItsNodes) {
  graph.Output("y", Apply("RowMax", ops::Abs(ops::Tanh(x))));
  EXPECT_THAT(ToString(Session(graph).graph()), HasSubstr("RowMaxOfAbs(splits, Tanh"));
}

TEST_F(ExamplePlugin, GivesItsCompositeTheGradientOfItsOperator) {
  graph.Output("y", Gradients(Apply("RowRange", x), {x})[0]);
  EXPECT_THAT(Session(graph).Run(Rows())["y"], IsTensor(Tensor::Of<float>({-1, 1, 0.5, 0.5, -1})));
}

}  // namespace
}  // namespace sporadic::test
