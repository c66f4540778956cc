#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include "support/support.h"

// What a session really holds, as the system counts it.

namespace sporadic::test {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

/// Such as "VmRSS", in MiB.
int64_t ProcessStatus(const std::string& key) {
  const std::string status = ReadFile("/proc/self/status");
  return std::stoll(status.substr(status.find(key) + key.size() + 1)) / 1024;
}

/// How many MiB more than before it the process held at most during `work`.
int64_t PeakGrowth(const std::function<void()>& work) {
  std::ofstream("/proc/self/clear_refs") << "5";
  const int64_t before = ProcessStatus("VmRSS");
  work();
  return ProcessStatus("VmHWM") - before;
}

class HeldMemory : public ::testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "the sanitizer keeps freed memory";
#endif
  }

  FuncGraph graph;
};

TEST_F(HeldMemory, StaysWithinTheLimitWhateverTheSizesAndCallers) {
  const Value ones = graph.Input("shape", DType::kInt64, {1});
  graph.Output("y", ops::ReduceMax(ops::CumSum(
                        ops::BroadcastTo(graph.Constant("", Tensor::Scalar<int64_t>(1)), ones))));
  for (const int count : {1, 6}) {
    const Session session(graph, {.memory_limit = 100 * kMebibyte});
    const auto call = [&](int seed) {
      std::mt19937 random(seed);
      for (int run = 0; run < 120 / count; ++run) {
        const auto size = static_cast<int64_t>(1 + random() % (5 * kMebibyte >> run % 4));
        EXPECT_THAT(session.Run({{"shape", Tensor::Of<int64_t>({size})}})["y"],
                    IsTensor(Tensor::Scalar(size)));
      }
    };
    const int64_t growth = PeakGrowth([&] {
      std::vector<std::jthread> callers(count);
      for (int caller = 0; caller < count; ++caller) callers[caller] = std::jthread(call, caller);
    });
    EXPECT_LE(growth, 115) << count << " callers";
  }
}

TEST_F(HeldMemory, IsOneTableAndItsMomentsAfterTraining) {
  constexpr int64_t kTable = 40;
  const int64_t growth = PeakGrowth([&] {
    const Value table = graph.Variable(
        "table", Tensor::Zeros(DType::kFloat32, {kTable * kMebibyte / 4096, 1024}).Clone());
    Minimize(ops::Gather(table, graph.Input("rows", DType::kInt32, {kUnknown})), {table}, Adam{});
    const Session session(std::exchange(graph, {}));
    std::vector<int> rows(16);
    for (int first = 0; first < kTable * kMebibyte / 4096; first += 16) {
      std::iota(rows.begin(), rows.end(), first);
      session.Run({{"rows", Tensor::Of(rows)}});
    }
  });
  EXPECT_LE(growth, 3 * kTable + 15);
}

TEST_F(HeldMemory, KeepsNoOldValuesOfAVariableThatIsReadAfterItsStep) {
  const int64_t before = ProcessStatus("VmRSS");
  const Value w = graph.Variable("w", Tensor::Zeros(DType::kFloat32, {10 * kMebibyte}));
  const Tensor ones = Tensor::Of(std::vector<float>(10 * kMebibyte, 1));
  ApplyGradient(w, {graph.Input("gradient", DType::kFloat32)}, Adam{});
  graph.Output("largest", ops::ReduceMax(w));
  const Session session(std::exchange(graph, {}), {.memory_limit = kMebibyte});
  for (int step = 0; step < 3; ++step) session.Run({{"gradient", ones}});
  EXPECT_LE(ProcessStatus("VmRSS") - before, 4 * 40 + 15);
}

TEST(MemoryLimit, CountsTheCopyOfAVocabularyInFusedRows) {
  std::vector<int64_t> keys(100'000);
  std::iota(keys.begin(), keys.end(), 0);
  FuncGraph graph;
  const Value table = graph.Constant("", Tensor::Of(keys));
  const Value ids = ops::Lookup(graph.Input("x", DType::kInt64, {kUnknown}), table, table,
                                graph.Constant("", Tensor::Scalar<int64_t>(0)));
  const Value rows =
      ops::Gather(graph.Constant("", Tensor::Zeros(DType::kFloat32, {100'000, 2})), ids);
  graph.Output("y", ops::ReLU(ops::MatMul(
                        rows, graph.Constant("", Tensor::Zeros(DType::kFloat32, {2, 2})))));
  ASSERT_THAT(ToString(Session(graph).graph()), ::testing::HasSubstr("= FusedRows([x]"));
  const auto kind = [&](bool fuse, int64_t limit) {
    return KindOfRefusal([&] { Session(graph, {.fuse = fuse, .memory_limit = limit}); });
  };
  int64_t for_one_table = 1 << 20;
  while (kind(false, for_one_table) == "limit") for_one_table += for_one_table / 4;
  EXPECT_EQ(kind(true, for_one_table), "limit");
  EXPECT_EQ(kind(true, 2 * for_one_table), "(accepted)");
}

TEST(MemoryLimit, CountsHashTablesAndPreparedConstants) {
  std::vector<int64_t> keys(100'000);
  std::iota(keys.begin(), keys.end(), 0);
  for (int64_t& key : keys) key *= 1'000'003;
  const Tensor many = Tensor::Of(keys);
  const std::function<Value(FuncGraph&, Value)> models[] = {
      [&](FuncGraph& graph, Value x) { return ops::ListDiff(x, graph.Constant("", many)).out; },
      [&](FuncGraph& graph, Value x) {
        const Value table = graph.Constant("", many);
        return ops::Lookup(x, table, table, graph.Constant("", Tensor::Scalar<int64_t>(0)));
      }};
  for (const auto& model : models) {
    FuncGraph graph;
    graph.Output("y", model(graph, graph.Input("x", DType::kInt64)));
    const auto kind = [&](int64_t limit) {
      return KindOfRefusal(
          [&] { Session(graph, {.memory_limit = limit}).Run({{"x", Tensor::Of<int64_t>({1})}}); });
    };
    EXPECT_EQ(kind(many.byte_size() / 2), "limit");
    EXPECT_EQ(kind(many.byte_size() * 16), "(accepted)");
  }
}

}  // namespace
}  // namespace sporadic::test
