#include <thread>

#include "runtime/helpers.h"

namespace sporadic::test {
namespace {

TEST(Session, ChecksItsInputs) {
  FuncGraph graph;
  graph.Output("y", graph.Input("x", DType::kInt64, {2}));
  const Session session(graph);
  const auto refusal = [&](const TensorMap& inputs) {
    return Refusal([&] { session.Run(inputs); });
  };
  EXPECT_EQ(refusal({}), R"(input "x" is missing; expected int64[2])");
  EXPECT_EQ(refusal({{"x", Ints({1})}}), R"(input "x": got int64[1]; expected int64[2])");
  EXPECT_THAT(refusal({{"x", Tensor::Of<float>({1, 2})}}), HasSubstr("got float32[2]"));
  EXPECT_THAT(refusal({{"x", Tensor()}}), HasSubstr("undefined"));
  EXPECT_THAT(refusal({{"x", CooTensor()}}), HasSubstr("got a coo tensor; expected dense"));
  EXPECT_THAT(refusal({{"X", Ints({1, 2})}}), HasSubstr(R"(did you mean "x"?)"));
  EXPECT_THAT(refusal({{"x", Ints({1, 2})}, {"x", Ints({1, 2})}}), HasSubstr("given twice"));
}

TEST(Session, TellsWhoseFaultAnErrorIs) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kInt64);
  graph.Output("total", graph.Apply(kPrimTestBucket, {Add(x, x)}, {{"count", 1}}).output(1));
  const auto kind = [&](int64_t value, const SessionOptions& options, const RunOptions& run = {}) {
    return KindOfRefusal([&] { Session(graph, options).Run({{"x", Ints({value})}}, run); });
  };
  EXPECT_EQ(kind(-1, {}), "bad_input");
  EXPECT_EQ(kind(1, {.memory_limit = 7}), "limit");
  EXPECT_EQ(kind(1, {}, {.deadline = std::chrono::steady_clock::now()}), "cancelled");
  EXPECT_EQ(kind(1, {.device = "mock"}), "internal");
}

TEST(Session, ChecksASparseInputsDenseShapeAndAddsItsBatchPointers) {
  FuncGraph graph;
  graph.Output("same", graph.CsrInput("a", DType::kInt64, {1, 4}, DType::kInt64));
  const Session session(graph);
  CsrTensor matrix{Ints({0, 2}), Ints({1, 3}), Ints({7, 8}), Ints({1, 4})};
  EXPECT_THAT(session.Run({{"a", matrix}}).csr("same").batch_pointers, IsTensor(Ints({0, 2})));
  matrix.dense_shape = Ints({1, 5});
  EXPECT_EQ(Refusal([&] { session.Run({{"a", matrix}}); }),
            R"(input "a": got the dense shape [1, 5]; expected [1, 4])");
}

TEST(Session, RefusesASparseOutputWhosePartsDisagree) {
  FuncGraph graph;
  graph.Output("s",
               CooValue{graph.Constant("", Tensor::Of<int64_t>({0, 1}, {2, 1})),
                        graph.Input("values", DType::kInt64), graph.Input("shape", DType::kInt64)});
  const Session session(graph);
  const auto refusal = [&](const Tensor& values, const Tensor& shape) {
    return Refusal([&] { session.Run({{"values", values}, {"shape", shape}}); });
  };
  EXPECT_EQ(refusal(Ints({5, 6}), Ints({2})), "(accepted)");
  EXPECT_EQ(refusal(Ints({5}), Ints({2})),
            R"(output "s": values has shape [1], but indices has 2 entries)");
  EXPECT_THAT(refusal(Ints({5, 6}), Ints({2, 2})), HasSubstr("indices has shape [2, 1]"));
  EXPECT_THAT(refusal(Ints({5, 6}), Ints({-2})), HasSubstr("negative"));
}

TEST(Session, RunsListsStringsAndSizesThatDependOnTheData) {
  FuncGraph graph;
  const Value words = graph.Input("words", DType::kString);
  graph.Output(
      "joined",
      graph.Apply(kPrimTestJoin, {std::vector{words, words}}, {{"separator", "+"}}).output());
  const CNode& split =
      graph.Apply(kPrimTestBucket, {graph.Input("x", DType::kInt64)}, {{"count", 3}});
  graph.Output("twice", Add(split.list()[1], split.list()[1]));
  graph.Output("total", split.output(1));
  const Session session(graph);

  TensorMap outputs =
      session.Run({{"words", Tensor::Of<std::string>({"a", ""})}, {"x", Ints({1, 2, 4})}});
  EXPECT_THAT(outputs["joined"], IsTensor(Tensor::Of<std::string>({"a+a", "+"})));
  EXPECT_THAT(outputs["twice"], IsTensor(Ints({2, 8})));
  EXPECT_THAT(outputs["total"], IsTensor(Tensor::Scalar<int64_t>(3)));
  outputs = session.Run({{"words", Tensor::Of<std::string>({})}, {"x", Ints({7, 3, 3})}});
  EXPECT_THAT(outputs["twice"], IsTensor(Ints({14})));
}

TEST(Session, InfersAgainWhenOnlyAValueThatInferenceReadsChanges) {
  FuncGraph graph;
  const Value ids = graph.Constant("ids", Ints({0}));
  graph.Output("y", ops::SparseSegmentSumWithNumSegments(graph.Constant("x", Ints({5})), ids, ids,
                                                         graph.Input("n", DType::kInt64)));
  const Session session(graph);
  const auto run = [&](int64_t n) { return session.Run({{"n", Tensor::Scalar(n)}})["y"]; };
  EXPECT_THAT(run(1), IsTensor(Ints({5})));
  EXPECT_THAT(run(3), IsTensor(Ints({5, 0, 0})));
  EXPECT_THAT(Refusal([&] { run(-1); }), HasSubstr("num_segments = -1 is negative"));
  EXPECT_THAT(Refusal([&] { run(-1); }), HasSubstr("num_segments = -1 is negative"));
  EXPECT_THAT(run(3), IsTensor(Ints({5, 0, 0})));
}

TEST(Session, OutputsOutliveBorrowedInputsLaterRunsAndTheSession) {
  TensorMap first;
  {
    FuncGraph graph;
    const Value x = graph.Input("x", DType::kInt64);
    graph.Output("same", graph.Apply(kPrimTestForward, {x}).output());
    graph.Output("sum", Add(x, x));
    const Session session(graph);
    std::vector<int64_t> memory{1, 2};
    first = session.Run({{"x", Tensor::Borrow(memory.data(), {2})}});
    memory[0] = 50;
    session.Run({{"x", Tensor::Borrow(memory.data(), {2})}});
  }
  EXPECT_THAT(first["same"], IsTensor(Ints({1, 2})));
  EXPECT_THAT(first["sum"], IsTensor(Ints({2, 4})));
}

TEST(Session, ReportsTheFirstFailingNodeAtEveryThreadCount) {
  FuncGraph graph;
  const Value large = graph.Input("large", DType::kInt64);
  const Value bad = graph.Input("bad", DType::kInt64);
  graph.Output("a", Add(Add(large, graph.Input("minus", DType::kInt64)), large, "first"));
  graph.Output("b", Add(bad, bad, "second"));
  const TensorMap inputs{{"large", Ints(std::vector<int64_t>(100'000, 1))},
                         {"minus", Ints(std::vector<int64_t>(100'000, -2))},
                         {"bad", Ints({-1})}};
  for (const int threads : {1, 2, 7}) {
    EXPECT_EQ(Refusal([&] { Session(graph, {.threads = threads}).Run(inputs); }),
              R"(node "first" (TestAdd): x is negative)");
  }
}

TEST(Session, GivesIndependentHeavyNodesALaneEachAndRunsLightOnesInline) {
  FuncGraph graph;
  for (const char* name : {"a", "b"}) {
    const Value x = graph.Input(name, DType::kInt64);
    graph.Output(name, Add(x, x));
  }
  const Session session(graph, {.threads = 2});
  const auto last_lane = [&](size_t size) {
    const Tensor x = Ints(std::vector<int64_t>(size, 1));
    Profile profile;
    EXPECT_THAT(session.Run({{"a", x}, {"b", x}}, profile)["b"],
                IsTensor(Ints(std::vector<int64_t>(size, 2))));
    return profile.at(1).lane;
  };
  EXPECT_EQ(last_lane(10), 0);
  EXPECT_EQ(last_lane(100'000), 1);
}

TEST(Session, ServesManyThreadsWithValidAndInvalidRequestsOfManySizes) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kInt64);
  graph.Output("y", Add(Add(x, x), x));
  const Session session(graph, {.threads = 2});
  std::vector<std::jthread> callers;
  for (int64_t caller = 1; caller <= 8; ++caller) {
    callers.emplace_back([&session, caller] {
      for (size_t request = 1; request <= 200; ++request) {
        const size_t size = request % 50 == 0 ? 50'000 : request;
        EXPECT_THAT(session.Run({{"x", Ints(std::vector(size, caller))}})["y"],
                    IsTensor(Ints(std::vector(size, 3 * caller))));
        EXPECT_THAT(Refusal([&] { session.Run({{"x", Ints({-1})}}); }), HasSubstr("negative"));
      }
    });
  }
}

}  // namespace
}  // namespace sporadic::test
