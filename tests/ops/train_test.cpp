#include <sporadic/conformance.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;

::testing::AssertionResult SameBits(const TensorMap& got, const TensorMap& want) {
  if (got.size() != want.size()) return ::testing::AssertionFailure() << "the names differ";
  for (const auto& [name, tensor] : want) {
    if (!Identical(got[name], want[name]))
      return ::testing::AssertionFailure() << name << " differs";
  }
  return ::testing::AssertionSuccess();
}

/// One element and what an optimiser remembers of it, by the formulas of the papers.
struct Learner {
  void Step(const Sgd& /*sgd*/, double rate, double grad, int /*step*/) { value -= rate * grad; }
  void Step(const Adagrad& adagrad, double rate, double grad, int /*step*/) {
    squares += grad * grad;
    value -= rate * grad / (std::sqrt(adagrad.initial_accumulator + squares) + adagrad.epsilon);
  }
  void Step(const Adam& adam, double rate, double grad, int step) {
    mean = adam.beta1 * mean + (1 - adam.beta1) * grad;
    squares = adam.beta2 * squares + (1 - adam.beta2) * grad * grad;
    const double unbiased_mean = mean / (1 - std::pow(adam.beta1, step));
    const double unbiased_squares = squares / (1 - std::pow(adam.beta2, step));
    value -= rate * unbiased_mean / (std::sqrt(unbiased_squares) + adam.epsilon);
  }

  double value = 0;
  double mean = 0;
  double squares = 0;
};

class EachOptimizer : public OperatorTest, public ::testing::WithParamInterface<Optimizer> {
 protected:
  /// The variable "w", which is fed "grad", "rate" and, if `is_sparse`, "rows".
  static FuncGraph Stepper(const Tensor& initial, bool is_sparse) {
    FuncGraph model;
    Optimizer optimizer = GetParam();
    std::visit([&](auto& chosen) { chosen.learning_rate = model.Input("rate", DType::kFloat64); },
               optimizer);
    ApplyGradient(model.Variable("w", initial),
                  {model.Input("grad", initial.dtype()),
                   is_sparse ? model.Input("rows", DType::kInt64) : Value()},
                  optimizer);
    return model;
  }

  static TensorMap Batch(const Tensor& grad, const Ints& rows, double rate = 0.5) {
    return {{"grad", grad}, {"rate", Tensor::Scalar(rate)}, {"rows", Tensor::Of(rows)}};
  }

  /// Takes three steps with `batch` rows each or, if that is negative, dense ones.
  void ExpectSteps(DType dtype, int64_t height, int64_t width, int64_t batch) {
    const bool is_sparse = batch >= 0;
    std::vector<Learner> learners(height * width);
    const Session session(Stepper(Tensor::Zeros(dtype, {height, width}), is_sparse),
                          TestedOptions());
    for (int step = 1; step <= 3; ++step) {
      const double rate = 0.25 / step;
      const Ints rows = is_sparse ? RandomIndices(random(), batch, height) : Ints();
      const int64_t count = is_sparse ? batch : height;
      const std::vector<Exact> grad = RandomExact(random(), count * width, dtype);
      TensorMap feeds{{"grad", Make(grad, dtype, {count, width})}, {"rate", Tensor::Scalar(rate)}};
      if (is_sparse) feeds.Add("rows", Tensor::Of(rows));
      session.Run(feeds);

      std::map<int64_t, double> sums;
      for (int64_t i = 0; i < count * width; ++i)
        sums[is_sparse ? rows[i / width] * width + i % width : i] += grad[i].real();
      for (const auto& sum : sums) {
        std::visit(
            [&](const auto& chosen) { learners[sum.first].Step(chosen, rate, sum.second, step); },
            GetParam());
      }
    }
    std::vector<Exact> expected(learners.size());
    std::ranges::transform(learners, expected.begin(), &Learner::value);
    EXPECT_EQ(Mismatch(session.state()["w"], Make(expected, dtype, {height, width})), std::nullopt)
        << height << " by " << width << ", batch " << batch;
  }
};

constexpr std::array kOptimizerNames{"Sgd", "Adagrad", "Adam"};
const Optimizer kOptimizers[] = {Sgd{}, Adagrad{.initial_accumulator = 0.5, .epsilon = 0.125},
                                 Adam{.beta1 = 0.8, .beta2 = 0.9, .epsilon = 0.125}};
INSTANTIATE_TEST_SUITE_P(Of, EachOptimizer, ::testing::ValuesIn(kOptimizers),
                         [](const auto& tried) { return kOptimizerNames[tried.param.index()]; });

TEST_P(EachOptimizer, FollowsItsPaperDenseAndRowByRow) {
  ForEachInstructionSet([&] {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      for (const auto& [height, width] : {std::pair(1, 1), {5, 0}, {7, 3}, {40, 67}, {3001, 17}}) {
        for (const int64_t batch : {-1, 0, 1, 4, height}) ExpectSteps(dtype, height, width, batch);
      }
    }
  });
}

TEST_P(EachOptimizer, SumsRepeatedRowsInTheSameOrderAtEveryThreadCount) {
  Ints rows = SkewedRows(random(), 3000, 20'000);
  std::ranges::shuffle(rows, random());
  const TensorMap batch = Batch(RandomFloats(random(), {std::ssize(rows), 9}), rows);
  const FuncGraph model = Stepper(RandomFloats(random(), {3000, 9}), true);
  const auto state_at = [&](int threads) {
    const Session session(model, TestedOptions(threads));
    session.Run(batch);
    return session.state();
  };
  const TensorMap state = state_at(1);
  for (const int threads : {2, 7}) EXPECT_TRUE(SameBits(state_at(threads), state));
}

TEST_P(EachOptimizer, ARefusedStepChangesNothing) {
  const Session session(Stepper(RandomFloats(random(), {4, 2}), true), TestedOptions());
  const Tensor grad = RandomFloats(random(), {3, 2});
  for (int step = 0; step < 2; ++step) {
    // Clones, as a variable that is still held would be copied rather than written.
    TensorMap before;
    for (const auto& [name, tensor] : session.state())
      before.Add(name, std::get<Tensor>(tensor).Clone());
    EXPECT_THAT(Refusal([&] { session.Run(Batch(grad, {0, 4, -1})); }),
                HasSubstr("indices[1] = 4 is outside [0, 4), the rows of var"));
    EXPECT_THAT(Refusal([&] { session.Run(Batch(grad, {0, 1, 2}, INFINITY)); }),
                HasSubstr("lr = inf is not finite"));
    EXPECT_TRUE(SameBits(session.state(), before));
    session.Run(Batch(grad, {0, 3, 1}));
    EXPECT_FALSE(SameBits(session.state(), before));
  }
}

TEST_P(EachOptimizer, AStepIsUndoneIfALaterNodeFails) {
  for (const bool is_sparse : {false, true}) {
    for (const bool is_read_later : {false, true}) {
      SCOPED_TRACE(testing::Message() << "sparse " << is_sparse << ", read " << is_read_later);
      FuncGraph model;
      const Value w = model.Variable("w", RandomFloats(random(), {50, 3}));
      const Value rate = model.Constant("", Tensor::Scalar(0.5));
      const Value rows = model.Constant("", Tensor::Of<int>({7, 3, 7}));
      const auto add_step = [&] {
        Minimize(ops::Tanh(ops::Dropout(is_sparse ? ops::Gather(w, rows) : w, rate)), {w},
                 GetParam());
      };
      add_step();
      if (is_read_later) add_step();
      const Value table = is_read_later ? w : model.Constant("", RandomFloats(random(), {50}));
      model.Output("row", ops::Gather(table, model.Input("row", DType::kInt32)));

      const Session session(model, TestedOptions());
      Session unfailing(model, TestedOptions());
      unfailing.SetState(session.state());
      for (int step = 0; step < 3; ++step) {
        EXPECT_THAT(Refusal([&] { session.Run({{"row", Tensor::Scalar(50)}}); }),
                    HasSubstr("outside"));
        EXPECT_TRUE(SameBits(session.state(), unfailing.state()));
        const TensorMap good{{"row", Tensor::Scalar(7)}};
        EXPECT_TRUE(SameBits(session.Run(good), unfailing.Run(good)));
      }
    }
  }
}

TEST_P(EachOptimizer, MakesNoPassOverTheOtherRows) {
  const Session session(Stepper(Tensor::Zeros(DType::kFloat32, {kVast, 0}), true), TestedOptions());
  const Tensor grad = Tensor::Zeros(DType::kFloat32, {3, 0});
  EXPECT_EQ(Refusal([&] { session.Run(Batch(grad, {kVast - 1, 0, kVast - 1})); }), "(accepted)");
}

TEST_P(EachOptimizer, TrainsATableAndItsSlotsInPlace) {
  FuncGraph model;
  const Value table = model.Variable("table", RandomFloats(random(), {100, 4}));
  Minimize(ops::Tanh(ops::Gather(table, model.Constant("", Tensor::Of<int>({7, 3, 7})))), {table},
           GetParam());
  SessionOptions options = TestedOptions();
  for (const AnfNode* node : model.nodes()) {
    if (node->as<Parameter>() == nullptr) continue;
    model.Output(node->name, node->output());
    options.device_outputs.push_back(node->name);
  }
  EXPECT_THAT(ToString(model), HasSubstr("SparseApply"));
  const Session session(model, options);
  const auto step = [&] {
    std::vector<const void*> buffers;
    for (const auto& [name, tensor] : session.Run())
      buffers.push_back(std::get<Tensor>(tensor).data());
    return buffers;
  };
  const std::vector<const void*> first = step();  // It copies the initial values.
  EXPECT_EQ(step(), first);
}

TEST_P(EachOptimizer, LeavesAValueThatWasReadAsItWas) {
  const Session session(Stepper(RandomFloats(random(), {4, 2}), true), TestedOptions());
  const TensorMap batch = Batch(RandomFloats(random(), {1, 2}), {2});
  session.Run(batch);
  const Tensor held = session.state()["w"];
  const Tensor copy = held.Clone();
  session.Run(batch);
  EXPECT_THAT(held, IsTensor(copy));
  EXPECT_FALSE(Identical(session.state()["w"], copy));
}

class Training : public OperatorTest {
 protected:
  Value Scalar(const std::string& name, float value) {
    return graph().Variable(name, Tensor::Scalar(value));
  }

  std::vector<std::string> StateNames() {
    std::vector<std::string> names;
    for (const auto& [name, tensor] : Session(graph()).state()) names.push_back(name);
    return names;
  }
};

TEST_F(Training, TakesAllGradientsBeforeTheFirstStep) {
  const Value a = Scalar("a", 3);
  const Value b = Scalar("b", 5);
  graph().Output("before", ops::Mul(a, b));
  Minimize(ops::Mul(a, b), {a, b}, Sgd{.learning_rate = 0.5});
  graph().Output("after", ops::Stack({a, b}));
  const TensorMap got = Session(graph(), TestedOptions()).Run();
  EXPECT_THAT(got["before"], IsTensor(Tensor::Scalar(15.F)));
  EXPECT_THAT(got["after"], IsTensor(Tensor::Of<float>({0.5, 3.5})));
}

TEST_F(Training, FollowsALearningRateThatTheGraphSchedules) {
  const Value w = Scalar("w", 0);
  const Value rate = Scalar("rate", 4);
  Minimize(w, {w}, Sgd{rate});
  ops::Assign(rate, ops::Mul(rate, Constant(Tensor::Scalar(0.5F))));
  const Session session(graph(), TestedOptions());
  for (int step = 0; step < 3; ++step) session.Run();
  EXPECT_THAT(session.state()["w"], IsTensor(Tensor::Scalar(-7.F)));
}

TEST_F(Training, NamesItsSlotsAfterTheVariableAndSharesThem) {
  const Value w = Scalar("w", 1);
  for (const Optimizer& optimizer : {Optimizer(Adam{}), {Sgd{}}, {Adagrad{}}, {Adam{}}})
    ApplyGradient(w, {w}, optimizer);
  EXPECT_THAT(StateNames(),
              ElementsAre("w", "w_adam_m", "w_adam_v", "w_adam_step", "w_adagrad_accum"));
  const Session session(graph(), TestedOptions());
  session.Run();
  EXPECT_THAT(session.state()["w_adam_step"], IsTensor(Tensor::Scalar<int64_t>(2)));
}

TEST_F(Training, ARefusalLeavesTheGraphUnchanged) {
  const Value w = graph().Variable("w", Tensor::Zeros(DType::kFloat32, {3}));
  const Value unused = Scalar("unused", 1);
  const Value half = graph().Variable("half", Tensor::Zeros(DType::kFloat16, {}));
  const Value x = graph().Input("unused_adam_v", DType::kFloat32, {2});
  const Value loss = ops::Exp(w);
  FuncGraph other;
  const Value foreign = other.Input("rate", DType::kFloat32);
  const size_t nodes = graph().nodes().size();
  const std::pair<std::function<void()>, std::string> faults[] = {
      {[&] { Minimize(loss, {}, Sgd{}); }, "there is no variable to train"},
      {[&] { Minimize(loss, {w, Value()}, Sgd{}); }, "a variable to train is undefined"},
      {[&] { Minimize(loss, {w, x}, Sgd{}); }, R"("unused_adam_v" is not a dense variable)"},
      {[&] { Minimize(loss, {w, w}, Adam{}); }, R"(the variable "w" is given twice)"},
      {[&] { Minimize(loss, {w, unused}, Adagrad{}); }, R"(has no gradient for "unused")"},
      {[&] { Minimize(loss, {w, half}, Sgd{}); }, R"(a step of "half": var is float16)"},
      {[&] { Minimize(loss, {w}, Adam{.beta1 = 1}); }, "beta1 = 1 is outside [0, 1)"},
      {[&] { Minimize(loss, {w}, Sgd{NAN}); }, "lr = nan is not finite"},
      {[&] { Minimize(loss, {w}, Sgd{foreign}); }, "the learning rate belongs to another graph"},
      {[&] { Minimize(loss, {w}, Adagrad{.initial_accumulator = -1}); },
       "initial_accumulator = -1"},
      {[&] { ApplyGradient(w, {}, Adam{}); }, "the gradient is undefined"},
      {[&] { ApplyGradient(w, {x}, Adam{}); },
       "the shape of grad ([2]) must equal that of var ([3])"},
      {[&] { ApplyGradient(w, {x, x}, Adam{}); }, "indices is float32"},
      {[&] { ApplyGradient(unused, {unused}, Adam{}); }, R"(the name "unused_adam_v" is taken)"}};
  for (const auto& [action, words] : faults) {
    EXPECT_THAT(Refusal(action), HasSubstr(words));
    EXPECT_EQ(graph().nodes().size(), nodes) << words;
  }
}

TEST_F(Training, RefusesAVariableAsItsOwnSlot) {
  const Value w = Scalar("w", 1);
  ops::ApplyAdagrad(w, w, Constant(Tensor::Scalar(0.5)), w, 0, {.name = "n"});
  EXPECT_THAT(Refusal([&] { Session(graph(), TestedOptions()).Run(); }),
              AllOf(HasSubstr(R"(node "n")"), HasSubstr("var and accum name the same variable")));
}

TEST_F(Training, TheBuildersOfUpdatesAddTheOptimizersNodes) {
  const Value rows = Constant({1, 1});
  const Value grad = Constant(Tensor::Of<float>({1, -3}));
  const Value rate = Constant(Tensor::Scalar(0.5));
  const auto vector = [&](const std::string& name) {
    return graph().Variable(name, Tensor::Zeros(DType::kFloat32, {2}));
  };
  const Value built = vector("built");
  const Value accum = vector("accum");
  const ops::Moments moments{vector("m"), vector("v"),
                             graph().Variable("step", Tensor::Scalar<int64_t>(0))};
  ops::ApplyGradientDescent(built, rate, grad);
  ops::SparseApplyGradientDescent(built, rate, grad, rows);
  ops::ApplyAdagrad(built, accum, rate, grad, 2);
  ops::SparseApplyAdagrad(built, accum, rate, grad, rows, 2);
  ops::ApplyAdam(built, moments, rate, grad, {0.25, 0.5, 3});
  ops::SparseApplyAdam(built, moments, rate, grad, rows, {0.25, 0.5, 3});
  const Value w = vector("w");
  for (const Optimizer& optimizer :
       {Optimizer(Sgd{rate}), {Adagrad{rate, 0, 2}}, {Adam{rate, 0.25, 0.5, 3}}}) {
    ApplyGradient(w, {grad}, optimizer);
    ApplyGradient(w, {grad, rows}, optimizer);
  }
  const Session session(graph(), TestedOptions());
  session.Run();
  EXPECT_THAT(session.state()["built"], IsTensor(session.state()["w"]));
}

/// Every kind of state: dense and row-sparse Adam, dropout, both samplers, noise and a counter. Its
/// seeds come from system entropy, so only a saved state can repeat a run.
class ResumedTraining : public OperatorTest {
 protected:
  static constexpr int64_t kWords = 50;
  static constexpr int kSteps = 4;

  ResumedTraining() {
    const Value table = graph().Variable("table", RandomFloats(random(), {kWords, 8}));
    const Value weights = graph().Variable("weights", RandomFloats(random(), {8, kWords}));
    const Value rate = graph().Variable("rate", Tensor::Scalar(0.125));
    const Value words =
        ops::RandomChoice(Constant(RandomFloats(random(), {kWords})), Constant(Ints{20}));
    const Value labels =
        ops::LogUniformCandidateSampler(ops::ExpandDims(words, 1), {20, kWords}).sampled_candidates;
    const Value noisy = ops::Add(ops::Gather(table, words), ops::StandardNormal(Constant({20, 8})));
    const Value logits = ops::MatMul(ops::Dropout(noisy, Constant(Tensor::Scalar(0.25))), weights);
    const Value loss = ops::SparseSoftmaxCrossEntropyWithLogits(logits, labels);
    graph().Output("loss", loss);
    Minimize(loss, {table, weights}, Adam{rate});
    ops::Assign(rate, ops::Mul(rate, Constant(Tensor::Scalar(0.9))));
  }

  void ExpectResumes(const FuncGraph& later_graph, int later_threads) {
    EXPECT_THAT(ToString(later_graph),
                AllOf(HasSubstr(" ApplyAdam"), HasSubstr("SparseApplyAdam")));
    const Session unbroken(graph(), TestedOptions(1));
    for (int step = 0; step < kSteps; ++step) unbroken.Run();
    WriteState(folder / "state.npz", unbroken.state());

    Session resumed(later_graph, TestedOptions(later_threads));
    EXPECT_FALSE(SameBits(resumed.state(), unbroken.state()));
    resumed.RestoreState(ReadState(folder / "state.npz"));
    for (int step = 0; step < kSteps; ++step) EXPECT_TRUE(SameBits(resumed.Run(), unbroken.Run()));
    EXPECT_TRUE(SameBits(resumed.state(), unbroken.state()));
    EXPECT_THAT(resumed.state()["table_adam_step"],
                IsTensor(Tensor::Scalar<int64_t>(int64_t{2} * kSteps)));
  }

  const ScratchFolder folder;
};

TEST_F(ResumedTraining, ContinuesBitForBitInANewSession) { ExpectResumes(graph(), 7); }

TEST_F(ResumedTraining, ContinuesBitForBitFromAGraphFile) {
  WriteGraph(folder / "graph.json", graph());
  ExpectResumes(ReadGraph(folder / "graph.json"), 2);
}

}  // namespace
}  // namespace sporadic::test
