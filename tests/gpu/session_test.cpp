#include <dlfcn.h>
#include <link.h>

#include <thread>

#include "emulated/counts.h"
#include "support/support.h"

namespace sporadic::test {
namespace {

/// Three products with a constant matrix that swaps the two rows and doubles them, and a sum.
class GpuSession : public ::testing::Test {
 protected:
  GpuSession() {
    const CsrValue swap =
        graph.Constant("swap", CsrTensor{Tensor::Of<int>({0, 1, 2}), Tensor::Of<int>({1, 0}),
                                         Tensor::Of<float>({2, 2}), Tensor::Of<int>({2, 2})});
    hops = ops::CSRMM(swap, ops::CSRMM(swap, ops::CSRMM(swap, x)));
  }

  Value Ints(const std::vector<int>& values) { return graph.Constant("", Tensor::Of(values)); }
  static Tensor Column(float first, float second) {
    return Tensor::Of<float>({first, second}, {2, 1});
  }

  FuncGraph graph;
  Value x = graph.Input("x", DType::kFloat32, {2, kUnknown});
  Value hops;
  SessionOptions options{.device = TestedGpu()};
};

TEST_F(GpuSession, CallersPassAndReceiveDeviceMemory) {
  graph.Output("there", hops);
  graph.Output("here", hops);
  options.device_inputs = {"x"};
  options.device_outputs = {"there"};
  const Session session(graph, options);
  const TensorMap outputs = session.Run({{"x", ToDevice(Column(1, 2), options.device)}});
  EXPECT_TRUE(outputs["there"].is_in(DeviceMemory(options.device)));
  EXPECT_THAT(outputs["here"], IsTensor(Column(16, 8)));
  const Tensor again = session.Run({{"x", outputs["there"]}})["there"];
  EXPECT_THAT(ToHost(again, options.device), IsTensor(Column(64, 128)));
  EXPECT_THAT(Refusal([&] { session.Run({{"x", Column(1, 2)}}); }),
              HasSubstr(R"(input "x": the tensor is not on the device)"));
  const Memory& memory = DeviceMemory(options.device);
  const std::shared_ptr<void> block = memory.Allocate(64);
  const Tensor shifted =
      Tensor::Adopt(DType::kFloat32, {2, 1}, {block, static_cast<float*>(block.get()) + 1}, memory);
  EXPECT_THAT(Refusal([&] { session.Run({{"x", shifted}}); }), HasSubstr("not a multiple of 64"));
  options.device_outputs = {"their"};
  EXPECT_THAT(Refusal([&] { Session(graph, options); }), HasSubstr(R"(unknown output "their")"));
}

TEST_F(GpuSession, StringsStayOnTheCpu) {
  const CooValue crosses = ops::SparseCrossHashed(
      {}, {graph.Input("words", DType::kString, {kUnknown, 2})}, {.num_buckets = 2}, {"cross"});
  graph.Output("y", ops::SparseSegmentSum(hops, crosses.values, Ints({0, 1}), {"pool"}));
  const TensorMap inputs{{"x", Column(1, 2)},
                         {"words", Tensor::Of<std::string>({"a", "b"}, {1, 2})}};
  const Session session(graph, options);
  EXPECT_EQ(session.graph().Find("cross")->as<CNode>()->device, "cpu");
  EXPECT_EQ(session.graph().Find("pool")->as<CNode>()->device, options.device);
  EXPECT_THAT(session.Run(inputs)["y"], IsTensor(Session(graph).Run(inputs)["y"]));
}

TEST_F(GpuSession, ARefusalNamesItsOwnNodeAndUpdatesNothing) {
  const Value total = graph.Variable("total", Column(0, 0));
  const Value rows = graph.Input("rows", DType::kInt32, {2});
  const Value picked =
      ops::SparseSegmentSumWithNumSegments(hops, rows, Ints({0, 1}), Ints({2}), {"pick"});
  graph.Output("sized_later", ops::SparseSegmentSum(picked, Ints({0, 1}), rows, {"later"}));
  ops::AssignVariableXlaConcatND(total, {picked}, {{1, 1}});
  const Session session(graph, options);
  const auto run = [&](int last) {
    session.Run({{"x", Column(1, 2)}, {"rows", Tensor::Of<int>({0, last})}});
  };

  EXPECT_EQ(
      Refusal([&] { run(2); }),
      R"(node "pick" (SparseSegmentSumWithNumSegments): indices[1] = 2 is outside [0, 2), the rows of x)");
  EXPECT_THAT(session.state()["total"], IsTensor(Column(0, 0)));
  run(1);
  EXPECT_THAT(session.state()["total"], IsTensor(Column(16, 8)));
}

TEST_F(GpuSession, AValueOnceReadNeverChanges) {
  const Value state = graph.Variable("state", Column(1, 2));
  graph.Output("before", ops::ReadVariableXlaSplitND(state, {{1, 1}})[0]);
  ops::AssignVariableXlaConcatND(state, {hops}, {{1, 1}});
  graph.Output("after", state);
  options.device_outputs = {"after"};
  Session session(graph, options);
  session.SetState({{"state", Column(5, 6)}});
  const TensorMap first = session.Run({{"x", Column(1, 2)}});
  EXPECT_THAT(first["before"], IsTensor(Column(5, 6)));
  EXPECT_THAT(session.Run({{"x", Column(0, 0)}})["before"], IsTensor(Column(16, 8)));
  EXPECT_THAT(ToHost(first["after"], options.device), IsTensor(Column(16, 8)));

  ops::ReadVariableXlaSplitND(state, {{1, 1}}, {.device = "cpu"});
  ops::AssignVariableXlaConcatND(state, {hops}, {{1, 1}}, {.device = "cpu"});
  EXPECT_THAT(Refusal([&] { Session(graph, options); }), HasSubstr("give both nodes one device"));
}

TEST_F(GpuSession, RunsFromSeveralThreadsKeepTheirOwnResultsAndErrors) {
  const Value rows = graph.Input("rows", DType::kInt32, {1});
  graph.Output("y", ops::SparseSegmentSum(hops, rows, Ints({0})));
  const Session session(graph, options);
  std::vector<std::jthread> callers(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers[caller] = std::jthread([&, caller] {
      const TensorMap inputs{{"x", Column(1, 2)}, {"rows", Tensor::Of<int>({caller})}};
      for (int run = 0; run < 50; ++run) {
        if (caller < 2) {
          EXPECT_THAT(session.Run(inputs)["y"],
                      IsTensor(Tensor::Of<float>({caller == 0 ? 16.F : 8.F}, {1, 1})));
        } else {
          EXPECT_THAT(Refusal([&] { session.Run(inputs); }),
                      HasSubstr("indices[0] = " + std::to_string(caller)));
        }
      }
    });
  }
}

TEST_F(GpuSession, RunningOutOfMemoryIsAnOrdinaryError) {
  const Value rows = graph.Input("rows", DType::kInt64, {});
  graph.Output("y",
               ops::SparseSegmentSumWithNumSegments(hops, Ints({0}), Ints({0}), rows, {"pad"}));
  const Session session(graph, options);
  const auto run = [&](int64_t count) {
    return session.Run({{"x", Column(1, 2)}, {"rows", Tensor::Scalar(count)}})["y"];
  };
  EXPECT_THAT(Refusal([&] { run(int64_t{1} << 42); }),
              HasSubstr("cannot allocate 17592186044416 bytes"));
  EXPECT_THAT(run(2), IsTensor(Column(16, 0)));
}

/// What the emulated device is asked for in a warm run.
class EmulatedTraffic : public GpuSession {
 protected:
  struct Traffic {
    int64_t copies;
    int64_t bytes;
    int64_t waits;
  };

  Traffic OfWarmRun(const TensorMap& inputs) {
    const Session session(graph, {.device = "gpu-emulated"});
    session.Run(inputs);
    gpu::EmulatedCounts& counts = Counts();
    counts.copies = counts.copied_bytes = counts.waits = 0;
    session.Run(inputs);
    return {counts.copies, counts.copied_bytes, counts.waits};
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

TEST_F(EmulatedTraffic, AChainCopiesOnlyItsEndsAndWaitsOnlyForItsResult) {
  const Value table = graph.Variable("table", Tensor::Zeros(DType::kFloat32, {2, 100'000}));
  const CooValue coo =
      graph.Constant("coo", CooTensor{Tensor::Of<int64_t>({1, 0}, {1, 2}), Tensor::Of<float>({1}),
                                      Tensor::Of<int64_t>({2, 2})});
  // A variable, and a shape that inference gives, are on the way.
  const Value scale = ops::SparseDenseCwiseMul(coo, hops).values;
  const CooValue flat = ops::SparseReshape({coo.indices, scale, coo.dense_shape},
                                           graph.Constant("", Tensor::Of<int64_t>({2, -1})));
  const Value wide = ops::SparseTensorDenseMatmul(flat, table);
  graph.Output("y", ops::XlaSplitND(wide, {{1, 1000}})[0]);

  const Traffic traffic = OfWarmRun({{"x", Column(1, 2)}});
  EXPECT_EQ(traffic.copies, 3);  // The input, the output, and the record of faults.
  EXPECT_LT(traffic.bytes, 2000);
  EXPECT_EQ(traffic.waits, 2);  // For the output, and at the end of the run, when nothing is left.
}

TEST_F(EmulatedTraffic, ArithmeticOnShapesCostsNoCopyAndNoWait) {
  const Value count = ops::ReduceProd(ops::TensorShape(hops), {.keep_dims = true});
  graph.Output("y", ops::Exp(ops::Reshape(hops, count)));
  const Traffic traffic = OfWarmRun({{"x", Column(1, 2)}});
  EXPECT_EQ(traffic.copies, 3);
  EXPECT_EQ(traffic.waits, 2);
}

TEST_F(EmulatedTraffic, UpdatingAVariableCostsNoWait) {
  const Value total = graph.Variable("total", Column(0, 0));
  for (int update = 0; update < 3; ++update)
    ops::AssignVariableXlaConcatND(total, {ops::Add(total, hops)}, {{1, 1}});
  EXPECT_EQ(OfWarmRun({{"x", Column(1, 2)}}).waits, 1);  // At the end of the run.
}

TEST_F(GpuSession, AnAssertionQuotesItsMessageAsItIs) {
  graph.Output("y", ops::Assert(ops::Less(hops, x), x, "{} and {u} {{", {"check"}));
  EXPECT_EQ(Refusal([&] { Session(graph, options).Run({{"x", Column(-1, 0)}}); }),
            R"(node "check" (Assert): element 0 of condition is false: "{} and {u} {{")");
}

TEST_F(EmulatedTraffic, ASizeThatDependsOnTheDataCostsOneWait) {
  graph.Output("y", ops::SparseSegmentSum(hops, Ints({0}), graph.Input("ids", DType::kInt32, {1})));
  EXPECT_EQ(OfWarmRun({{"x", Column(1, 2)}, {"ids", Tensor::Of<int>({3})}}).waits, 2 + 1);
}

}  // namespace
}  // namespace sporadic::test
