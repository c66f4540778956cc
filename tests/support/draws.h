#pragma once

#include <sporadic/conformance.h>

#include <numeric>
#include <random>

#include "support/support.h"

namespace sporadic::test {

inline int64_t CountOf(const Session& session, std::string_view name) {
  return std::ranges::count_if(session.graph().nodes(), [&](const AnfNode* node) {
    return node->as<CNode>() != nullptr && node->as<CNode>()->primitive->name == name;
  });
}

/// A graph under construction, with seeded inputs.
class DrawnGraph : public ::testing::Test {
 protected:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random() % limit); }

  /// Small whole numbers, whose sums are exact in any order.
  Tensor Floats(const Shape& shape) {
    std::vector<float> numbers(shape.size());
    for (float& number : numbers) number = static_cast<float>(Below(9) - 3);
    return Tensor::Of(numbers, shape);
  }

  Tensor Ids(const Shape& shape, int64_t limit, int64_t lowest = 0) {
    std::vector<int64_t> ids(shape.size());
    for (int64_t& id : ids) id = lowest + Below(limit - lowest);
    return Tensor::Of(ids, shape);
  }

  static Tensor Splits(std::vector<int64_t> lengths) {
    lengths.push_back(0);
    std::exclusive_scan(lengths.begin(), lengths.end(), lengths.begin(), int64_t{0});
    return Tensor::Of(lengths);
  }

  /// Its first dim is left open.
  Value Fed(const Tensor& x) {
    const std::string name = "x" + std::to_string(inputs.size());
    inputs.Add(name, x);
    Shape shape = x.shape();
    if (shape.rank() > 0) shape[0] = kUnknown;
    return graph.Input(name, x.dtype(), shape);
  }

  Value Kept(const Tensor& x) { return graph.Constant("", x); }

  /// With one element of the given value, if that `spoils`.
  Tensor Spoiled(Tensor ids, bool spoils, int64_t value) {
    if (spoils && ids.size() > 0) ids.mutable_values<int64_t>()[Below(ids.size())] = value;
    return ids;
  }

  /// A lookup of the kind `kind % 5`, for `rows`.
  Value Column(int64_t kind, int64_t rows, int64_t width, bool spoils) {
    const Value table = Kept(Floats({9, width}));
    return kind % 5 == 0 ? Fed(Floats({rows, width})) : Column(kind, table, rows, spoils);
  }

  /// The same in a table of 9 rows.
  Value Column(int64_t kind, Value table, int64_t rows, bool spoils) {
    if (kind % 5 == 1) return ops::Gather(table, Fed(Spoiled(Ids({rows}, 9), spoils, -1)));
    if (kind % 5 == 2)
      return ops::Gather(
          table, ops::Gather(Fed(Spoiled(Ids({rows, 3}, 9), spoils, 9)), Below(3), {.axis = 1}));
    std::vector<int64_t> lengths(rows);
    for (int64_t& length : lengths) length = Below(60) == 0 ? 2100 : Below(7);
    const Tensor splits = Splits(lengths);
    const int64_t count = splits.integer(rows);
    const auto combiner = static_cast<ops::Combiner>(Below(3));
    const Value weights = Below(2) == 0 ? Fed(Floats({count})) : Value();
    const bool spoils_ids = spoils && Below(2) == 0;
    const Value ids = Fed(Spoiled(Ids({count}, 9, kind % 5 == 3 ? 0 : -2), spoils_ids, 9));
    if (kind % 5 == 3)
      return ops::EmbeddingBag(table, ids, Fed(Spoiled(splits, spoils && !spoils_ids, count + 1)),
                               {combiner, weights});
    std::vector<int64_t> indices;
    const bool is_reversed = Below(4) == 0;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < lengths[row]; ++k)
        indices.insert(indices.end(), {is_reversed ? rows - 1 - row : row, k});
    }
    const Value places = Fed(Spoiled(Tensor::Of(indices, {count, 2}), spoils && !spoils_ids, -5));
    return ops::SafeEmbeddingLookup(
        table, {places, ids, Fed(Tensor::Of<int64_t>({rows, 2100}))},
        {combiner, weights, Below(2) == 0 ? std::optional<int64_t>(4) : std::nullopt,
         Below(2) == 0});
  }

  /// The graph has a `fused` node, unless that is empty, and gives the results or the refusal of
  /// the CPU without fusion. On the CPU, their bits do not depend on the threads.
  void ExpectAsUnfused(Value y, std::string_view fused, SessionOptions options = {.threads = 3}) {
    graph.Output("y", y);
    const Session session(graph, options);
    EXPECT_TRUE(fused.empty() || CountOf(session, fused) > 0) << ToString(session.graph());
    TensorMap expected;
    TensorMap got;
    const std::string refusal =
        Refusal([&] { expected = Session(graph, {.fuse = false}).Run(inputs); });
    EXPECT_THAT(Refusal([&] { got = session.Run(inputs); }), ::testing::StartsWith(refusal));
    if (expected.size() == 0 || got.size() == 0) return void(++refusals);
    options.threads = 1;
    const TensorMap alone = options.device == "cpu" ? Session(graph, options).Run(inputs) : got;
    for (const auto& [name, value] : graph.outputs()) {
      EXPECT_EQ(Mismatch(got[name], expected[name]), std::nullopt)
          << name << " of " << ToString(session.graph());
      EXPECT_THAT(got[name], IsTensor(alone[name]));
    }
  }

  void Restart() {
    graph = {};
    inputs = {};
  }

  std::mt19937_64 random{2026};
  FuncGraph graph;
  TensorMap inputs;
  int refusals = 0;
};

}  // namespace sporadic::test
