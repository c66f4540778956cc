#include <sporadic/kernel.h>

#include <sched.h>

#include <atomic>
#include <cfenv>
#include <future>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/helpers.h"

#ifdef __SSE__
#include <pmmintrin.h>
#endif

// A broken promise here leaves a thread waiting, and so the test runs out of time.

namespace sporadic::test {
namespace {

thread_local std::function<void(int64_t)> callers_task;

GVAR_DEF(PrimitivePtr, kPrimTestTasks,
         Primitive{.name = "TestTasks",
                   .summary = "Runs its caller's task so many times.",
                   .inputs = {{"count", {DType::kInt64}}},
                   .outputs = {{"done", {DType::kInt64}}},
                   .infer = [](InferContext& context) { context.AddOutput(0, Shape{}); }});

const KernelRegistration kTasksKernel(kPrimTestTasks, "cpu", MakeKernel([](KernelContext& context) {
                                        context.ParallelFor(context.input(0).values<int64_t>()[0],
                                                            callers_task);
                                        context.SetOutput(0, context.input(0));
                                      }));

Session TaskSession(int threads) {
  FuncGraph graph;
  graph.Output("done", graph.Apply(kPrimTestTasks, {graph.Input("count", DType::kInt64)}).output());
  return Session(graph, {.threads = threads});
}

void RunTasks(const Session& session, int64_t count, std::function<void(int64_t)> task) {
  callers_task = std::move(task);
  session.Run({{"count", Tensor::Scalar(count)}});
}

/// Returns only if `count` threads work for the session at once.
void Muster(const Session& session, int count, const std::function<void()>& each = [] {}) {
  std::latch all(count);
  RunTasks(session, count, [&](int64_t /*i*/) {
    all.arrive_and_wait();
    each();
  });
}

/// A run that keeps all the session's threads, with more work to come, as long as this lives.
class StuckRun {
 public:
  StuckRun(const Session& session, int threads) {
    run_ = std::async(std::launch::async, [&] {
      RunTasks(session, 1000, [&](int64_t /*i*/) {
        ++started_;
        released_.wait();
      });
    });
    while (started_ < threads) std::this_thread::yield();
  }
  ~StuckRun() { released_.count_down(); }

 private:
  std::atomic<int> started_ = 0;
  std::latch released_{1};
  std::future<void> run_;
};

size_t MostThreadsAtOnce(const Session& session) {
  std::mutex mutex;
  size_t working = 0;
  size_t most = 0;
  RunTasks(session, 200, [&](int64_t /*i*/) {
    std::unique_lock lock(mutex);
    most = std::max(most, ++working);
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    lock.lock();
    --working;
  });
  return most;
}

// For scripts/races, which expects ThreadSanitizer to stop it.
TEST(Threads, DISABLED_PlantedRace) {
  int64_t sum = 0;
  RunTasks(TaskSession(4), 100, [&](int64_t i) {
    sum += i;
    std::this_thread::sleep_for(std::chrono::microseconds(100));  // As long as a kernel's task.
  });
  EXPECT_EQ(sum, 4950);
}

TEST(Threads, SmallRunsNeitherWaitForALargeOneNorDoItsWork) {
  const Session session = TaskSession(4);
  const StuckRun large(session, 4);
  std::atomic<int> done = 0;
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int run = 0; run < 100; ++run) RunTasks(session, 5, [&](int64_t /*i*/) { ++done; });
    });
  }
  callers.clear();
  EXPECT_EQ(done, 8 * 100 * 5);
}

/// Its runs hold `size` numbers, after a dropout at `rate`, while they do their one task.
class Holder {
 public:
  explicit Holder(int64_t memory_limit) : session(Graph(), {.memory_limit = memory_limit}) {}

  void Run(int64_t size, double rate, std::function<void(int64_t)> task) const {
    callers_task = std::move(task);
    session.Run({{"size", Tensor::Of<int64_t>({size})}, {"rate", Tensor::Scalar(rate)}});
  }

  const Session session;

 private:
  static FuncGraph Graph() {
    FuncGraph graph;
    const Value held = ops::BroadcastTo(graph.Constant("", Tensor::Scalar<int64_t>(1)),
                                        graph.Input("size", DType::kInt64, {1}));
    const Value rate = graph.Input("rate", DType::kFloat64, {});
    graph.Output("held", held);
    graph.Output("dropped", ops::Dropout(rate, rate, {1, 2}, {"dropout"}));
    const Value one = ops::Gather(held, graph.Constant("", Tensor::Scalar(0)));
    graph.Output("done", graph.Apply(kPrimTestTasks, {one}).output());
    return graph;
  }
};

TEST(Threads, SmallRunsPassALargeOneThatWaitsForMemory) {
  const Holder holder(56 << 20);
  const auto nothing = [](int64_t /*i*/) {};
  std::future<void> waiting;
  holder.Run(4 << 20, 0, [&](int64_t /*i*/) {
    waiting = std::async(std::launch::async, [&] { holder.Run(4 << 20, 0, nothing); });
    for (int run = 0; run < 50; ++run) {
      std::async(std::launch::async, [&] { holder.Run(1000 + 1000 * run, 0, nothing); }).get();
      EXPECT_EQ(waiting.wait_for(std::chrono::milliseconds(1)), std::future_status::timeout);
    }
  });
  waiting.get();
}

TEST(Threads, RunsTakeTurnsOnlyOnceADropoutDraws) {
  const Holder holder(INT64_MAX);
  holder.Run(1, 0, [&](int64_t /*i*/) {
    for (const double rate : {0.0, 0.5, 0.5})
      std::async(std::launch::async, [&] { holder.Run(1, rate, [](int64_t /*i*/) {}); }).get();
  });
  EXPECT_THAT(holder.session.state()["dropout"], IsTensor(Tensor::Of<int64_t>({1, 2, 2})));
}

TEST(Threads, EachSessionGetsItsOwnNumber) {
  for (const int others : {1, 3, 12}) {
    const Session other = TaskSession(others);
    Muster(other, others);
    for (const int threads : {2, 7}) {
      const Session session = TaskSession(threads);
      Muster(session, threads);
      EXPECT_LE(MostThreadsAtOnce(session), threads);
    }
  }
}

TEST(Threads, ABusySessionLeavesAnotherItsOwn) {
  const Session busy = TaskSession(3);
  const StuckRun large(busy, 3);
  std::atomic<int> gathered = 0;
  Muster(TaskSession(3), 3, [&] { ++gathered; });
  EXPECT_EQ(gathered, 3);
}

TEST(Threads, TheDefaultFollowsTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one_core{};
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one_core), &one_core), 0);
    EXPECT_EQ(MostThreadsAtOnce(TaskSession(0)), 1);
  }).join();
}

TEST(Threads, TasksRoundAsTheirCallerDoes) {
  const Session session = TaskSession(4);
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    Muster(session, 4, [&] { EXPECT_EQ(std::fegetround(), mode); });
  }
}

#ifdef __SSE__
TEST(Threads, TasksFlushToZeroAsTheirCallerDoes) {
  const Session session = TaskSession(4);
  for (const bool flushes : {false, true, false}) {
    _MM_SET_FLUSH_ZERO_MODE(flushes ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
    Muster(session, 4, [&] {
      const volatile float least_normal = 0x1p-126F;
      EXPECT_EQ(least_normal / 2 == 0, flushes);
    });
  }
}
#endif

}  // namespace
}  // namespace sporadic::test
