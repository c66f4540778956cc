#include "runtime/helpers.h"
#include "support/mock_device.h"

namespace sporadic::test {
namespace {

class OnMock : public ::testing::Test {
 protected:
  OnMock() { Mock().allocations = Mock().uploads = Mock().downloads = 0; }
  ~OnMock() override { EXPECT_EQ(Mock().live_blocks, 0); }

  static TensorMap Ones(int64_t size) { return {{"x", Tensor::Of(std::vector<float>(size, 1))}}; }

  FuncGraph graph;
  Value x = graph.Input("x", DType::kFloat32, {kUnknown});
  const SessionOptions options{.device = "mock"};
};

TEST_F(OnMock, CopiesOnlyWhereMemoryChangesAndConstantsOnce) {
  const Value c = graph.Constant("c", Tensor::Of<float>({10}));
  graph.Output("y", Add(Add(Add(x, c), x), c));
  const Session session(graph, options);
  for (int run = 0; run < 3; ++run)
    EXPECT_THAT(session.Run(Ones(1))["y"], IsTensor(Tensor::Of<float>({22})));
  EXPECT_EQ(Mock().uploads, 1 + 3);
  EXPECT_EQ(Mock().downloads, 3);
}

TEST_F(OnMock, ANodeWithoutAKernelFallsBackVisibly) {
  const Value forwarded = graph.Apply(kPrimTestForward, {Add(x, x, "a")}, {}, {"f"}).output();
  graph.Output("y", forwarded);
  EXPECT_EQ(ToString(Session(graph, options).graph()), R"(input x: float32[?]
x_on_mock = CopyToDevice(x) -> float32[?] on mock
a = TestAdd(x_on_mock, x_on_mock) -> float32[?] on mock
a_on_host = CopyToHost(a) -> float32[?] on mock
f = TestForward(a_on_host) -> float32[?] on cpu
output y = f
)");
  EXPECT_THAT(Refusal([&] { Session(graph, {.device = "mock", .fallback = false}); }),
              HasSubstr(R"(node "f" (TestForward): device "mock" has no kernel)"));
}

TEST_F(OnMock, FoldingDoesNotHideAMissingKernel) {
  graph.Output("y", graph.Apply(kPrimTestForward, {graph.Constant("c", Ints({1}))}).output());
  EXPECT_THAT(Refusal([&] { Session(graph, {.device = "mock", .fallback = false}); }),
              HasSubstr("no kernel"));
}

TEST_F(OnMock, KernelsAreChosenByDType) {
  const Value ints = graph.Input("ints", DType::kInt64);
  graph.Output("y", Add(ints, ints, "y"));
  const Session session(graph, options);
  EXPECT_EQ(session.graph().Find("y")->as<CNode>()->device, "cpu");
}

TEST_F(OnMock, BuffersReturnAtTheirLastUseAndServeLaterRuns) {
  Value sum = x;
  for (int i = 0; i < 50; ++i) sum = Add(sum, sum);
  graph.Output("y", sum);
  const Session session(graph, options);
  for (int run = 0; run < 200; ++run) session.Run(Ones(1000));
  EXPECT_EQ(Mock().allocations, 2);
}

TEST_F(OnMock, BuffersThatNoRecentRunNeededAreFreed) {
  graph.Output("y", Add(x, x));
  const Session session(graph, options);
  session.Run(Ones(1000));
  for (int run = 0; run < 200; ++run) session.Run(Ones(1));
  EXPECT_EQ(Mock().allocations, 4);
  EXPECT_EQ(Mock().live_blocks, 2);
}

TEST_F(OnMock, AFailedRunReturnsItsBuffers) {
  graph.Output("y", Add(x, x));
  const Session session(graph, options);
  for (int run = 0; run < 5; ++run) {
    EXPECT_THAT(Refusal([&] { session.Run({{"x", Tensor::Of<float>({-1})}}); }),
                HasSubstr("negative"));
  }
  EXPECT_EQ(Mock().allocations, 2);
}

TEST(Device, AnAbsentOneIsAlwaysRefused) {
  FuncGraph graph;
  EXPECT_THAT(Refusal([&] { Session(graph, {.device = "tpu"}); }),
              HasSubstr(R"(device "tpu" is absent)"));
  EXPECT_THAT(Refusal([&] { Session(graph, {.device = "../sporadic/mock"}); }),
              HasSubstr("lower-case words"));
  EXPECT_EQ(Refusal([&] { Session(graph, {.device = "unplugged"}); }),
            R"(device "unplugged": no card)");
  graph.Apply(kPrimTestForward, {graph.Constant("c", Ints({1}))}, {},
              {.name = "dead", .device = "tpu"});
  EXPECT_THAT(Refusal([&] { Session{graph}; }),
              HasSubstr(R"(node "dead" (TestForward): device "tpu")"));
}

}  // namespace
}  // namespace sporadic::test
