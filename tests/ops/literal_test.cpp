#include "support/support.h"

// Operators on values, and the numbers and lists that stand for constants.

namespace sporadic::test {
namespace {

class Literals : public ::testing::Test {
 protected:
  template <class T>
  Value Of(const std::vector<T>& values) {
    const std::string name = "x" + std::to_string(feeds.size());
    feeds.Add(name, Tensor::Of(values));
    return graph.Input(name, DTypeOf<T>(), {kUnknown});
  }

  Tensor Result(Value value) {
    const std::string name = std::to_string(graph.outputs().size());
    graph.Output(name, value);
    return Session(graph).Run(feeds)[name];
  }

  static DType InputDType(Value result, size_t input) {
    return result.node->as<CNode>()->inputs[input][0].abstract().dtype;
  }

  FuncGraph graph;
  TensorMap feeds;
};

TEST_F(Literals, StandOnEitherSideOfArithmetic) {
  const Value x = Of<float>({2, -4});
  EXPECT_THAT(Result((1 - x) * 0.5 + 8 / x - -x), IsTensor(Tensor::Of<float>({5.5, -3.5})));
  Value n = Of<int8_t>({7, -7});
  EXPECT_THAT(Result(n / 2), IsTensor(Tensor::Of<int8_t>({3, -3})));
  EXPECT_THAT(Result(n % 4U), IsTensor(Tensor::Of<int8_t>({3, 1})));
  (((n += 1) *= n) -= 4) /= 2;
  EXPECT_THAT(Result(n), IsTensor(Tensor::Of<int8_t>({30, 16})));
}

TEST_F(Literals, ComparisonsAndLogicAddNodes) {
  const Value x = Of<double>({1, 2, 3});
  const Value y = Of<double>({3, 2, 1});
  const auto flags = [](const std::vector<bool>& bits) { return IsTensor(Tensor::Of(bits)); };
  EXPECT_THAT(Result(x == y), flags({false, true, false}));
  EXPECT_THAT(Result(2 != x), flags({true, false, true}));
  EXPECT_THAT(Result(x < y || 3 <= x), flags({true, false, true}));
  EXPECT_THAT(Result(x >= y && !(x > 2)), flags({false, true, false}));
  EXPECT_THAT(Result(Of<std::string>({"a", "b"}) == "b"), flags({false, true}));
  static_assert(!std::is_constructible_v<bool, decltype(x == y)>);
  EXPECT_TRUE(x.is(x));
  EXPECT_FALSE(x.is(y));
}

TEST_F(Literals, ListsNestAndMayHoldValues) {
  const Value x = Of<float>({1, 2, 3, 4});
  const Value matrix = ops::Reshape(x, {-1, size_t{2}});
  EXPECT_THAT(Result(ops::MatMul(matrix, {{1, 0.5}, {0, 1}})),
              IsTensor(Tensor::Of<float>({1, 2.5, 3, 5.5}, {2, 2})));
  EXPECT_EQ(Result(ops::Reshape(x, {1, x.size(-1), 1})).shape(), Shape({1, 4, 1}));
  EXPECT_THAT(Result(ops::Reshape(ops::Gather(x, std::vector{2}), {})),
              IsTensor(Tensor::Scalar(3.F)));
  EXPECT_EQ(matrix.size(1).abstract().value.integer(0), 2);
  EXPECT_THAT(Refusal([&] { matrix.size(2); }), HasSubstr("axis"));
  EXPECT_THAT(Refusal([&] { ops::Add(x, {{1, 2}, {3}}); }), HasSubstr("the shapes [2] and [1]"));
}

TEST_F(Literals, TakeTheDTypeThatTheOperatorNeeds) {
  const Value x = Of<float>({1});
  const Value is_one = x == 1;
  EXPECT_EQ(InputDType(ops::Dropout(x, 0.5), 1), DType::kFloat32);
  EXPECT_EQ(InputDType(ops::Gather(x, 0.0), 1), DType::kInt64);
  EXPECT_EQ(ops::Select(is_one, 1, 0.5F).abstract().dtype, DType::kFloat32);
  EXPECT_EQ(ops::Select(is_one, 1, 0).abstract().dtype, DType::kInt64);
  EXPECT_THAT(Result(Of<uint64_t>({0}) + UINT64_MAX), IsTensor(Tensor::Of<uint64_t>({UINT64_MAX})));
  EXPECT_THAT(Result(ops::Bincount(Of<int>({1}), 2, {})), IsTensor(Tensor::Of<int64_t>({0, 1})));
}

TEST_F(Literals, ThatWouldChangeAreRefusedAndLeaveNothing) {
  const Value n = Of<uint8_t>({1});
  const Value x = Of<float>({1});
  const Value id = Of<int64_t>({1});
  EXPECT_THAT(Refusal([&] { n * 0.5; }),
              ::testing::AllOf(HasSubstr("Mul: y"), HasSubstr("0.5 does not fit uint8")));
  EXPECT_THAT(Refusal([&] { -1 + n; }), HasSubstr("-1 does not fit uint8"));
  EXPECT_THAT(Refusal([&] { x + 1e300; }), HasSubstr("does not fit float32"));
  EXPECT_THAT(Refusal([&] { id + 1e18; }), HasSubstr("too large to stand for an integer"));
  EXPECT_THAT(Refusal([&] { x + Tensor::Scalar(1.0); }), HasSubstr("y is float64"));
  EXPECT_THAT(Refusal([&] { ops::Reshape(x, {-1, -1}); }), HasSubstr("Reshape"));
  EXPECT_THAT(Refusal([&] { ops::Add(1, 2); }), HasSubstr("belongs to no graph"));
  EXPECT_EQ(graph.nodes().size(), 3);
}

TEST_F(Literals, CotangentsWeighSeveralResults) {
  const Value x = Of<float>({1, 2});
  const Value weights = x * 10;  // It counts as a constant.
  const Value square = x * x;
  EXPECT_THAT(Result(Gradients({{square, weights}}, {x})[0]),
              IsTensor(Tensor::Of<float>({20, 80})));
  EXPECT_THAT(Result(Gradients({{square * 3}, {square, Of<float>({-1})}, {x}}, {x})[0]),
              IsTensor(Tensor::Of<float>({5, 9})));
  const Gradient rows = RowSparseGradients({{ops::Gather(x, {1, 1}), weights}}, {x})[0];
  EXPECT_THAT(Result(rows.values), IsTensor(Tensor::Of<float>({30})));

  const Value wide = Of<double>({1, 1});
  const size_t before = graph.nodes().size();
  EXPECT_THAT(Refusal([&] { Gradients({{square, wide}}, {x}); }),
              HasSubstr("it is float64; expected float32"));
  EXPECT_EQ(graph.nodes().size(), before);
}

}  // namespace
}  // namespace sporadic::test
