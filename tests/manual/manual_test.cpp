#include <sporadic/composite.h>
#include <sporadic/rewrite.h>

#include "support/support.h"

// Each test gives an example of the manual the names that it takes for granted.

namespace sporadic::test {

#include "extending_0.inc"

namespace {

#include "extending_1.inc"

class Manual : public ::testing::Test {
 protected:
  template <class T>
  Value Constant(const std::vector<T>& values, const Shape& shape) {
    return graph.Constant("", Tensor::Of(values, shape));
  }

  FuncGraph graph;
};

TEST(Readme, PropagatesFeatures) {
  const CsrTensor triangle{Tensor::Of<int>({0, 2, 4, 6}), Tensor::Of<int>({1, 2, 0, 2, 0, 1}),
                           Tensor::Of<float>({1, 1, 1, 1, 1, 1}), Tensor::Of<int>({3, 3})};
  const Tensor features = Tensor::Of<float>({1, 2, 1, 2, 3, 6}, {3, 2});
#include "README_0.inc"
  EXPECT_THAT(mean, IsTensor(Tensor::Of<float>({6, 12}, {1, 2})));
}

TEST_F(Manual, ComputesWithLiterals) {
  const Value x = Constant<float>({0, 2, 4, 6}, {1, 4});
#include "cpp_0.inc"
  EXPECT_THAT(Session(graph).Run()["kept"], IsTensor(Tensor::Of<float>({0, 2, 0, 4}, {1, 2, 2})));
}

TEST_F(Manual, ChainsSparseOperators) {
  const CooValue user{Constant<int64_t>({0, 0}, {1, 2}), Constant<int64_t>({7}, {1}),
                      Constant<int64_t>({2, 1}, {2})};
  const CooValue item = user;
  const Value unknown_id = Constant<int64_t>({1000}, {});
#include "cpp_1.inc"
  const Tensor ids = Session(graph).Run()["ids"];
  EXPECT_THAT(std::vector(ids.values<int64_t>().begin(), ids.values<int64_t>().end()),
              ::testing::ElementsAre(::testing::Lt(1000), 1000));
}

TEST_F(Manual, ScoresSearchesAndServesTheSavedGraph) {
  const Value table = Constant(std::vector<float>(10'000, 1), {10'000, 1});
  const Value weights = Constant<float>({100}, {1, 1});
#include "cpp_2.inc"
  const ScratchFolder folder;
  WriteGraph(folder / "model.sporadic", graph);

  const TensorMap request{{"searches", Tensor::Of<std::string>({"red shoes", ""})}};
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
#include "cpp_4.inc"
  std::filesystem::current_path(before);
  EXPECT_THAT(score, IsTensor(Tensor::Of<float>({1, 0.5}, {2, 1})));
}

TEST_F(Manual, NamesANode) {
  const CsrValue adj = graph.CsrInput("adj", DType::kFloat32);
  const Value x = graph.Input("x", DType::kFloat32);
#include "cpp_3.inc"
  graph.Output("h", h);
  EXPECT_THAT(ToString(graph), HasSubstr("hop1"));
}

TEST_F(Manual, LoopsAndBranches) {
  const Value x = Constant<float>({1, 2, 3, 4}, {2, 2});
  const Value zeros = Constant<float>({0, 0}, {2});
#include "control-flow_0.inc"
  const TensorMap results = Session(graph).Run();
  EXPECT_THAT(results["sums"], IsTensor(Tensor::Of<float>({1, 2, 4, 6}, {2, 2})));
  EXPECT_THAT(results["first"], IsTensor(Tensor::Of<float>({1, 2})));
}

TEST_F(Manual, AddsACompositeAndARule) {
  const Value x = graph.Input("x", DType::kFloat32);
  const Value y = graph.Apply(kPrimSwish, {ops::Neg(ops::Neg(x))}).output();
  graph.Output("slope", Gradients(y, {x})[0]);
  const Session session(graph);
  EXPECT_THAT(ToString(session.graph()), ::testing::Not(HasSubstr("Neg(")));
  EXPECT_THAT(session.Run({{"x", Tensor::Scalar(0.0F)}})["slope"], IsTensor(Tensor::Scalar(0.5F)));
}

TEST_F(Manual, GivesARunADeadline) {
  using namespace std::chrono_literals;
  const Value x = graph.Input("x", DType::kFloat64);
  graph.Output("y", ops::MatMul(x, x));
  const Session session(graph);
  const TensorMap request{{"x", Tensor::Zeros(DType::kFloat64, {6000, 6000})}};
  const auto run = [&] {
#include "cpp_5.inc"
  };
  EXPECT_EQ(KindOfRefusal(run), "cancelled");
}

TEST_F(Manual, KeepsTensorsOnTheGpu) {
  if (TestedGpu() != "gpu") GTEST_SKIP() << "It needs SPORADIC_TEST_DEVICE=gpu, and a card.";
  graph.Output("y", ops::Neg(graph.Input("x", DType::kFloat32)));
  const Tensor x = Tensor::Of<float>({1, 2});
#include "gpu_0.inc"
  EXPECT_THAT(on_host, IsTensor(Tensor::Of<float>({-1, -2})));
}

}  // namespace
}  // namespace sporadic::test
