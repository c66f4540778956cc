#pragma once

#include <string>
#include <vector>

#include "support/support.h"

namespace sporadic::test {

/// From strings to scores, through nodes that prepare constants, fuse, and size their own outputs.
inline FuncGraph Recommender() {
  constexpr int64_t kRows = 4;
  FuncGraph graph;
  const auto constant = [&](Tensor tensor) { return graph.Constant("", std::move(tensor)); };
  const CooValue words = ops::StringSplit(graph.Input("searches", DType::kString, {kUnknown}));
  const Value ids = ops::Lookup(
      words.values, constant(Tensor::Of<std::string>({"a", "b", "c", "bad"})),
      constant(Tensor::Of<int64_t>({1, 2, 3, 99})), constant(Tensor::Scalar<int64_t>(0)));
  const CsrValue similar = graph.Constant(
      "similar", CsrTensor{Tensor::Of<int32_t>({0, 1, 3, 3, 4}), Tensor::Of<int32_t>({0, 1, 3, 2}),
                           Tensor::Of<float>({1, 2, 3, 4}), Tensor::Of<int32_t>({kRows, kRows})});
  const Value table =
      graph.Variable("table", Tensor::Of<float>({1, 2, 3, 4, 5, 6, 7, 8}, {kRows, 2}));
  const Value pooled =
      ops::SparseEmbeddingBag(ops::CSRMM(similar, table), {words.indices, ids, words.dense_shape},
                              {.combiner = ops::Combiner::kMean});
  graph.Output("scores",
               ops::Tanh(ops::MatMul(pooled, constant(Tensor::Of<float>({.01F, -.02F}, {2, 1})))));
  graph.Output("crosses", ops::SparseCrossHashed({words, words}, {}, {.num_buckets = 100}).values);
  return graph;
}

/// Requests of several sizes. Every fifth is refused halfway through its run.
inline std::vector<TensorMap> RecommenderRequests() {
  const std::vector<std::string> searches{"a b", "", "c x a", "b", "a bad"};
  std::vector<TensorMap> requests;
  for (size_t k = 0; k < 20; ++k) {
    std::vector<std::string> batch(k / 5, searches[k / 5]);
    batch.push_back(searches[k % 5]);
    requests.push_back({{"searches", Tensor::Of(batch)}});
  }
  return requests;
}

/// The outputs as text, or the refusal.
inline std::string OutcomeOf(const Session& session, const TensorMap& request) {
  try {
    return ToJson(session.Run(request));
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace sporadic::test
