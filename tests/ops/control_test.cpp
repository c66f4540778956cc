#include <thread>

#include "ops/helpers.h"

namespace sporadic::test {
namespace {

using ::testing::AllOf;
using Values = std::vector<Value>;

class Control : public ::testing::Test {
 protected:
  template <class T>
  Value Number(T number) {
    return graph.Constant("", Tensor::Scalar(number));
  }
  Value Long(int64_t number) { return Number(number); }
  TensorMap Run(const TensorMap& inputs = {}) { return Session(graph, options).Run(inputs); }

  /// Stacks `row` for ever, if it is defined.
  void AddEndlessLoop(Value row) {
    const Value start = graph.Input("start", DType::kInt64, {});
    const auto [last, stacked] = ops::Loop(
        {.carried = {start}},
        [&](Value, const Values& carried) {
          return ops::LoopStep{carried, row.defined() ? Values{row} : Values(), Number(true)};
        },
        {.name = "endless"});
    graph.Output("y", last[0]);
  }

  FuncGraph graph;
  SessionOptions options{.device = TestedDevice()};
};

TEST_F(Control, ALoopGivesWhatItsUnrolledFormDoes) {
  std::mt19937 random(3);
  const Value x = graph.Input("x", DType::kFloat32, {kUnknown, kUnknown, 40});
  const Value first = graph.Input("first", DType::kFloat32, {kUnknown, 40});
  const Value weights = graph.Variable("weights", RandomFloats(random, {40, 40}));
  const auto cell = [&](Value i, Value h) {
    return ops::Tanh(ops::Add(ops::MatMul(h, weights), ops::Gather(x, i)));
  };
  const auto [last, all] = ops::Loop({{first}, ops::Gather(ops::TensorShape(x), Long(0))},
                                     [&](Value i, const Values& carried) {
                                       const Value h = cell(i, carried[0]);
                                       return ops::LoopStep{{h}, {h}};
                                     });
  EXPECT_EQ(all[0].abstract().shape, Shape({kUnknown, kUnknown, 40}));
  Values unrolled{first};
  for (int64_t i = 0; i < 5; ++i) unrolled.push_back(cell(Long(i), unrolled.back()));
  graph.Output("last", last[0]);
  graph.Output("all", all[0]);
  graph.Output("unrolled_last", unrolled.back());
  graph.Output("unrolled", ops::Stack({unrolled.begin() + 1, unrolled.end()}));

  for (const int threads : {1, 3}) {
    options.threads = threads;
    const Session session(graph, options);
    for (const int64_t batch : {3, 0, 700, 1}) {
      const TensorMap got = session.Run({{"x", RandomFloats(random, {5, batch, 40})},
                                         {"first", RandomFloats(random, {batch, 40})}});
      EXPECT_THAT(got["last"], IsTensor(got["unrolled_last"]));
      EXPECT_THAT(got["all"], IsTensor(got["unrolled"]));
    }
  }
}

TEST_F(Control, BodiesNestAndCaptureFromAnyLevel) {
  // The steps that each number from 1 on takes to reach 1, by Collatz's rule.
  const Value count = graph.Input("count", DType::kInt32, {});
  const Value three = graph.Input("three", DType::kInt64, {});
  const auto steps_from = [&](Value start) {
    const auto step = [&](Value, const Values& carried) {
      const Value n = carried[0];
      const Value next = ops::If(
          ops::Equal(ops::FloorMod(n, Long(2)), Long(0)),
          [&] { return Values{ops::Div(n, Long(2))}; },
          [&] { return Values{ops::Add(ops::Mul(n, three), Long(1))}; })[0];
      return ops::LoopStep{{next, ops::Add(carried[1], Long(1))}, {}, ops::Greater(next, Long(1))};
    };
    return ops::Loop({.carried = {start, Long(0)}, .condition = ops::Greater(start, Long(1))}, step)
        .carried[1];
  };
  graph.Output("y", ops::Loop({.count = count}, [&](Value i, const Values&) {
                      return ops::LoopStep{.stacked = {steps_from(ops::Add(i, Long(1)))}};
                    }).stacked[0]);

  const ScratchFolder folder;
  WriteGraph(folder / "g.json", graph);
  graph = ReadGraph(folder / "g.json");
  const Session session(graph, options);
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      EXPECT_THAT(
          session.Run({{"count", Tensor::Scalar(7)}, {"three", Tensor::Scalar(int64_t{3})}})["y"],
          IsTensor(Tensor::Of<int64_t>({0, 1, 7, 2, 5, 8, 16})));
    });
  }
}

TEST_F(Control, StackedRowsSurviveTheGrowthOfTheirBuffer) {
  const Value last = graph.Input("last", DType::kInt64, {});
  graph.Output("y", ops::Loop({.condition = Number(true)}, [&](Value i, const Values&) {
                      return ops::LoopStep{
                          {}, {ops::Cast(ops::Stack({i, i, i}), DType::kInt8)}, ops::Less(i, last)};
                    }).stacked[0]);
  const Session session(graph, options);
  for (int64_t rows = 1; rows < 40; ++rows) {
    std::vector<int8_t> expected(3 * rows);
    for (int64_t i = 0; i < 3 * rows; ++i) expected[i] = static_cast<int8_t>(i / 3);
    EXPECT_THAT(session.Run({{"last", Tensor::Scalar(rows - 1)}})["y"],
                IsTensor(Tensor::Of(expected, {rows, 3})));
  }
}

TEST_F(Control, ACarriedValueMayGrowOnlyWithinItsShape) {
  const Value x = graph.Input("x", DType::kInt32, {2});
  const auto twice = [](Value, const Values& carried) {
    return ops::LoopStep{{ops::Concat({carried[0], carried[0]})}};
  };
  EXPECT_THAT(Refusal([&] { ops::Loop({{x}, Long(2)}, twice); }),
              HasSubstr("the next carried[0] is int32[4], but the body's input"));
  graph.Output(
      "y", ops::Loop({.carried = {x}, .count = Long(1), .shapes = {{kUnknown}}}, twice).carried[0]);
  EXPECT_THAT(Run({{"x", Tensor::Of<int>({1, 2})}})["y"], IsTensor(Tensor::Of<int>({1, 2, 1, 2})));
}

TEST_F(Control, ABranchThatIsNotTakenRefusesNothingEvenOnConstants) {
  const Value table = graph.Constant("", Tensor::Of<float>({1, 2}));
  graph.Output("y",
               ops::If(
                   graph.Input("is_bad", DType::kBool, {}),
                   [&] { return Values{ops::Gather(table, Long(2), {}, {.name = "past"})}; },
                   [&] { return Values{ops::Gather(table, Long(1))}; }, {.name = "choice"})[0]);
  const Session session(graph, options);
  EXPECT_THAT(Refusal([&] { session.Run({{"is_bad", Tensor::Scalar(true)}}); }),
              HasSubstr(R"(node "choice" (If): then_body: node "past" (Gather): indices[0] = 2)"));
  EXPECT_THAT(session.Run({{"is_bad", Tensor::Scalar(false)}})["y"],
              IsTensor(Tensor::Scalar(2.0F)));
}

TEST_F(Control, AnErrorNamesTheIterationAndUndoesUpdates) {
  const Value total = graph.Variable("total", Tensor::Scalar(1.0F));
  graph.Apply(kPrimAssign, {total, Number(5.0F)});
  const Value x = graph.Input("x", DType::kFloat32, {kUnknown});
  graph.Output("y", ops::Loop({{total}, Long(3)},
                              [&](Value i, const Values& sum) {
                                return ops::LoopStep{
                                    {ops::Add(sum[0], ops::Gather(x, i, {}, {.name = "term"}))}};
                              },
                              {.name = "sum"})
                        .carried[0]);
  const Session session(graph, options);
  EXPECT_THAT(Refusal([&] { session.Run({{"x", Tensor::Of<float>({1, 2})}}); }),
              HasSubstr(R"(node "sum" (Loop): iteration 2: node "term" (Gather))"));
  EXPECT_THAT(session.state()["total"], IsTensor(Tensor::Scalar(1.0F)));
  EXPECT_THAT(session.Run({{"x", Tensor::Of<float>({1, 2, 3})}})["y"],
              IsTensor(Tensor::Scalar(11.0F)));
}

TEST_F(Control, AnEndlessLoopStopsAtTheDeadline) {
  AddEndlessLoop({});
  const Session session(graph, options);
  const RunOptions soon{.deadline =
                            std::chrono::steady_clock::now() + std::chrono::milliseconds(50)};
  EXPECT_EQ(KindOfRefusal([&] { session.Run({{"start", Tensor::Scalar(int64_t{0})}}, soon); }),
            "cancelled");
}

TEST_F(Control, AnEndlessLoopThatStacksStopsAtTheMemoryLimit) {
  AddEndlessLoop(graph.Constant("", Tensor::Zeros(DType::kInt64, {50})));
  options.memory_limit = 100'000;
  EXPECT_THAT(
      Refusal([&] { Run({{"start", Tensor::Scalar(int64_t{0})}}); }),
      AllOf(HasSubstr(R"(node "endless" (Loop))"), HasSubstr("the memory limit is 100000")));
}

TEST_F(Control, TheNodesOfABodyShareTheLimitAndReuseTheirBuffers) {
  const Value x = graph.Input("x", DType::kInt8, {kUnknown});
  const auto step = [&](Value, const Values& carried) {
    const Value doubled = ops::Concat({carried[0], carried[0]});
    return ops::LoopStep{
        {ops::Slice(doubled, graph.Constant("", Tensor::Of<int>({1})), ops::TensorShape(x))}};
  };
  graph.Output("y", ops::Loop({{ops::Neg(x)}, Long(300)}, step).carried[0]);
  options.memory_limit = 100'000;
  const Session session(graph, options);
  const auto run = [&](int64_t size) { session.Run({{"x", Tensor::Zeros(DType::kInt8, {size})}}); };
  EXPECT_EQ(KindOfRefusal([&] { run(30'000); }), "limit");
  EXPECT_NO_THROW(run(8'000));
}

TEST_F(Control, WhatFoldingLearnsOfABodyChangesNothingIfItNeverRuns) {
  const Value x = graph.Input("x", DType::kFloat32, {2});
  const auto [last, rows] =
      ops::Loop({{x}, graph.Input("count", DType::kInt64, {})}, [&](Value, const Values&) {
        const Value three = ops::Neg(graph.Constant("", Tensor::Of<int>({-3})));
        const Value longer = ops::BroadcastTo(Number(1.0F), three);
        return ops::LoopStep{{longer}, {longer}};
      });
  graph.Output("last", last[0]);
  graph.Output("rows", rows[0]);
  const auto run = [&](int64_t count) {
    return Run({{"x", Tensor::Of<float>({1, 2})}, {"count", Tensor::Scalar(count)}});
  };
  for (const bool optimize : {false, true}) {
    options.optimize = optimize;
    EXPECT_THAT(run(0)["rows"], IsTensor(Tensor::Zeros(DType::kFloat32, {0, 0})));
    EXPECT_THAT(Refusal([&] { run(1); }), HasSubstr("the next carried[0] has shape [3]"));
  }
}

TEST_F(Control, AllBodiesTogetherFoldNoMoreThanTheLimit) {
  const Value flag = graph.Input("flag", DType::kBool, {});
  for (int64_t i = 0; i < 10; ++i) {
    const auto large = [&] {
      return Values{ops::BroadcastTo(Long(i), graph.Constant("", Tensor::Of<int>({5000})))};
    };
    graph.Output(std::to_string(i), ops::If(flag, large, [&] { return Values{Long(0)}; })[0]);
  }
  options.memory_limit = 100'000;
  const Session session(graph, options);
  const auto is_folded = [](const AnfNode* node) {
    const auto* call = node->as<CNode>();
    return call != nullptr && call->primitive == kPrimIf &&
           ToString(*std::get<Body>(call->attrs.at("then_body"))).find("BroadcastTo(") ==
               std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(session.graph().nodes(), is_folded), 2);
}

TEST_F(Control, ARewrittenNodeBlamesTheUsersOwnOnEveryDevice) {
  const Value table = graph.Constant("", Tensor::Of<float>({1, 2}));
  const Value ids = graph.Input("ids", DType::kInt64, {kUnknown});
  const auto lookup = [&] {
    const auto [distinct, places] = ops::Unique(ids);
    return Values{ops::Gather(ops::Gather(table, distinct, {}, {"rows"}), places)};
  };
  const Value is_inside = graph.Input("is_inside", DType::kBool, {});
  graph.Output("inside", ops::If(is_inside, lookup, [&] { return Values{table}; })[0]);
  graph.Output("outside", lookup()[0]);
  for (const bool inside : {false, true}) {
    const std::string refusal = Refusal([&] {
      Run({{"ids", Tensor::Of<int64_t>({1, 1, 7})}, {"is_inside", Tensor::Scalar(inside)}});
    });
    EXPECT_THAT(refusal, HasSubstr(inside ? R"(then_body: node "rows" (Gather))"
                                          : R"(node "rows" (Gather))"));
  }
}

TEST_F(Control, AGradientThroughABodyIsRefusedByName) {
  const Value x = graph.Input("x", DType::kFloat32, {});
  const auto same = [&] { return Values{x}; };
  const Value y = ops::If(Number(true), same, same, {.name = "choice"})[0];
  EXPECT_THAT(Refusal([&] { Gradients(y, {x}); }),
              HasSubstr(R"(node "choice" (If): there is none, as gradients do not pass)"));
}

TEST_F(Control, ARefusedBodyLeavesTheGraphAsItWas) {
  const Value w = graph.Variable("w", Tensor::Scalar(1.0F));
  const Value flag = Number(true);
  const std::string before = ToString(graph);
  const auto refusal = [&](const std::function<void()>& misdeed) {
    const auto branch = [&] {
      const Value y = ops::Neg(w);
      misdeed();
      return Values{y};
    };
    return Refusal([&] { ops::If(flag, branch, branch); });
  };
  EXPECT_THAT(refusal([&] { graph.Apply(kPrimAssign, {w, w}); }), HasSubstr("stateful"));
  EXPECT_THAT(refusal([&] { graph.Output("y", w); }), HasSubstr("within a body"));
  EXPECT_THAT(refusal([&] { graph.Input("x", DType::kBool); }), HasSubstr("within a body"));
  EXPECT_THAT(refusal([&] { graph.Variable("v", Tensor::Scalar(1)); }), HasSubstr("within a body"));
  EXPECT_EQ(ToString(graph), before);
  const Attrs bodies{{"then_body", MakeBody(graph)}, {"else_body", Body()}};
  EXPECT_THAT(Refusal([&] { graph.Apply(kPrimIf, {flag}, bodies); }), HasSubstr("holds no graph"));
}

}  // namespace
}  // namespace sporadic::test
