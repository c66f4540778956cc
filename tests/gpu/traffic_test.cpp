#include <dlfcn.h>
#include <link.h>

#include "emulated/counts.h"
#include "support/draws.h"

namespace sporadic::test {
namespace {

/// What the emulated device is asked for in a warm run.
class EmulatedTraffic : public DrawnGraph {
 protected:
  struct Traffic {
    int64_t launches;
    int64_t waits;
    int64_t copies;
    int64_t bytes;
    int64_t replays;
    int64_t allocations;
  };

  Traffic OfWarmRun() {
    const Session session(graph, {.device = "gpu-emulated"});
    for (int run = 0; run < 5; ++run) session.Run(inputs);
    gpu::EmulatedCounts& counts = Counts();
    counts.launches = counts.waits = counts.copies = counts.copied_bytes = 0;
    counts.replays = counts.allocations = 0;
    session.Run(inputs);
    return {counts.launches,     counts.waits,   counts.copies,
            counts.copied_bytes, counts.replays, counts.allocations};
  }

  /// The launches and the waits for `y`, after which the graph starts anew.
  std::pair<int64_t, int64_t> CostOf(Value y) {
    graph.Output("y", y);
    const Traffic traffic = OfWarmRun();
    Restart();
    return {traffic.launches, traffic.waits};
  }

  /// 40 by 40, with the whole of its first row, or else of its diagonal.
  CsrValue Matrix(bool is_constant = false, bool is_diagonal = false) {
    std::vector<int64_t> columns(40);
    std::iota(columns.begin(), columns.end(), 0);
    std::vector<int64_t> lengths(40, is_diagonal ? 1 : 0);
    if (!is_diagonal) lengths[0] = 40;
    const auto part = [&](const Tensor& x) { return is_constant ? Kept(x) : Fed(x); };
    return {part(Splits(lengths)), part(Tensor::Of(columns)), part(Floats({40})),
            Kept(Tensor::Of<int64_t>({40, 40})), Kept(Splits({40}))};
  }

 private:
  static gpu::EmulatedCounts& Counts() {
    void* function = nullptr;
    const auto look_in = [](dl_phdr_info* library, size_t, void* found) {
      if (!std::string_view(library->dlpi_name).ends_with("gpu-emulated.so")) return 0;
      *static_cast<void**>(found) =
          dlsym(dlopen(library->dlpi_name, RTLD_NOW), "SporadicEmulatedCounts");
      return 1;
    };
    dl_iterate_phdr(look_in, static_cast<void*>(&function));
    return *reinterpret_cast<decltype(&gpu::SporadicEmulatedCounts)>(function)();
  }
};

using ::testing::Pair;

TEST_F(EmulatedTraffic, ARunIsOneReplayWithOneCopyInAndOneWait) {
  const Value table = graph.Variable("table", Tensor::Zeros(DType::kFloat32, {40, 10'000}));
  const Value wide = ops::CSRMM(Matrix(), table);
  graph.Output("y", ops::ReduceSum(wide * Fed(Floats({40, 1})), {std::vector<int64_t>{1}}));
  graph.Output("z", ops::ReduceMax(wide));
  const Traffic traffic = OfWarmRun();
  EXPECT_EQ(traffic.copies, 1 + 2);
  EXPECT_LT(traffic.bytes, 2000);
  EXPECT_EQ(traffic.waits, 1);
  EXPECT_EQ(traffic.replays, 1);
  EXPECT_EQ(traffic.allocations, 0);
}

TEST_F(EmulatedTraffic, ArithmeticOnShapesCostsNothing) {
  const Value x = Fed(Floats({2, 3}));
  const Value count = ops::ReduceProd(ops::TensorShape(x), {.keep_dims = true});
  EXPECT_THAT(CostOf(ops::Exp(ops::Reshape(x, count))), Pair(1, 1));
}

TEST_F(EmulatedTraffic, UpdatingAVariableCostsNoWait) {
  const Value total = graph.Variable("total", Floats({2, 1}));
  const Value x = Fed(Floats({2, 1}));
  for (int update = 0; update < 3; ++update)
    ops::AssignVariableXlaConcatND(total, {ops::Add(total, x)}, {{1, 1}});
  EXPECT_EQ(OfWarmRun().waits, 1);  // At the end of the run.
}

TEST_F(EmulatedTraffic, ASizeThatDependsOnTheDataCostsOneWait) {
  EXPECT_EQ(CostOf(ops::SparseSegmentSum(Fed(Floats({2, 2})), {0}, Fed(Ids({1}, 4)))).second, 2);
}

TEST_F(EmulatedTraffic, ProductsTakeFewLaunches) {
  EXPECT_THAT(CostOf(ops::CSRMM(Matrix(), Fed(Floats({40, 8})))), Pair(3, 1));
  EXPECT_THAT(CostOf(ops::CSRMV(Matrix(), Fed(Floats({40, 1})))), Pair(2, 1));
  EXPECT_THAT(CostOf(ops::CSRMM(Matrix(true), Fed(Floats({40, 8})))), Pair(2, 1));
  EXPECT_THAT(CostOf(ops::SparseMatrixAdd(Matrix(), Matrix(), 1, 1).values), Pair(4, 2));
  EXPECT_THAT(CostOf(ops::SparseMatrixSparseMatMul(Matrix(), Matrix()).values), Pair(8, 3));
}

TEST_F(EmulatedTraffic, ShortRowsNeedNoPassForLongOnes) {
  EXPECT_THAT(CostOf(ops::CSRMM(Matrix(false, true), Fed(Floats({40, 8})))), Pair(2, 1));
  EXPECT_THAT(CostOf(ops::CSRMM(Matrix(true, true), Fed(Floats({40, 8})))), Pair(1, 1));
}

TEST_F(EmulatedTraffic, AConstantMatrixIsLaidOutOnce) {
  const auto x = [&] { return Fed(Floats({40, 8})); };
  EXPECT_THAT(CostOf(ops::SpMM(Matrix(true, true), x())), Pair(1, 1));
  EXPECT_THAT(CostOf(ops::SparseMatrixMatMul(Matrix(true), x(), {.x1 = ops::MatrixForm::kAdjoint})),
              Pair(3, 1));
  const CooValue pattern{Kept(Ids({50, 2}, 40)), {}, Kept(Tensor::Of<int64_t>({40, 40}))};
  const CooValue shares = ops::SparseSoftmax(ops::SparseSDDMM(pattern, x(), x()));
  EXPECT_THAT(CostOf(ops::SparseTensorDenseMatmul(shares, x())), Pair(6, 1));
}

TEST_F(EmulatedTraffic, UniqueDoesNotSortWhatIsSorted) {
  const auto launches = [&](const std::vector<int64_t>& x) {
    return CostOf(ops::Unique(Fed(Tensor::Of(x))).y).first;
  };
  EXPECT_LT(launches({-1, 2, 2}), launches({2, -1, 2}));
}

TEST_F(EmulatedTraffic, AttentionChecksItsPatternOnce) {
  EXPECT_THAT(CostOf(ops::SparseMatrixSoftmax(Matrix()).values), Pair(4, 1));
  const Value x = Fed(Floats({40, 8}));
  const CsrValue scores = ops::SDDMM(Matrix(), x, x);
  EXPECT_THAT(CostOf(ops::CSRMM(ops::SparseMatrixSoftmax(scores), x)), Pair(10, 1));
}

TEST_F(EmulatedTraffic, LookupsAndSoftmaxTakeOne) {
  EXPECT_THAT(CostOf(ops::Softmax(Fed(Floats({5, 1000})))), Pair(1, 1));
  EXPECT_THAT(CostOf(ops::Gather(Kept(Floats({9, 4})), Fed(Ids({5}, 9)))), Pair(1, 1));
  EXPECT_THAT(CostOf(ops::Lookup(Fed(Ids({5}, 9)), Kept(Tensor::Of<int64_t>({7, 2, 4})),
                                 Kept(Floats({3})), 0)),
              Pair(1, 1));
  EXPECT_THAT(
      CostOf(ops::EmbeddingBag(Kept(Floats({9, 4})), Fed(Ids({5}, 9)), Fed(Splits({2, 3})))),
      Pair(1, 1));
  const CooValue ids{Fed(Tensor::Of<int64_t>({0, 0, 2, 0}, {2, 2})), Fed(Ids({2}, 9, -1)),
                     Fed(Tensor::Of<int64_t>({3, 1}))};
  EXPECT_THAT(CostOf(ops::SafeEmbeddingLookup(Kept(Floats({9, 4})), ids)), Pair(1, 1));
}

TEST_F(EmulatedTraffic, IdsAreSortedOnceForAllWhoGroupByThemAndOnlyIfNeedBe) {
  const auto launches = [&](const std::vector<int64_t>& given, int layers) {
    const Value ids = Fed(Tensor::Of(given));
    Value y = Fed(Floats({3, 4}));
    for (int layer = 0; layer < layers; ++layer) y = ops::UnsortedSegmentSum(y, ids, 3);
    return CostOf(y).first;
  };
  EXPECT_LT(launches({0, 1, 1}, 1), launches({1, 0, 1}, 1));
  EXPECT_EQ(launches({1, 0, 1}, 2) - launches({1, 0, 1}, 1), 3);  // A check, tiles and sums.
}

TEST_F(EmulatedTraffic, LightWorkAroundStringsStaysOnTheHost) {
  const Value words = Fed(Tensor::Of<std::string>({"a", "b"}, {2, 1}));
  const Value buckets = ops::Cast(ops::Abs(Fed(Floats({2, 1}))), DType::kInt64);
  const Value ids = ops::SparseCrossHashed({}, {words, buckets}, {.num_buckets = 4}).values;
  EXPECT_THAT(CostOf(ops::Gather(Kept(Floats({9, 4})), ids * 2 + 1)), Pair(1, 1));
}

}  // namespace
}  // namespace sporadic::test
