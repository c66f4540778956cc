#include <latch>
#include <thread>

#include "robustness/recommender.h"
#include "support/recorded.h"

// scripts/races runs these under ThreadSanitizer. Each run keeps to its caller's thread, since the
// sanitizer cannot see how oneTBB, which is built without it, orders its tasks.

namespace sporadic::test {
namespace {

constexpr int kCallers = 8;

void FromEachCaller(const std::function<void(int)>& work) {
  std::latch start(kCallers);
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&, caller] {
      start.arrive_and_wait();
      work(caller);
    });
  }
}

TEST(Concurrency, ValidAndInvalidRequestsGetWhatOneThreadGets) {
  const std::vector<TensorMap> requests = RecommenderRequests();
  const Session alone(Recommender(), {.threads = 1});
  std::vector<std::string> expected(requests.size());
  for (size_t k = 0; k < requests.size(); ++k) expected[k] = OutcomeOf(alone, requests[k]);
  ASSERT_THAT(expected[3], HasSubstr("scores"));
  ASSERT_THAT(expected[4], HasSubstr("99 is outside"));

  Session session(Recommender(), {.threads = 1});
  FromEachCaller([&](int caller) {
    for (size_t run = 0; run < 1000; ++run) {
      const size_t k = (run * 7 + caller) % requests.size();
      ASSERT_EQ(OutcomeOf(session, requests[k]), expected[k]);
      if (run % 100 == 0) session.SetState(session.state());
    }
  });
}

TEST(Concurrency, NoUpdateIsLostAndNoSnapshotTorn) {
  constexpr int kSteps = 200;
  FuncGraph graph;
  const Value w = graph.Variable("w", Tensor::Zeros(DType::kFloat64, {2}));
  Minimize(ops::Gather(w, graph.Input("rows", DType::kInt64, {2})), {w}, Sgd{1.0});
  const Session session(graph, {.threads = 1});
  FromEachCaller([&](int /*caller*/) {
    for (int step = 0; step < kSteps; ++step) {
      session.Run({{"rows", Tensor::Of<int64_t>({0, 1})}});
      ASSERT_THROW(session.Run({{"rows", Tensor::Of<int64_t>({0, 2})}}), Error);
      const Tensor seen = session.state()["w"];
      ASSERT_EQ(seen.values<double>()[0], seen.values<double>()[1]);
    }
  });
  EXPECT_THAT(session.state()["w"],
              IsTensor(Tensor::Of(std::vector<double>(2, -kCallers * kSteps))));
}

// Kernels may prepare constants in their first run, which all callers make at once.
TEST(Concurrency, EveryOperatorWithAllButOneInputConstant) {
  for (const PrimitivePtr primitive : AllPrimitives()) {
    if (primitive->stateful) continue;
    const RecordedCall call = ValidCalls(primitive, "conformance/cases/recorded").at(0);
    for (size_t fed = 0; fed < call.inputs.size(); ++fed) {
      const CallGraph built(primitive, call, [&](size_t index) {
        return index == fed ? Given::kInputOfAnyShape : Given::kConstant;
      });
      const TensorMap expected = Session(built.graph, {.threads = 1}).Run(built.feeds);
      const Session session(built.graph, {.threads = 1});
      FromEachCaller([&](int /*caller*/) {
        for (int run = 0; run < 3; ++run)
          ASSERT_TRUE(AreIdentical(session.Run(built.feeds), expected)) << primitive->name;
      });
    }
  }
}

}  // namespace
}  // namespace sporadic::test
