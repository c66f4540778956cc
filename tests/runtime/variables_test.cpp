#include <thread>

#include "runtime/helpers.h"

namespace sporadic::test {
namespace {

class Variables : public ::testing::Test {
 protected:
  void Accumulate(Value by) { graph.Apply(kPrimTestAccumulate, {total, by}); }

  FuncGraph graph;
  Value total = graph.Variable("total", Ints({1, 2}));
  Value step = graph.Input("step", DType::kInt64, {2});
};

TEST_F(Variables, EachNodeSeesTheValueAtItsPlaceInTheGraph) {
  graph.Output("held", graph.Apply(kPrimTestForward, {total}).output());
  graph.Output("before", Add(total, total));
  Accumulate(step);
  graph.Output("after", Add(total, total));
  graph.Output("total", total);
  const Session session(graph);
  const TensorMap first = session.Run({{"step", Ints({20, 10})}});
  EXPECT_THAT(session.Run({{"step", Ints({20, 10})}})["total"], IsTensor(Ints({21, 42})));
  EXPECT_THAT(first["held"], IsTensor(Ints({1, 2})));
  EXPECT_THAT(first["before"], IsTensor(Ints({2, 4})));
  EXPECT_THAT(first["after"], IsTensor(Ints({22, 44})));
  EXPECT_THAT(first["total"], IsTensor(Ints({11, 22})));
  EXPECT_THAT(Session(graph).state()["total"], IsTensor(Ints({1, 2})));
}

TEST_F(Variables, AnUpdateReadsTheOldValueOfItsOwnVariable) {
  Accumulate(step);
  Accumulate(total);
  const Session session(graph);
  session.Run({{"step", Ints({0, 0})}});
  EXPECT_THAT(session.state()["total"], IsTensor(Ints({3, 3})));
}

TEST_F(Variables, AnUpdateIsInPlaceWhenNothingElseHoldsTheBuffer) {
  Accumulate(step);
  const Session session(graph);
  session.Run({{"step", Ints({1, 1})}});
  const void* const buffer = session.state()["total"].data();
  session.Run({{"step", Ints({1, 1})}});
  EXPECT_EQ(session.state()["total"].data(), buffer);
}

TEST_F(Variables, AFailedRunChangesNone) {
  const Value other = graph.Variable("other", Ints({0, 0}));
  graph.Apply(kPrimTestAccumulate, {total, step}, {}, {"direct"});
  Accumulate(step);
  graph.Apply(kPrimTestAssign, {other, total});
  Accumulate(step);
  graph.Output("fails", Add(step, step));
  Accumulate(step);
  const Session session(graph);
  for (int64_t good = 0; good < 3; ++good) {
    EXPECT_THAT(Refusal([&] { session.Run({{"step", Ints({-1, -1})}}); }), HasSubstr("negative"));
    EXPECT_THAT(session.state()["total"], IsTensor(Ints({1 + 4 * good, 2 + 4 * good})));
    EXPECT_THAT(session.state()["other"],
                IsTensor(good == 0 ? Ints({0, 0}) : Ints({4 * good - 1, 4 * good})));
    session.Run({{"step", Ints({1, 1})}});
  }
}

TEST_F(Variables, TheSessionLetsGoOfTheirInitialValues) {
  const Tensor initial = Ints({3, 4});
  graph.Apply(kPrimTestAccumulate, {graph.Variable("other", initial), step});
  const Session session(graph);
  graph = FuncGraph();
  session.Run({{"step", Ints({1, 1})}});
  EXPECT_FALSE(initial.is_shared());
  EXPECT_THAT(ToString(session.graph()), HasSubstr("other"));
}

TEST_F(Variables, ConcurrentUpdatesAreNotLost) {
  Accumulate(step);
  const Session session(graph);
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int i = 0; i < 500; ++i) session.Run({{"step", Ints({1, 1})}});
      });
    }
  }
  EXPECT_THAT(session.state()["total"], IsTensor(Ints({2001, 2002})));
}

TEST_F(Variables, AKernelCannotLeaveThemBorrowedOrReshaped) {
  graph.Apply(kPrimTestAssign, {total, graph.Input("value", DType::kInt64)});
  const Session session(graph);
  std::vector<int64_t> memory{7, 8};
  session.Run({{"step", Ints({0, 0})}, {"value", Tensor::Borrow(memory.data(), {2})}});
  memory[0] = 0;
  EXPECT_THAT(Refusal([&] { session.Run({{"step", Ints({0, 0})}, {"value", Ints({1})}}); }),
              HasSubstr("cannot become int64[1]"));
  EXPECT_THAT(session.state()["total"], IsTensor(Ints({7, 8})));
}

TEST_F(Variables, AreSetAllOrNone) {
  graph.Variable("other", Ints({0}));
  Session session(graph);
  EXPECT_EQ(Refusal([&] { session.SetState({{"other", Ints({9})}, {"total", Ints({5})}}); }),
            R"(variable "total": got int64[1]; expected int64[2])");
  session.SetState({{"total", Ints({5, 6})}});
  EXPECT_THAT(session.state()["total"], IsTensor(Ints({5, 6})));
  EXPECT_THAT(session.state()["other"], IsTensor(Ints({0})));
}

TEST_F(Variables, AreRestoredOnlyWhole) {
  graph.Variable("other", Ints({0}));
  Session session(graph);
  EXPECT_EQ(Refusal([&] { session.RestoreState({{"other", Ints({9})}}); }),
            R"(variable "total" is missing; expected int64[2])");
  EXPECT_THAT(session.state()["other"], IsTensor(Ints({0})));
  session.RestoreState({{"other", Ints({9})}, {"total", Ints({5, 6})}});
  EXPECT_THAT(session.state()["total"], IsTensor(Ints({5, 6})));
  EXPECT_THAT(session.state()["other"], IsTensor(Ints({9})));
}

}  // namespace
}  // namespace sporadic::test
