#include "ops/fixture.h"

// The way from a trained session to one that serves.

namespace sporadic::test {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Not;

class Serving : public OperatorTest {
 protected:
  Serving() {
    for (int step = 0; step < 3; ++step) trained.Run({{"ids", ids}, {"labels", labels}});
  }

  static FuncGraph Model(bool trains, const std::string& table_name = "table") {
    std::mt19937 random(1);
    FuncGraph model;
    const Value table = model.Variable(table_name, RandomFloats(random, {20, 8}));
    const Value weights = model.Variable("weights", RandomFloats(random, {8, 1}));
    Value hidden = ops::Gather(table, model.Input("ids", DType::kInt32, {kUnknown}));
    if (trains) hidden = ops::Dropout(hidden, model.Constant("", Tensor::Scalar(0.5)));
    const Value scores = ops::MatMul(hidden, weights);
    model.Output("scores", scores);
    if (!trains) return model;
    const Value loss =
        ops::SigmoidCrossEntropyWithLogits(scores, model.Input("labels", DType::kFloat32));
    model.Output("loss", loss);
    Minimize(loss, {table}, Adagrad{0.5});
    Minimize(ops::Mul(weights, weights), {weights}, Adam{0.5});
    return model;
  }

  Tensor ScoresOf(const Session& session) const { return session.Run({{"ids", ids}})["scores"]; }

  Tensor TrainedScores() const {
    const TensorMap state = trained.state();
    Session serving(Model(false), TestedOptions());
    const Tensor initial = ScoresOf(serving);
    serving.SetState({{"table", state["table"]}, {"weights", state["weights"]}});
    EXPECT_THAT(ScoresOf(serving), Not(IsTensor(initial)));
    return ScoresOf(serving);
  }

  const Tensor ids = Tensor::Of<int>({3, 19, 3});
  const Tensor labels = Tensor::Of<float>({1, 0, 1}, {3, 1});
  const Session trained{Model(true), TestedOptions()};
};

TEST_F(Serving, ACheckpointLoadsWithoutItsOptimizerAndDropout) {
  Session serving(Model(false), TestedOptions());
  serving.RestoreState(trained.state());
  EXPECT_THAT(ScoresOf(serving), IsTensor(TrainedScores()));
}

TEST_F(Serving, ACheckpointListsTheVariablesOfAHandMadeOptimizer) {
  FuncGraph model = Model(false);
  const Value weights = model.Find("weights")->output();
  const Value rate = model.Variable("rate", Tensor::Scalar(0.5F));
  const Value sums = model.Variable("sums", Tensor::Zeros(DType::kFloat32, {8, 1}));
  const Value gradient = Gradients(std::get<Value>(model.output("scores")), {weights})[0];
  model.Apply(kPrimApplyAdagrad, {weights, sums, rate, gradient});
  model.Apply(kPrimAssign, {rate, ops::Mul(rate, rate)});
  Session training(model, TestedOptions());
  ScoresOf(training);
  const ScratchFolder folder;
  WriteState(folder / "state.npz", training.Checkpoint());

  Session serving(Model(false), TestedOptions());
  serving.RestoreState(ReadState(folder / "state.npz"));
  EXPECT_THAT(serving.state()["weights"], IsTensor(training.state()["weights"]));
  Session resumed(model, TestedOptions());
  resumed.RestoreState(ReadState(folder / "state.npz"));
  EXPECT_THAT(resumed.state()["sums"], IsTensor(training.state()["sums"]));

  FuncGraph smaller;
  smaller.Variable("table", serving.state()["table"]);
  EXPECT_THAT(Refusal([&] { Session(smaller).RestoreState(training.Checkpoint()); }),
              HasSubstr(R"(unknown variable "weights")"));
}

TEST_F(Serving, AMisspeltNameIsStillRefused) {
  Session misspelt(Model(false, "tabel"));
  EXPECT_THAT(Refusal([&] { misspelt.RestoreState(trained.state()); }),
              AllOf(HasSubstr(R"("table")"), HasSubstr(R"("tabel")")));
  Session serving(Model(false));
  for (const char* name : {"weight", "weight_adam_m", "weights_adam_w"}) {
    TensorMap state = trained.state();
    state.Add(name, state["weights"]);
    EXPECT_THAT(Refusal([&] { serving.RestoreState(state); }), HasSubstr(name));
    EXPECT_THAT(Refusal([&] { serving.SetState({{name, state["weights"]}}); }), HasSubstr(name));
  }
}

TEST_F(Serving, AFrozenGraphKeepsTheWeightsOfItsMomentAndNothingOfTraining) {
  const Tensor expected = TrainedScores();
  const FuncGraph frozen = trained.Freeze({"scores"});
  trained.Run({{"ids", ids}, {"labels", labels}});
  EXPECT_THAT(ToString(frozen), Not(AnyOf(HasSubstr("Apply"), HasSubstr("Dropout"),
                                          HasSubstr("labels"), HasSubstr("adam"))));
  const ScratchFolder folder;
  WriteGraph(folder / "model.sporadic", frozen);
  const Session serving(ReadGraph(folder / "model.sporadic"), TestedOptions());
  EXPECT_EQ(serving.state().size(), 0);
  EXPECT_THAT(ScoresOf(serving), IsTensor(expected));
}

TEST_F(Serving, FreezingTakesAllOutputsOrKnownOnes) {
  EXPECT_EQ(trained.Freeze().outputs().size(), 2);
  EXPECT_THAT(Refusal([&] { trained.Freeze({"score"}); }), HasSubstr(R"(did you mean "scores")"));
}

}  // namespace
}  // namespace sporadic::test
