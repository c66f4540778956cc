#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "robustness/recommender.h"
#include "support/recorded.h"

// What a session does when its process forks, or may start no thread.

namespace sporadic::test {
namespace {

constexpr int kSecondsToHang = 60;

/// With work for several threads.
FuncGraph Heavy() {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kFloat64, {kUnknown, 300});
  graph.Output("y", ops::MatMul(ops::Erf(x), ops::Transpose(x, {1, 0})));
  return graph;
}

TensorMap HeavyRequest() { return {{"x", Tensor::Of(std::vector(90'000, 0.5), {300, 300})}}; }

/// How a child that does `work` ends, as `waitpid` tells it: 0 if that returned true.
int EndOfChild(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsToHang);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

std::vector<std::jthread> KeepDoing(const std::function<void()>& work) {
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([work](const std::stop_token& stop) {
      while (!stop.stop_requested()) work();
    });
  }
  return callers;
}

class Fork : public ::testing::Test {
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer's own allocator may be locked in a child";
#endif
  }
};

TEST_F(Fork, AChildRunsOldSessionsAndNewOnes) {
  const Session heavy(Heavy(), {.threads = 4});
  const Session light(Recommender());
  const TensorMap expected = heavy.Run(HeavyRequest());
  const TensorMap request = RecommenderRequests()[12];
  const std::string scores = OutcomeOf(light, request);
  const auto all_agree = [&] {
    return AreIdentical(heavy.Run(HeavyRequest()), expected) &&
           AreIdentical(Session(Heavy(), {.threads = 3}).Run(HeavyRequest()), expected) &&
           OutcomeOf(light, request) == scores &&
           OutcomeOf(Session(Recommender()), request) == scores;
  };
  const auto callers = KeepDoing([&] { EXPECT_TRUE(all_agree()); });
  for (int child = 0; child < 30; ++child) ASSERT_EQ(EndOfChild(all_agree), 0);
}

TEST_F(Fork, AChildFindsTheStateWholeOrIsToldThatItMayNotBe) {
  FuncGraph graph;
  const Value a = graph.Variable("a", Tensor::Zeros(DType::kFloat32, {100'000}));
  const Value b = graph.Variable("b", Tensor::Zeros(DType::kFloat32, {100'000}));
  Minimize(ops::Add(a, b), {a, b}, Sgd{1.0});
  const Session session(graph, {.threads = 2});
  const auto is_whole_or_refused = [&] {
    TensorMap state;
    const std::string refusal = Refusal([&] {
      session.Run();
      state = session.state();
    });
    return state.size() > 0 ? Identical(state["a"], state["b"])
                            : refusal.starts_with("this process was forked");
  };
  auto callers = KeepDoing([&] { session.Run(); });
  for (int child = 0; child < 30; ++child) ASSERT_EQ(EndOfChild(is_whole_or_refused), 0);
  callers.clear();
  EXPECT_EQ(EndOfChild([&] { return Refusal([&] { session.Run(); }) == "(accepted)"; }), 0);
}

TEST_F(Fork, AChildEndsInTheUsualWay) {
  auto session = std::make_unique<Session>(Heavy(), SessionOptions{.threads = 4});
  const auto callers = KeepDoing([&] { session->Run(HeavyRequest()); });
  std::fflush(nullptr);
  for (int child = 0; child < 10; ++child) {
    ASSERT_EQ(EndOfChild([&]() -> bool {
                session->Run(HeavyRequest());
                session.reset();
                std::exit(0);
              }),
              0);
  }
}

/// Each parent is new, and forks again and again while its other thread first uses the library.
[[noreturn]] void ForkDuringFirstUses() {
  const auto use = [] {
    FuncGraph text;
    text.Output("y", ops::RegexFullMatch(text.Input("x", DType::kString, {}), "a+"));
    const Session matcher(text);
    return Session(Heavy(), {.threads = 2}).Run(HeavyRequest()).size() == 1;
  };
  const auto parent = [&] {
    std::atomic<bool> is_used = false;
    const std::jthread first_user([&] { is_used = use(); });
    for (int child = 0; child < 100 && !is_used; ++child) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      if (fork() != 0) continue;
      alarm(kSecondsToHang);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));  // The parent goes first.
      _exit(use() ? 0 : 1);
    }
    int status = 0;
    while (status == 0 && wait(&status) > 0) continue;
    return status == 0;
  };
  for (int trial = 0; trial < 5; ++trial) {
    if (EndOfChild(parent) != 0) _exit(1);
  }
  _exit(0);
}

TEST_F(Fork, AChildFindsNothingHalfInitialised) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has used nothing yet.
  EXPECT_EXIT(ForkDuringFirstUses(), ::testing::ExitedWithCode(0), "");
}

/// No thread can start, since each asks for a stack larger than the address space.
[[noreturn]] void RunWithoutThreads() {
  alarm(kSecondsToHang);
  const TensorMap expected = Session(Heavy(), {.threads = 1}).Run(HeavyRequest());
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{1} << 60);
  pthread_setattr_default_np(&attributes);
  EXPECT_THROW(std::thread([] {}).join(), std::system_error);
  const Session session(Heavy(), {.threads = 8});
  for (int run = 0; run < 3; ++run)
    EXPECT_TRUE(AreIdentical(session.Run(HeavyRequest()), expected));
  _exit(::testing::Test::HasFailure() ? 1 : 0);
}

TEST(RefusedThreads, LeaveTheWorkToTheCaller) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has no workers yet.
  EXPECT_EXIT(RunWithoutThreads(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace sporadic::test
