#include <numeric>

#include "support/support.h"

namespace sporadic::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

constexpr int64_t kTera = int64_t{1} << 40;

class Limits : public ::testing::Test {
 protected:
  template <class T = int64_t>
  Value Fed(const std::vector<T>& values, const Shape& shape) {
    const std::string name = "x" + std::to_string(feeds.size());
    feeds.Add(name, Tensor::Of(values, shape));
    return graph.Input(name, DTypeOf<T>());
  }
  std::string RefusalOf(const SessionOptions& options) {
    return Refusal([&] { Session(graph, options).Run(feeds); });
  }

  /// With and without a limit of the caller's, on each device.
  void ExpectRefusedWithItsSize(Value result, int64_t bytes) {
    graph.Output("y", result);
    for (const char* device : {"cpu", "gpu-emulated"}) {
      EXPECT_THAT(RefusalOf({.device = device}), HasSubstr(std::to_string(bytes) + " bytes"));
      EXPECT_THAT(
          RefusalOf({.device = device, .memory_limit = 1 << 20}),
          AllOf(HasSubstr(std::to_string(bytes) + " bytes"), HasSubstr("limit is 1048576")));
    }
  }

  FuncGraph graph;
  TensorMap feeds;
  const ScratchFolder folder;
};

TEST_F(Limits, AHugeDenseShape) {
  ExpectRefusedWithItsSize(
      ops::SparseToDense({Fed({0, 0}, {1, 2}), Fed<float>({1}, {1}), Fed({kTera, 2}, {2})}),
      8 * kTera);
}

TEST_F(Limits, AHugeNumberOfSegments) {
  ExpectRefusedWithItsSize(
      ops::SparseSegmentSumWithNumSegments(Fed<double>({1}, {1}), Fed({0}, {1}), Fed({0}, {1}),
                                           Fed({kTera}, {})),
      8 * kTera);
}

TEST_F(Limits, AHugeCrossProduct) {
  const CooValue column{Fed({0, 0, 0, 1}, {2, 2}), Fed({1, 2}, {2}), Fed({1, 2}, {2})};
  ExpectRefusedWithItsSize(ops::SparseCrossHashed(std::vector(40, column)).values, 16 * kTera);
}

TEST_F(Limits, AHugeNumberOfShards) {
  EXPECT_THAT(Refusal([&] { ops::XlaSplitND(Fed({1}, {1}), {{kTera}, {kTera - 1}}); }),
              HasSubstr("the number of shards is 1099511627776; the limit is 262144"));
}

TEST_F(Limits, SmallShardsThatAddUp) {
  graph.Output("y", ops::XlaSplitND(Fed<int8_t>({1}, {1}), {{1 << 16}, {kTera - 1}})[0]);
  EXPECT_THAT(RefusalOf({}), HasSubstr("cannot allocate 1099511627776 bytes"));
}

TEST_F(Limits, ManyLongListsInAShortFile) {
  const std::string json = R"({"version": 1, "inputs": {"x": {"dtype": "int8"}}, "outputs": {},
      "nodes": [{"name": "a", "op": "XlaSplitND", "inputs": {"input": "x"}, "attrs": {"num_splits": [6]}},
                {"name": "b", "op": "XlaSplitND", "inputs": {"input": "x"}, "attrs": {"num_splits": [6]}}]})";
  EXPECT_NO_THROW(ParseGraph(json, ".", {.nodes = 12}));
  EXPECT_THAT(Refusal([&] { ParseGraph(json, ".", {.nodes = 11}); }),
              HasSubstr(R"("b" (XlaSplitND): the graph's list outputs have 12 tensors so far)"));
  EXPECT_THAT(Refusal([&] { ParseGraph(json, ".", {.memory = 20'000}); }),
              AllOf(HasSubstr(R"("b" (XlaSplitND))"), HasSubstr("the memory limit is 20000")));
}

TEST_F(Limits, AHugeRank) {
  const Value one = Fed({1}, {});
  graph.Output("y", ops::Reshape(one, ops::BroadcastTo(one, Fed({1'000'000}, {1}))));
  EXPECT_THAT(RefusalOf({}), HasSubstr("more than 256 dims"));
  const Value x = graph.Input("x", DType::kFloat32);
  for (const int64_t axis : {kTera, INT64_MIN}) {
    EXPECT_THAT(Refusal([&] { Gradients(ops::Concat({x, x}, axis), {x}); }),
                HasSubstr("is outside [-256, 256)"));
  }
}

TEST_F(Limits, AHugeSparseProductIsNotCountedToTheEnd) {
  constexpr int64_t kSide = 1 << 21;
  std::vector<int64_t> rising(kSide + 1);
  std::iota(rising.begin(), rising.end(), 0);
  const Value ones = Fed(std::vector<float>(kSide, 1), {kSide});
  const CsrValue column{Fed(rising, {kSide + 1}), Fed(std::vector<int64_t>(kSide), {kSide}), ones,
                        Fed({kSide, 1}, {2})};
  rising.pop_back();
  const CsrValue row{Fed({0, kSide}, {2}), Fed(rising, {kSide}), ones, Fed({1, kSide}, {2})};
  graph.Output("y", ops::SparseMatrixSparseMatMul(column, row));
  EXPECT_THAT(RefusalOf({}), ContainsRegex("of the result's 2097152 rows: cannot allocate"));
  EXPECT_THAT(RefusalOf({.memory_limit = 1 << 30}),
              HasSubstr("first 512 of the result's 2097152 rows: cannot allocate 12884901888"));
}

TEST_F(Limits, AnyLimitGivesAResultOrARefusal) {
  const std::string json = R"({"version": 1, "nodes": [], "outputs": {}, "constants": {
      "none": {"dtype": "string", "data": []}, "some": {"dtype": "string", "data": ["a", ""]}}})";
  for (int64_t bytes = 0; bytes < 30; ++bytes) {
    EXPECT_THAT(Refusal([&] { ParseGraph(json, ".", {.memory = bytes}); }),
                HasSubstr("cannot allocate"));
  }
  EXPECT_NO_THROW(ParseGraph(json, ".", {.memory = 100}));
}

TEST_F(Limits, ARunCountsWhatItHoldsAtATime) {
  constexpr int64_t kBytes = 8000;
  const Value one = Fed({1}, {});
  Value x = ops::BroadcastTo(one, Fed({kBytes / 8}, {1}));
  for (int link = 0; link < 20; ++link) x = ops::CumSum(x);
  graph.Output("y", x);
  EXPECT_THAT(RefusalOf({.memory_limit = 2 * kBytes - 1}), HasSubstr("the run holds 8000"));
  // Results that the caller keeps, or drops late, are no part of later runs.
  const Session session(graph, {.memory_limit = 3 * kBytes});
  std::vector<TensorMap> kept;
  for (int run = 0; run < 10; ++run) ASSERT_NO_THROW(kept.push_back(session.Run(feeds)));
  kept.clear();
  EXPECT_THAT(
      Refusal([&] {
        session.Run({{"x0", feeds["x0"]}, {"x1", Tensor::Of<int64_t>({3 * kBytes / 8 + 1})}});
      }),
      HasSubstr("the run holds 0"));
  EXPECT_NO_THROW(session.Run(feeds));
  EXPECT_EQ(RefusalOf({.memory_limit = -1}), "memory_limit = -1 is negative");
}

TEST_F(Limits, FoldingConstantsIsARun) {
  graph.Output("y", ops::BroadcastTo(graph.Constant("", Tensor::Scalar(1.0)),
                                     graph.Constant("", Tensor::Of<int64_t>({1000}))));
  EXPECT_THAT(Refusal([&] { Session(graph, {.memory_limit = 7999}); }), HasSubstr("8000 bytes"));
}

TEST_F(Limits, AFileMayStandForMoreThanMemory) {
  const auto path = folder.Write(
      "a.mtx", "%%MatrixMarket matrix coordinate real general\n1099511627776 1 1\n1 1 1\n");
  EXPECT_THAT(Refusal([&] { ReadTensor(path, {}); }), ContainsRegex("allocate [0-9]{13} bytes"));
  EXPECT_THAT(
      Refusal([&] { ReadTensor(path, {.layout = Layout::kCsr, .index_dtype = DType::kInt64}); }),
      ContainsRegex("allocate [0-9]{13} bytes"));
  EXPECT_NO_THROW(ReadTensor(path, {.layout = Layout::kCoo}, {.memory = 1000}));
}

TEST_F(Limits, AGraphsFilesShareOneLimit) {
  folder.Write("a.mtx", "%%MatrixMarket matrix coordinate real general\n1000 1 0\n");
  const std::string json = R"({"version": 1, "nodes": [], "outputs": {},
      "constants": {"a": {"file": "a.mtx"}, "b": {"file": "a.mtx"}}})";
  EXPECT_THAT(Refusal([&] { ParseGraph(json, folder.path(), {.memory = 12'000}); }),
              AllOf(HasSubstr(R"(constant "b")"), HasSubstr("the memory limit is 12000")));
  EXPECT_NO_THROW(ParseGraph(json, folder.path(), {.memory = 20'000}));
  EXPECT_NO_THROW(Tensor::Zeros(DType::kInt8, {30'000}));  // The limit ended with the call.
  EXPECT_THAT(Refusal([&] { ParseGraph(json, folder.path(), {.nodes = 1}); }),
              HasSubstr("has 2 inputs, constants, variables and nodes; the limit is 1"));
}

TEST_F(Limits, NestingHasADefaultAndCanBeSet) {
  const auto nested = [&](size_t depth) {
    return folder.Write("a.json", R"({"dtype": "int8", "data": )" + std::string(depth - 1, '[') +
                                      "1" + std::string(depth - 1, ']') + "}");
  };
  EXPECT_NO_THROW(ReadTensor(nested(128)));
  EXPECT_THAT(Refusal([&] { ReadTensor(nested(129)); }), HasSubstr("deeper than 128"));
  EXPECT_NO_THROW(ReadTensor(nested(257), {}, {.json_depth = 1024}));
  EXPECT_THAT(Refusal([&] { ReadTensor(nested(1024), {}, {.json_depth = 1024}); }),
              HasSubstr("more than 256 dims"));
  EXPECT_THAT(Refusal([&] { ReadTensor(nested(3), {}, {.json_depth = 2}); }), HasSubstr("than 2"));
  EXPECT_THAT(Refusal([&] { ReadTensor(nested(3), {}, {.json_depth = 1025}); }),
              HasSubstr("outside [1, 1024]"));
}

TEST_F(Limits, ALongChainLoadsCompilesRunsAndEnds) {
  constexpr int64_t kLength = 100'000;
  std::string json = R"({"version": 1, "inputs": {"n0": {"dtype": "int64"}}, "nodes": [)";
  for (int64_t i = 1; i <= kLength; ++i) {
    json += (i > 1 ? "," : "") + (R"({"op": "Add", "name": "n)" + std::to_string(i)) +
            R"(", "inputs": {"y": "n0", "x": "n)" + std::to_string(i - 1) + "\"}}";
  }
  json += R"(], "outputs": {"sum": "n)" + std::to_string(kLength) + "\"}}";
  EXPECT_THAT(Session(ParseGraph(json)).Run({{"n0", Tensor::Scalar<int64_t>(1)}})["sum"],
              IsTensor(Tensor::Scalar(kLength + 1)));
}

}  // namespace
}  // namespace sporadic::test
