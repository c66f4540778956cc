#pragma once

#include <sporadic/conformance.h>

#include <numeric>
#include <random>

#include "support/support.h"

namespace sporadic::test {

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

  void Restart() {
    graph = {};
    inputs = {};
  }

  std::mt19937_64 random{2026};
  FuncGraph graph;
  TensorMap inputs;
};

inline int64_t CountOf(const Session& session, std::string_view name) {
  return std::ranges::count_if(session.graph().nodes(), [&](const AnfNode* node) {
    return node->as<CNode>() != nullptr && node->as<CNode>()->primitive->name == name;
  });
}

}  // namespace sporadic::test
