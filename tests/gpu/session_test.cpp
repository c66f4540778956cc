#include <sporadic/conformance.h>

#include <numeric>
#include <thread>

#include "support/support.h"

namespace sporadic::test {
namespace {

/// Three products with a constant matrix that swaps the two rows and doubles them, and a sum.
class GpuSession : public ::testing::Test {
 protected:
  Value Ints(const std::vector<int>& values) { return graph.Constant("", Tensor::Of(values)); }
  static Tensor Column(float first, float second) {
    return Tensor::Of<float>({first, second}, {2, 1});
  }

  FuncGraph graph;
  Value x = graph.Input("x", DType::kFloat32, {2, kUnknown});
  CsrValue swap =
      graph.Constant("swap", CsrTensor{Tensor::Of<int>({0, 1, 2}), Tensor::Of<int>({1, 0}),
                                       Tensor::Of<float>({2, 2}), Tensor::Of<int>({2, 2})});
  Value hops = ops::CSRMM(swap, ops::CSRMM(swap, ops::CSRMM(swap, x)));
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

TEST_F(GpuSession, AnAssertionQuotesItsMessageAsItIs) {
  graph.Output("y", ops::Assert(ops::Less(hops, x), x, "{} and {u} {{", {"check"}));
  EXPECT_EQ(Refusal([&] { Session(graph, options).Run({{"x", Column(-1, 0)}}); }),
            R"(node "check" (Assert): element 0 of condition is false: "{} and {u} {{")");
}

TEST_F(GpuSession, ANameMayChooseACard) {
  graph.Output("y", hops);
  options.device += ":0";
  EXPECT_EQ(&DeviceMemory(options.device), &DeviceMemory(TestedGpu()));
  EXPECT_THAT(Session(graph, options).Run({{"x", Column(1, 2)}})["y"], IsTensor(Column(16, 8)));
  const auto refusal = [&](const std::string& device) {
    return Refusal([&] { Session(graph, {.device = device}); });
  };
  EXPECT_THAT(refusal(TestedGpu() + ":99"), HasSubstr("there is no card 99"));
  EXPECT_THAT(refusal("cpu:1"), HasSubstr("it has only card 0"));
  for (const char* suffix : {":", ":-1", ":one", ":0:0", ":99999999999"})
    EXPECT_THAT(refusal(TestedGpu() + suffix), HasSubstr("expected the number of a card"));
}

TEST_F(GpuSession, EachCardHasItsOwnMemory) {
  graph.Output("y", ops::ReLU(ops::Neg(ops::CSRMM(swap, x, {.device = "gpu-emulated:0"}))));
  const Session session(graph,
                        {.device = "gpu-emulated:1", .fallback = false, .device_inputs = {"x"}});
  const auto run = [&](const char* card) {
    return session.Run({{"x", ToDevice(Column(-1, 2), card)}})["y"];
  };
  EXPECT_THAT(run("gpu-emulated:1"), IsTensor(Column(0, 2)));
  EXPECT_THAT(Refusal([&] { run("gpu-emulated:0"); }), HasSubstr("not on the device"));
}

TEST_F(GpuSession, TheKitRunsOnANumberedCard) {
  const auto results =
      RunCases(SourcePath("conformance/cases/Neg.json"), {.device = "gpu-emulated:1"});
  EXPECT_EQ(results.at(0).verdict, CaseResult::Verdict::kPassed);
}

TEST_F(GpuSession, WrongGuessesOnTwoCardsAreNoRefusal) {
  const Value ids = graph.Input("ids", DType::kInt32, {2});
  for (const char* card : {"gpu-emulated:0", "gpu-emulated:1"})
    graph.Output(std::string("on_") + card[13],
                 ops::UnsortedSegmentSum(x, ids, 2, {.device = card}));
  const TensorMap outputs =
      Session(graph).Run({{"x", Column(1, 2)}, {"ids", Tensor::Of<int>({1, 0})}});
  EXPECT_THAT(outputs["on_0"], IsTensor(Column(2, 1)));
  EXPECT_THAT(outputs["on_1"], IsTensor(Column(2, 1)));
}

TEST_F(GpuSession, AReplayedRunReadsItsOwnInputsAndRefusesThem) {
  const Value rows = graph.Input("rows", DType::kInt32, {1});
  graph.Output("y", ops::Gather(hops, rows, {}, {"pick"}));
  const Session session(graph, options);
  for (int run = 0; run < 24; ++run) {
    const auto own = static_cast<float>(run);
    const TensorMap inputs{{"x", Column(own, -own)}, {"rows", Tensor::Of<int>({run % 3})}};
    if (run % 3 == 2) {
      EXPECT_THAT(Refusal([&] { session.Run(inputs); }), HasSubstr("indices[0] = 2 is outside"));
    } else {
      const Tensor y = session.Run(inputs)["y"];
      EXPECT_EQ(y.values<float>()[0], run % 3 == 0 ? -8 * own : 8 * own);
    }
  }
}

TEST_F(GpuSession, AnInputThatOutlivesItsRunIsNotOverwrittenByTheNext) {
  const Value last = graph.Variable("last", Column(0, 0));
  graph.Output("before", ops::Neg(last));
  ops::Assign(last, ops::Reshape(x, {2, 1}));
  graph.Output("same", ops::Reshape(x, {-1, 1}));
  options.device_outputs = {"same"};
  const Session session(graph, options);
  std::vector<TensorMap> runs;
  for (const float first : {1.F, 2.F, 3.F}) runs.push_back(session.Run({{"x", Column(first, 7)}}));
  EXPECT_THAT(ToHost(runs[0]["same"], options.device), IsTensor(Column(1, 7)));
  EXPECT_THAT(runs[1]["before"], IsTensor(Column(-1, -7)));
  EXPECT_THAT(runs[2]["before"], IsTensor(Column(-2, -7)));
}

TEST_F(GpuSession, TensorsOfAnySizeCrossInBothDirections) {
  graph.Output("y", ops::Neg(x));
  graph.Output("z", ops::Abs(x));
  const Session session(graph, options);
  // Within the parcel, within the staging buffer, and past both.
  for (const int64_t width : {0, 1000, 200'000, 600'000}) {
    std::vector<float> numbers(2 * width);
    std::iota(numbers.begin(), numbers.end(), 1.F);
    const Tensor given = Tensor::Of(numbers, {2, width});
    const TensorMap outputs = session.Run({{"x", given}});
    std::ranges::transform(numbers, numbers.begin(), std::negate());
    EXPECT_THAT(outputs["y"], IsTensor(Tensor::Of(numbers, {2, width})));
    EXPECT_THAT(outputs["z"], IsTensor(given));
  }
}

TEST_F(GpuSession, BuffersThatTheLimitFreesInARunServeTheWorkThatIsQueued) {
  Value y = ops::Neg(x);
  for (int step = 0; step < 5; ++step) y = ops::Concat({ops::Neg(y), y}, 1);
  graph.Output("y", ops::ReduceMax(y, {std::vector<int64_t>{1}, true}));
  options.memory_limit = 140'000;
  const Session session(graph, options);
  const TensorMap inputs{{"x", Tensor::Of(std::vector<float>(512, 3), {2, 256})}};
  for (int run = 0; run < 5; ++run) EXPECT_THAT(session.Run(inputs)["y"], IsTensor(Column(3, 3)));
}

}  // namespace
}  // namespace sporadic::test
