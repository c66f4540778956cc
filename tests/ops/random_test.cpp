#include <sporadic/conformance.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/fixture.h"
#include "ops/philox.h"

namespace sporadic::test {
namespace {

constexpr ops::Seeds kStreamSeeds{-5, int64_t{1} << 40};
/// Within a block, a tile and a task, and beyond each.
constexpr std::array<int64_t, 6> kDrawCounts{1, 0, 6, 1025, 70'001, 3};

/// The uniform numbers that a node's runs must use.
class ExpectedStream {
 public:
  std::vector<double> Next(int64_t count, DType dtype) {
    const int64_t words_each = SizeOf(dtype) / 4;
    std::vector<double> uniforms;
    for (int64_t word = 0; word < count * words_each; word += words_each) {
      const auto block = PhiloxBlock(kStreamSeeds, block_ + word / 4);
      const double first = block[word % 4];
      uniforms.push_back(words_each == 1
                             ? std::fmod(first * 0x1p-23, 1)
                             : std::fmod(first * 0x1p-20, 1) + block[word % 4 + 1] * 0x1p-52);
    }
    block_ += (count * words_each + 3) / 4;
    return uniforms;
  }

 private:
  int64_t block_ = 0;
};

Tensor VectorOfReals(const std::vector<double>& numbers, DType dtype) {
  return Make({numbers.begin(), numbers.end()}, dtype, {std::ssize(numbers)});
}

class RandomOperator : public OperatorTest {
 protected:
  /// Calls `body` with a fresh session and stream, for each instruction set and thread count.
  void ForEachSession(const FuncGraph& model,
                      const std::function<void(const Session&, ExpectedStream&)>& body) {
    ForEachInstructionSet([&] {
      std::vector<int> counts = FurtherThreadCounts();
      counts.push_back(1);
      for (const int threads : counts) {
        ExpectedStream stream;
        body(Session(model, TestedOptions(threads)), stream);
      }
    });
  }

  static TensorMap Count(int64_t count) { return {{"shape", Tensor::Of<int64_t>({count})}}; }
  static Value ShapeInput(FuncGraph& model) { return model.Input("shape", DType::kInt64, {1}); }
};

TEST_F(RandomOperator, UniformRealFollowsItsStreamRunAfterRun) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    FuncGraph model;
    model.Output("y", ops::UniformReal(ShapeInput(model), kStreamSeeds, dtype));
    ForEachSession(model, [&](const Session& session, ExpectedStream& stream) {
      for (const int64_t count : kDrawCounts) {
        EXPECT_THAT(session.Run(Count(count))["y"],
                    IsTensor(VectorOfReals(stream.Next(count, dtype), dtype)));
      }
    });
  }
}

TEST_F(RandomOperator, StandardNormalFollowsItsStreamRunAfterRun) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    FuncGraph model;
    model.Output("y", ops::StandardNormal(ShapeInput(model), kStreamSeeds, dtype));
    ForEachSession(model, [&](const Session& session, ExpectedStream& stream) {
      for (const int64_t count : kDrawCounts) {
        const std::vector<double> uniforms = stream.Next(count + count % 2, dtype);
        std::vector<double> normals;
        for (int64_t i = 0; i < count; ++i) {
          const double radius = std::sqrt(-2 * std::log(std::max(uniforms[i - i % 2], 1e-7)));
          const double angle = 2 * std::numbers::pi * uniforms[i | 1];
          normals.push_back(radius * (i % 2 == 0 ? std::sin(angle) : std::cos(angle)));
        }
        EXPECT_EQ(Mismatch(session.Run(Count(count))["y"], VectorOfReals(normals, dtype)),
                  std::nullopt);
      }
    });
  }
}

TEST_F(RandomOperator, StandardNormalHasTheMomentsOfOne) {
  const Tensor y = Evaluate(ops::StandardNormal(Constant({400, 500}), kStreamSeeds))[0];
  const auto moment = [&](int power) {
    double sum = 0;
    for (const float number : y.values<float>()) sum += std::pow(number, power);
    return sum / static_cast<double>(y.size());
  };
  // Each bound is four to five standard errors.
  EXPECT_NEAR(moment(1), 0, 0.01);
  EXPECT_NEAR(moment(2), 1, 0.015);
  EXPECT_NEAR(moment(4), 3, 0.1);
}

TEST_F(RandomOperator, ZeroSeedsDifferFromSessionToSession) {
  graph().Output("y", ops::UniformReal(Constant(Ints{8})));
  const auto draw = [&] { return Session(graph(), TestedOptions()).Run()["y"]; };
  EXPECT_FALSE(Identical(draw(), draw()));
}

TEST_F(RandomOperator, DropoutFollowsItsStreamWhichARateOfZeroDoesNotMove) {
  for (const DType dtype : Members(dtypes::kFloat)) {
    FuncGraph model;
    model.Output("y", ops::Dropout(model.Input("x", dtype), model.Input("rate", DType::kFloat64),
                                   kStreamSeeds));
    ForEachSession(model, [&](const Session& session, ExpectedStream& stream) {
      for (const int64_t count : kDrawCounts) {
        std::vector<double> x(count);
        std::ranges::generate(x, [&] { return 1 + Below(9); });
        const Tensor given = VectorOfReals(x, dtype);
        const auto run = [&](double rate) {
          return session.Run({{"x", given}, {"rate", Tensor::Scalar(rate)}})["y"];
        };
        EXPECT_THAT(run(0), IsTensor(given));
        EXPECT_THAT(Refusal([&] { run(1); }), HasSubstr("rate = 1 is outside [0, 1)"));
        const std::vector<double> uniforms = stream.Next(count, DType::kFloat32);
        for (int64_t i = 0; i < count; ++i) x[i] *= uniforms[i] < 0.75 ? 0 : 4;
        EXPECT_THAT(run(0.75), IsTensor(VectorOfReals(x, dtype)));
      }
    });
  }
}

TEST_F(RandomOperator, DropoutOfASparseTensorDropsItsStoredValues) {
  const Sparse x = Distinct(RandomSparse({9, 7}, 30));
  const Value rate = Constant(Tensor::Scalar(0.5F));
  const std::vector<Tensor> y =
      Evaluate({ops::Dropout(Feed(AsVector(x.values())), rate, kStreamSeeds),
                ops::Dropout(Feed(AsCoo(x)), rate, kStreamSeeds).values,
                ops::Dropout(Feed(AsCsr(x)), rate, kStreamSeeds).values});
  EXPECT_FALSE(Identical(y[0], AsVector(x.values())));
  EXPECT_THAT(y[1], IsTensor(y[0]));
  EXPECT_THAT(y[2], IsTensor(y[0]));
}

Tensor ExpectedChoices(const std::vector<double>& weights, const std::vector<double>& uniforms) {
  std::vector<double> ends(weights.size());
  std::partial_sum(weights.begin(), weights.end(), ends.begin());
  Ints choices;
  for (const double uniform : uniforms)
    choices.push_back(std::ranges::upper_bound(ends, uniform * ends.back()) - ends.begin());
  return Tensor::Of(choices);
}

TEST_F(RandomOperator, RandomChoiceFollowsItsStreamWithConstantOrFedWeights) {
  for (const int64_t classes : {1, 2, 37, 40'000}) {
    const auto draw_weights = [&] {
      std::vector<double> weights(classes);
      std::ranges::generate(weights, [&] { return Below(4); });
      weights[Below(classes)] = 3;
      return weights;
    };
    const std::vector<double> constant = draw_weights();
    FuncGraph model;
    const Value shape = ShapeInput(model);
    model.Output("of_constant",
                 ops::RandomChoice(model.Constant("", Tensor::Of(constant)), shape, kStreamSeeds));
    model.Output("of_fed",
                 ops::RandomChoice(model.Input("weights", DType::kFloat32), shape, kStreamSeeds));
    ForEachSession(model, [&](const Session& session, ExpectedStream& stream) {
      for (const int64_t count : kDrawCounts) {
        const std::vector<double> fed = draw_weights();
        TensorMap inputs = Count(count);
        inputs.Add("weights", VectorOfReals(fed, DType::kFloat32));
        const TensorMap got = session.Run(inputs);
        const std::vector<double> uniforms = stream.Next(count, DType::kFloat64);
        EXPECT_THAT(got["of_constant"], IsTensor(ExpectedChoices(constant, uniforms)));
        EXPECT_THAT(got["of_fed"], IsTensor(ExpectedChoices(fed, uniforms)));
      }
    });
  }
}

TEST_F(RandomOperator, RandomChoiceNamesTheFirstBadWeightAndStaysInPlace) {
  graph().Output("y", ops::RandomChoice(graph().Input("weights", DType::kFloat64),
                                        Constant(Ints{9}), kStreamSeeds));
  const Session session(graph(), TestedOptions());
  std::vector<double> weights(70'000, 1);
  const auto run = [&] { return session.Run({{"weights", Tensor::Of(weights)}})["y"]; };
  weights[40'000] = weights[69'999] = -1;
  EXPECT_THAT(Refusal(run), HasSubstr("(RandomChoice): weights[40000] is negative or not finite"));
  weights[40'000] = weights[69'999] = 0;
  EXPECT_THAT(run(), IsTensor(ExpectedChoices(weights, ExpectedStream().Next(9, DType::kFloat64))));
}

TEST_F(RandomOperator, InfersAllThatIsKnown) {
  const Value x = Input(DType::kFloat32, {kUnknown, 3});
  EXPECT_EQ(Inferred({ops::UniformReal(Constant({2, 5})), ops::StandardNormal(ops::TensorShape(x)),
                      ops::RandomChoice(Input(DType::kFloat64), Input(DType::kInt32, {2})),
                      ops::Dropout(x, Input(DType::kFloat32))}),
            "[2, 5] [?, 3] [?, ?] [?, 3]");
}

}  // namespace
}  // namespace sporadic::test
