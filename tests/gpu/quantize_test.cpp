#include "support/draws.h"

namespace sporadic::test {
namespace {

class Quantizing : public DrawnGraph, public ::testing::WithParamInterface<int> {
 protected:
  /// Each row spans a grid that has all its elements, so quantising it loses nothing.
  Tensor OnGrid(int64_t width) {
    const int64_t top = GetParam() == 4 ? 15 : 255;
    std::vector<float> numbers;
    for (int64_t row = 0; row < 9; ++row) {
      for (int64_t j = 0; j < width; ++j)
        numbers.push_back(static_cast<float>((j < 2 ? j * top : Below(top + 1)) - row) / 32);
    }
    return Tensor::Of(numbers, {9, width});
  }
};
INSTANTIATE_TEST_SUITE_P(Bits, Quantizing, ::testing::Values(4, 8, 16));

TEST_P(Quantizing, KeepsEveryLookupOnEveryDevice) {
  for (int trial = 0; trial < 40; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t rows = 1 + Below(6);
    std::vector<Value> columns;
    for (int64_t kind = 1; kind < 5; ++kind)
      columns.push_back(
          Column(kind, Kept(OnGrid(3 + Below(trial % 2 == 0 ? 14 : 150))), rows, Below(16) == 0));
    std::vector<int32_t> segments(2 * rows);
    for (int32_t k = 0; k < 2 * rows; ++k) segments[k] = k / 2;
    const Value ids = ops::Cast(Fed(Ids({2 * rows}, 9)), DType::kInt32);
    columns.push_back(ops::SparseSegmentMean(Kept(OnGrid(8)), ids, Fed(Tensor::Of(segments))));
    columns.push_back(ops::SegmentSum(
        ops::Gather(Kept(OnGrid(5)), ids) * Fed(Floats({2 * rows, 1})), Fed(Tensor::Of(segments))));
    graph.Output("y", ops::Concat(columns, 1));

    const Quantized small = Quantize(graph, GetParam());
    ASSERT_EQ(small.tables.size(), columns.size());
    for (const TableReport& table : small.tables) {
      EXPECT_LT(table.bytes_after, table.bytes_before);
      EXPECT_EQ(table.largest_error, 0);
    }
    Tensor expected;
    const bool is_refused =
        Refusal([&] { expected = Session(graph).Run(inputs)["y"]; }) != "(accepted)";
    refusals += is_refused ? 1 : 0;
    for (const SessionOptions& options :
         {SessionOptions(), SessionOptions{.fuse = false}, SessionOptions{.device = TestedGpu()}}) {
      const Session session(small.graph, options);
      if (is_refused) {
        EXPECT_THROW(session.Run(inputs), Error);
      } else {
        EXPECT_EQ(Mismatch(session.Run(inputs)["y"], expected), std::nullopt)
            << ToString(session.graph());
      }
    }
    EXPECT_EQ(CountOf(Session(small.graph), "QuantizedRows"), 0);
    EXPECT_EQ(CountOf(Session(small.graph, {.device = TestedGpu()}), "QuantizedRows"),
              2);  // The segments'.
  }
  EXPECT_GT(refusals, 2);
}

TEST_P(Quantizing, KeepsInfiniteWeightsAndTheRefusalOfTooFewIds) {
  const Value table = Kept(OnGrid(8));
  const Value ids = Fed(Tensor::Of<int64_t>({2}));
  graph.Output("y", ops::EmbeddingBag(table, ids, Fed(Splits({1})),
                                      {.weights = Fed(Tensor::Of<float>({INFINITY}))}));
  EXPECT_EQ(Mismatch(Session(Quantize(graph, GetParam()).graph).Run(inputs)["y"],
                     Session(graph).Run(inputs)["y"]),
            std::nullopt);
  const CooValue bags{Fed(Ids({3, 2}, 2)), ids, Fed(Tensor::Of<int64_t>({2, 2}))};
  graph.Output("z", ops::SafeEmbeddingLookup(table, bags, {.weights = Fed(Floats({3}))}));
  EXPECT_THROW(Session(Quantize(graph, GetParam()).graph).Run(inputs), Error);
}

TEST_P(Quantizing, ReportsTheErrorThatLookupsThenHave) {
  std::vector<float> numbers(size_t{50} * 33);
  for (float& number : numbers) number = std::normal_distribution<float>()(random);
  graph.Output("y", ops::Gather(graph.Constant("table", Tensor::Of(numbers, {50, 33})),
                                graph.Input("ids", DType::kInt64)));
  const Quantized small = Quantize(graph, GetParam());
  std::vector<int64_t> all(50);
  std::iota(all.begin(), all.end(), 0);
  const Tensor rows = Session(small.graph).Run({{"ids", Tensor::Of(all)}})["y"];
  double largest = 0;
  double squares = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const double error = std::abs(double{rows.values<float>()[i]} - numbers[i]);
    largest = std::max(largest, error);
    squares += error * error;
  }
  const TableReport& report = small.tables.at(0);
  EXPECT_EQ(report.name, "table");
  EXPECT_EQ(report.bytes_after, 50 * (GetParam() == 4 ? 17 + 8 : GetParam() == 8 ? 33 + 8 : 66));
  EXPECT_DOUBLE_EQ(report.largest_error, largest);
  EXPECT_DOUBLE_EQ(report.rms_error, std::sqrt(squares / 50 / 33));
  EXPECT_LT(largest, GetParam() == 16 ? 0.002 : 4.0 / ((1 << GetParam()) - 1));  // Half a step.
}

TEST_P(Quantizing, SaysWhyItKeepsATable) {
  const Value ids = Fed(Ids({1}, 1));
  Tensor broken = OnGrid(8);
  broken.mutable_values<float>()[19] = NAN;
  const Value tied = Kept(OnGrid(8));
  graph.Output("broken", ops::Gather(Kept(broken), ids));
  graph.Output("tied",
               ops::MatMul(ops::Gather(tied, ids), tied, {.transpose_b = true}, {"scores"}));
  graph.Output("trained", ops::Gather(graph.Variable("trained", OnGrid(8)), ids));
  const auto kept = [](const char* why) {
    return ::testing::Field(&TableReport::kept_because, HasSubstr(why));
  };
  const Quantized same = Quantize(graph, GetParam());
  EXPECT_THAT(same.tables,
              ::testing::UnorderedElementsAre(kept("row 2"), kept("\"scores\""), kept("freeze")));
  EXPECT_THAT(Session(same.graph).Run(inputs)["tied"],
              IsTensor(Session(graph).Run(inputs)["tied"]));
  EXPECT_THAT(Refusal([&] { Quantize(graph, GetParam() + 1); }), HasSubstr("expected 4, 8 or 16"));
}

}  // namespace
}  // namespace sporadic::test
