#include <sporadic/kernel.h>

#include "ops/helpers.h"
#include "support/recorded.h"

namespace sporadic::test {
namespace {

using ::testing::StartsWith;

bool AreClose(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || !dtypes::kFloat.contains(a.dtype())) return Identical(a, b);
  const auto wide = [](const Tensor& x) {
    return std::get<Tensor>(ConvertTensor(x, {.dtype = DType::kFloat64}));
  };
  const Tensor x = wide(a);
  const Tensor y = wide(b);
  const double tolerance = dtypes::kHalf.contains(a.dtype()) ? 1e-2 : 1e-5;
  return std::ranges::equal(x.values<double>(), y.values<double>(), [&](double p, double q) {
    return p == q || (p != p && q != q) || std::abs(p - q) <= tolerance * (1 + std::abs(q));
  });
}

/// Whether the inputs were accepted.
bool ExpectKernelMatchesExpansion(const FuncGraph& graph, const TensorMap& inputs) {
  const auto run = [&](const SessionOptions& options) -> std::optional<TensorMap> {
    try {
      return Session(graph, options).Run(inputs);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind() == ErrorKind::kInternal, false) << error.what();
      return std::nullopt;
    }
  };
  const auto tuned = run({});
  const auto expanded = run({.device = TestedDevice(), .expand = true});
  EXPECT_EQ(tuned.has_value(), expanded.has_value()) << ToJson(inputs) << ToString(graph);
  if (!tuned || !expanded) return false;
  for (const auto& [name, unused] : *tuned) {
    EXPECT_PRED2(AreClose, (*tuned)[name], (*expanded)[name]) << ToString(graph);
  }
  return true;
}

TEST(TunedKernels, MatchTheExpansionOnEachCaseWithOneIntegerChanged) {
  int composites = 0;
  for (const PrimitivePtr primitive : AllPrimitives()) {
    if (primitive->expand == nullptr || DevicesOf(primitive).empty()) continue;
    ++composites;
    for (const RecordedCall& call : ValidCalls(primitive, "conformance/cases")) {
      SCOPED_TRACE(primitive->name + ", " + call.name);
      const CallGraph built(primitive, call, [](size_t) { return Given::kInputOfAnyShape; });
      EXPECT_TRUE(ExpectKernelMatchesExpansion(built.graph, built.feeds));
      std::mt19937 random(call.name.size());
      for (int trial = 0; trial < 12; ++trial) {
        TensorMap changed;
        for (const auto& [name, given] : built.feeds) {
          Tensor tensor = std::get<Tensor>(given);
          if (tensor.dtype() == DType::kInt64 && tensor.size() > 0 && random() % 3 == 0) {
            tensor.mutable_values<int64_t>()[random() % tensor.size()] =
                static_cast<int64_t>(random() % 9) - 2;
          }
          changed.Add(name, random() % 24 == 0 ? tensor.Reshape({1, tensor.size(), 1}) : tensor);
        }
        ExpectKernelMatchesExpansion(built.graph, changed);
      }
    }
  }
  EXPECT_GT(composites, 0);
}

TEST(TunedKernels, OfTheSafeLookupMatchTheExpansionOnLargeSkewedBags) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 12; ++trial) {
    std::vector<int64_t> rows = SkewedRows(random, 300, 5000);
    if (trial % 4 == 3) std::ranges::shuffle(rows, random);
    const int64_t count = std::ssize(rows);
    std::vector<int64_t> indices;
    for (const int64_t row : rows) indices.insert(indices.end(), {row, 0});
    std::vector<int64_t> ids = RandomIndices(random, count, 60);
    for (int64_t& id : ids) id -= 10;
    std::vector<double> numbers(count);
    for (double& number : numbers) number = std::uniform_real_distribution(-0.5, 2.0)(random);

    FuncGraph graph;
    const Value table =
        ops::Cast(graph.Constant("", RandomFloats(random, {50, 1 + trial * 3})), DType::kFloat64);
    const Value weights = graph.Constant("", Tensor::Of(numbers));
    graph.Output("y",
                 ops::SafeEmbeddingLookup(
                     table, graph.CooInput("ids", DType::kInt64),
                     {static_cast<ops::Combiner>(trial % 3), trial % 2 == 0 ? weights : Value(),
                      trial < 6 ? std::optional<int64_t>(trial) : std::nullopt}));
    EXPECT_TRUE(ExpectKernelMatchesExpansion(
        graph, {{"ids", CooTensor{Tensor::Of(indices, {count, 2}), Tensor::Of(ids),
                                  Tensor::Of<int64_t>({300, 1})}}}));
  }
}

TEST(Composites, AreInferredByTheirExpansionAndNamedInItsErrors) {
  FuncGraph graph;
  const Value x = graph.Input("x", DType::kFloat16, {kUnknown, 3});
  const Value y = ops::LayerNorm(x, {.scale = graph.Input("scale", DType::kFloat16)}, {"norm"});
  EXPECT_EQ(ToString(y.abstract()), "float16[?, 3]");
  EXPECT_EQ(graph.nodes().size(), 3);
  graph.Output("y", y);
  const Session session(graph, {.device = TestedDevice(), .fallback = false});
  EXPECT_THAT(Refusal([&] {
                session.Run({{"x", Tensor::Zeros(DType::kFloat16, {1, 3})},
                             {"scale", Tensor::Zeros(DType::kFloat16, {2})}});
              }),
              StartsWith(R"(node "norm" (LayerNorm): in its step Mul: the shape of x)"));
  EXPECT_THAT(ToString(session.Freeze()), HasSubstr("norm = LayerNorm(x, scale, none"));
}

TEST(Composites, NameTheirOwnPositionsAndKeepTheirChecksAtAnyRank) {
  FuncGraph graph;
  const Value table = graph.Constant("", Tensor::Zeros(DType::kFloat32, {3, 2}));
  const CooValue ids = graph.CooInput("ids", DType::kInt64);
  EXPECT_THAT(Refusal([&] { ops::LayerNorm(table, {.axis = {2}}, {"n"}); }),
              StartsWith(R"(node "n" (LayerNorm): in its step ReduceMean: )"));
  const Value pooled = ops::SafeEmbeddingLookup(table, ids, {.validate_indices = false});
  graph.Output("y", ops::LayerNorm(pooled, {.scale = graph.Input("scale", DType::kFloat32)}));
  const Session session(graph, {.device = TestedDevice(), .expand = true});
  const auto refusal = [&](int64_t row, int64_t id, const Shape& scale) {
    const CooTensor given{Tensor::Of<int64_t>({9, 9, row, 0}, {2, 2}),
                          Tensor::Of<int64_t>({-1, id}), Tensor::Of<int64_t>({1, 1})};
    return Refusal(
        [&] { session.Run({{"ids", given}, {"scale", Tensor::Zeros(DType::kFloat32, scale)}}); });
  };
  EXPECT_EQ(refusal(0, 2, {2}), "(accepted)");
  EXPECT_THAT(refusal(0, 3, {2}), HasSubstr("indices[1] = 3 is outside [0, 3)"));
  EXPECT_THAT(refusal(5, 2, {2}), HasSubstr("indices[1, 0] = 5 is outside [0, 1)"));
  EXPECT_THAT(refusal(0, 2, {1, 1, 2}), HasSubstr("scale has more dims than x"));
}

TEST(Composites, KeepTheRowSparseGradientOfTheirExpansion) {
  FuncGraph graph;
  const Value table = graph.Variable("table", Tensor::Zeros(DType::kFloat32, {1000, 1}));
  const CooValue ids =
      graph.Constant("", CooTensor{Tensor::Of<int64_t>({0, 0, 0, 1, 1, 0}, {3, 2}),
                                   Tensor::Of<int64_t>({7, 9, -1}), Tensor::Of<int64_t>({2, 2})});
  const Gradient gradient = RowSparseGradients(ops::SafeEmbeddingLookup(table, ids), {table})[0];
  ASSERT_TRUE(gradient.rows.defined());
  graph.Output("rows", gradient.rows);
  graph.Output("values", gradient.values);
  const TensorMap got = Session(graph, TestedOptions()).Run();
  EXPECT_THAT(got["rows"], IsTensor(Tensor::Of<int64_t>({7, 9})));
  EXPECT_THAT(got["values"], IsTensor(Tensor::Of<float>({0.5, 0.5}, {2, 1})));
}

}  // namespace
}  // namespace sporadic::test
