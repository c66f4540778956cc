#include <sporadic/kernel.h>

#include <malloc.h>

#include <thread>

#include "robustness/heap.h"
#include "robustness/recommender.h"
#include "support/recorded.h"

namespace sporadic::test {
namespace {

/// Of two runs of different sizes, after earlier ones of those sizes.
int64_t SteadyAllocations(int layers, bool fuse) {
  FuncGraph graph;
  Value x = graph.Input("x", DType::kFloat32, {kUnknown, 4});
  const Value rows = graph.Input("rows", DType::kInt64, {kUnknown});
  const Value weights = graph.Constant("weights", Tensor::Zeros(DType::kFloat32, {4, 4}));
  const Value bias = graph.Constant("bias", Tensor::Zeros(DType::kFloat32, {4}));
  for (int layer = 0; layer < layers; ++layer) {
    x = ops::ReLU(ops::Add(ops::MatMul(ops::SparseSegmentSum(x, rows, rows), weights), bias));
  }
  graph.Output("y", x);
  const Session session(graph, {.fuse = fuse});
  const TensorMap requests[] = {
      {{"x", Tensor::Zeros(DType::kFloat32, {2, 4})}, {"rows", Tensor::Of<int64_t>({0, 1})}},
      {{"x", Tensor::Zeros(DType::kFloat32, {3, 4})}, {"rows", Tensor::Of<int64_t>({0, 1, 2})}}};
  for (int round = 0; round < 3; ++round) {
    heap::allocations = 0;
    for (const TensorMap& request : requests) session.Run(request);
  }
  return heap::allocations;
}

TEST(Allocations, DoNotGrowWithTheNodesOfARun) {
  for (const bool fuse : {false, true}) {
    EXPECT_GT(SteadyAllocations(1, fuse),
              0);  // The results' own, which show that they are counted.
    EXPECT_EQ(SteadyAllocations(40, fuse), SteadyAllocations(1, fuse));
  }
}

/// Fails each allocation of a session's first run in turn, and returns how many there were.
int64_t FailEachAllocation(const FuncGraph& graph, const TensorMap& feeds, bool may_leak = false) {
  const SessionOptions options{.threads = 1};
  const Session untouched(graph, options);
  const TensorMap start = untouched.state();
  const TensorMap expected = untouched.Run(feeds);
  for (int64_t doomed = 1;; ++doomed) {
    const int64_t blocks_before = heap::live_blocks;
    bool has_failed = false;
    {
      Session session(graph, options);
      session.SetState(start);
      TensorMap outputs;
      const int64_t limit = heap::doomed = heap::allocations + doomed;
      try {
        outputs = session.Run(feeds);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("out of memory"));
        EXPECT_TRUE(AreIdentical(session.state(), start)) << "after allocation " << doomed;
        outputs = session.Run(feeds);
      }
      has_failed = heap::allocations >= limit;
      heap::doomed = -1;
      EXPECT_TRUE(AreIdentical(outputs, expected)) << "after allocation " << doomed;
    }
    if (!may_leak) {
      EXPECT_EQ(heap::live_blocks, blocks_before) << "after allocation " << doomed;
    }
    if (!has_failed || ::testing::Test::HasFailure()) return doomed - 1;
  }
}

TEST(FailedAllocations, AreErrorsThatLeakNothingAndLeaveTheSessionUsable) {
  int64_t failed = FailEachAllocation(Recommender(), RecommenderRequests()[12]);
  EXPECT_GT(failed, 100);
  for (const PrimitivePtr primitive : AllPrimitives()) {
    for (const RecordedCall& call : ValidCalls(primitive, "conformance/cases/recorded")) {
      SCOPED_TRACE(primitive->name + ", " + call.name);
      const CallGraph built(primitive, call, [](size_t) { return Given::kInputOfAnyShape; });
      // RE2 is not written for exceptions, and loses what it was adding to its cache.
      failed += FailEachAllocation(built.graph, built.feeds, primitive->name.starts_with("Regex"));
      if (DevicesOf(primitive).empty()) break;  // A composite, whose steps have their own turns.
    }
  }
  std::cout << failed << " allocations were failed\n";
}

TEST(Memory, StaysFlatOverAMillionRunsFromEightThreads) {
  const Session session(Recommender());
  const std::vector<TensorMap> requests = RecommenderRequests();
  const auto bytes_in_use_after = [&](size_t runs) {
    std::vector<std::jthread> callers(8);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (size_t run = 0; run < runs / 8; ++run)
          Refusal([&] { session.Run(requests[run % requests.size()]); });
      });
    }
    callers.clear();
    const struct mallinfo2 info = mallinfo2();
    return static_cast<int64_t>(info.uordblks + info.hblkhd);
  };
  const int64_t warm = bytes_in_use_after(40'000);
  // The frames that are kept vary with the timing. A leak would be 32 MB or more.
  EXPECT_LT(bytes_in_use_after(1'000'000) - warm, 1 << 20);
}

}  // namespace
}  // namespace sporadic::test
