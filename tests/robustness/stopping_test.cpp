#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>
#include <random>
#include <thread>

#include "support/support.h"

// Each graph has one node, which would take a hundred times as long as it gets. Nothing is checked
// after a run's last node, so only the kernel itself can refuse.

namespace sporadic::test {
namespace {

using Clock = std::chrono::steady_clock;

RunOptions Soon() { return {.deadline = Clock::now() + std::chrono::milliseconds(2)}; }

class Stopping : public ::testing::Test {
 protected:
  Value Fed(const Tensor& tensor) {
    const std::string name = "x" + std::to_string(feeds.size());
    feeds.Add(name, tensor);
    return graph.Input(name, tensor.dtype());
  }
  Value Zeros(const Shape& shape) { return Fed(Tensor::Zeros(DType::kFloat64, shape)); }

  Value RandomKeys(const Shape& shape) {
    std::vector<int64_t> keys(shape.size());
    std::ranges::generate(keys, [&] { return random() >> 1; });
    return Fed(Tensor::Of(keys, shape));
  }

  /// Square, with `width` entries in each row.
  CsrValue RandomMatrix(int side, int width) {
    std::vector<int> pointers(side + 1);
    std::vector<int> columns;
    for (int row = 0; row < side; ++row) {
      for (int k = 0; k < width; ++k)
        columns.push_back(k * (side / width) + static_cast<int>(random() % (side / width)));
      pointers[row + 1] = pointers[row] + width;
    }
    return {Fed(Tensor::Of(pointers)), Fed(Tensor::Of(columns)), Zeros({std::ssize(columns)}),
            Fed(Tensor::Of<int>({side, side}))};
  }

  Value LongProduct() { return ops::MatMul(Zeros({6000, 6000}), Zeros({6000, 6000})); }

  void ExpectStops(Value result) {
    graph.Output("y", result);
    for (const int threads : {1, 3}) {
      const Session session(graph, {.threads = threads});
      EXPECT_THAT(Refusal([&] { session.Run(feeds, Soon()); }), HasSubstr("deadline has passed"));
    }
  }

  std::mt19937 random{1};
  FuncGraph graph;
  TensorMap feeds;
};

TEST_F(Stopping, ADenseProduct) { ExpectStops(LongProduct()); }

TEST_F(Stopping, ASparseProduct) {
  const CsrValue matrix = RandomMatrix(2000, 1000);
  ExpectStops(ops::SparseMatrixSparseMatMul(matrix, matrix).values);
}

TEST_F(Stopping, AProductWithADenseMatrix) {
  ExpectStops(ops::CSRMM(RandomMatrix(2000, 1000), Zeros({2000, 2000})));
}

TEST_F(Stopping, AHashTable) { ExpectStops(ops::Unique(RandomKeys({5'000'000})).y); }

TEST_F(Stopping, OneRowOfASetOperation) {
  const Value keys = RandomKeys({1, 2'000'000});
  ExpectStops(ops::DenseToDenseSetOperation(keys, keys, ops::SetOperation::kUnion).values);
}

TEST_F(Stopping, AnOrdering) { ExpectStops(ops::SparseMatrixOrderingAMD(RandomMatrix(50'000, 4))); }

TEST_F(Stopping, FoldingConstants) {
  const Value x = graph.Constant("", Tensor::Zeros(DType::kFloat64, {6000, 6000}));
  graph.Output("y", ops::MatMul(x, x));
  EXPECT_EQ(KindOfRefusal([&] { Session(graph, {}, Soon()); }), "cancelled");
}

TEST_F(Stopping, IndexingAVocabulary) {
  const Value keys = graph.Constant("", feeds[RandomKeys({5'000'000}).node->name]);
  const Value zero = Fed(Tensor::Scalar<int64_t>(0));
  graph.Output("y", ops::Lookup(zero, keys, keys, zero));
  EXPECT_THAT(Refusal([&] { Session(graph, {.optimize = false}, Soon()); }),
              HasSubstr("deadline has passed"));
}

TEST(StringSplit, IsNotSlowedByASeparatorThatNearlyMatches) {
  FuncGraph graph;
  const Value text = graph.Constant("", Tensor::Of<std::string>({std::string(8'000'000, 'a')}));
  graph.Output("tokens", ops::StringSplit(text, std::string(4'000'000, 'a') + "b").values);
  EXPECT_EQ(Session(graph).Run()["tokens"].size(), 1);
}

TEST_F(Stopping, FromAnotherThreadOrByPolling) {
  graph.Output("y", LongProduct());
  const Session session(graph);
  std::stop_source source;
  std::atomic<bool> is_under_way = false;
  const auto note_progress = [&] {
    is_under_way = true;
    return false;
  };
  auto refusal = std::async(std::launch::async, [&] {
    return Refusal([&] {
      session.Run(feeds, {.cancel = source.get_token(), .is_interrupted = note_progress});
    });
  });
  while (!is_under_way) std::this_thread::yield();
  source.request_stop();
  EXPECT_THAT(refusal.get(), HasSubstr("the run was cancelled"));
  EXPECT_THAT(Refusal([&] { session.Run(feeds, {.is_interrupted = [] { return true; }}); }),
              HasSubstr("the run was interrupted"));

  const Tensor one = Tensor::Of<double>({1}, {1, 1});
  EXPECT_THAT(session.Run({{"x0", one}, {"x1", one}})["y"], IsTensor(one));
}

TEST_F(Stopping, WhileItWaitsForItsTurnAtTheState) {
  const Value count = graph.Variable("count", Tensor::Scalar(0.0));
  Minimize(count, {count}, Sgd{1.0});
  graph.Output("y", LongProduct());
  const Session session(graph);
  std::promise<void> under_way;
  std::promise<void> has_given_up;
  const std::shared_future<void> released = has_given_up.get_future();
  std::once_flag once;
  const auto hold_the_turn = [&] {
    std::call_once(once, [&] { under_way.set_value(); });
    released.wait();
    return true;
  };
  auto first = std::async(std::launch::async, [&] {
    return KindOfRefusal([&] { session.Run(feeds, {.is_interrupted = hold_the_turn}); });
  });
  under_way.get_future().wait();
  EXPECT_EQ(KindOfRefusal([&] { session.Run(feeds, Soon()); }), "cancelled");
  EXPECT_EQ(KindOfRefusal([&] { session.state(Soon()); }), "cancelled");
  has_given_up.set_value();
  EXPECT_EQ(first.get(), "cancelled");
  EXPECT_THAT(session.state()["count"], IsTensor(Tensor::Scalar(0.0)));
}

}  // namespace
}  // namespace sporadic::test
