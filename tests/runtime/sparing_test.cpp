#include "runtime/helpers.h"
#include "support/draws.h"

// Fusions that spare a large tensor: all scores of a search, or a row for each edge.

namespace sporadic::test {
namespace {

class BestMatches : public DrawnGraph {};

TEST_F(BestMatches, AreThoseOfAllScores) {
  // Whole numbers tie often, and the largest table is screened by a sketch for few queries.
  for (const int64_t items : {2048, 20011, 70001}) {
    for (const int64_t queries : {0, 1, 3, 17, 130}) {
      if (items * queries > 3'000'000) continue;
      Restart();
      const bool has_item_rows = items > 20011 || Below(2) == 0;
      Tensor table = Floats(has_item_rows ? Shape{items, 16} : Shape{16, items});
      for (const float odd : {NAN, INFINITY, -INFINITY, 0x1p100F})
        table.mutable_values<float>()[Below(table.size())] = odd;
      const Value scores =
          ops::MatMul(Fed(Floats({queries, 16})), items == 20011 ? Fed(table) : Kept(table),
                      {false, has_item_rows});
      const ops::Ranking best = ops::TopK(scores, 1 + Below(200));
      graph.Output("indices", best.indices);
      ExpectAsUnfused(best.values, "FusedMatMulTopK");
    }
  }
  EXPECT_EQ(refusals, 0);
}

TEST_F(BestMatches, MissNoItemThatASketchRoundsDown) {
  // One large element makes the sketch's grid too coarse for the others, which decide.
  Tensor table = Floats({1 << 16, 16});
  for (int64_t i = 0; float& element : table.mutable_values<float>())
    element = i++ % 16 == 0 ? 4096 : element;
  Tensor query = Floats({1, 16});
  query.mutable_values<float>()[0] = 0;
  ExpectAsUnfused(
      ops::TopK(ops::MatMul(Fed(query), Kept(table), {.transpose_b = true}), 50).indices,
      "FusedMatMulTopK");
}

class GraphLayers : public DrawnGraph {};

TEST_F(GraphLayers, ShareOneGroupingAndHoldNoRowForEachEdge) {
  constexpr int64_t kEdges = 50000;
  const Value sources = Fed(Ids({kEdges}, 300));
  const Value targets = Fed(Ids({kEdges}, 290, -1));
  Value x = Fed(Floats({300, 64}));
  const Value nodes = x.size(0);
  const Value degrees = ops::UnsortedSegmentSum(ops::Abs(Fed(Floats({kEdges, 1}))), targets, nodes);
  for (int layer = 0; layer < 2; ++layer)
    x = ops::UnsortedSegmentSum(ops::Gather(x, sources), targets, nodes) + degrees;
  ExpectAsUnfused(x, "FusedMessages");
  const Session session(graph, {.memory_limit = 6 << 20});
  EXPECT_EQ(CountOf(session, "GroupEdges"), 1);
  EXPECT_EQ(CountOf(session, "UnsortedSegmentSum"), 0);
  EXPECT_EQ(Refusal([&] { session.Run(inputs); }), "(accepted)");
}

}  // namespace
}  // namespace sporadic::test
