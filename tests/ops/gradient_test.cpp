#include <sporadic/internal/gradient_check.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "ops/helpers.h"
#include "support/support.h"

// The gradient transform, and the rules at the points where differences say nothing.

namespace sporadic::test {
namespace {

using Reals = std::vector<double>;

class Differentiation : public ::testing::Test {
 protected:
  Value Real(const Reals& numbers) { return graph.Constant("", Tensor::Of(numbers)); }
  Value Real(const Reals& numbers, Shape shape) {
    return graph.Constant("", Tensor::Of(numbers, std::move(shape)));
  }
  Value Whole(const std::vector<int64_t>& numbers) {
    return graph.Constant("", Tensor::Of(numbers));
  }
  Value Count(int64_t number) { return graph.Constant("", Tensor::Scalar(number)); }
  CooValue SparseVector(const std::vector<int64_t>& at, const Reals& numbers) {
    return {ops::ExpandDims(Whole(at), 1), Real(numbers), Whole({8})};
  }

  Tensor Evaluate(Value value) {
    const std::string name = "y" + std::to_string(graph.outputs().size());
    graph.Output(name, value);
    return Session(graph, TestedOptions()).Run()[name];
  }
  Reals GradientOf(Value of, Value wrt) {
    const Tensor gradient = Evaluate(Gradients(of, {wrt})[0]);
    return {gradient.values<double>().begin(), gradient.values<double>().end()};
  }
  /// The graph must then be as it was.
  std::string RefusalOf(Value of, const std::vector<Value>& wrt) {
    const std::string before = ToString(graph);
    std::string message = Refusal([&] { Gradients(of, wrt); });
    EXPECT_EQ(ToString(graph), before);
    return message;
  }

  FuncGraph graph;
};

TEST_F(Differentiation, TheFirstOperandWinsATie) {
  const Value x = Real({1, 2, 3});
  const Value y = Real({2, 2, 2});
  EXPECT_EQ(GradientOf(ops::Maximum(x, y), x), (Reals{0, 1, 1}));
  EXPECT_EQ(GradientOf(ops::Maximum(x, y), y), (Reals{1, 0, 0}));
  EXPECT_EQ(GradientOf(ops::Minimum(x, y), x), (Reals{1, 1, 0}));

  const CooValue a = SparseVector({0, 1, 3, 5}, {4, 0, -1, 1});
  const CooValue b = SparseVector({0, 2, 4, 5}, {4, 0, -1, 2});
  const Value larger = ops::SparseSparseMaximum(a, b).values;
  EXPECT_EQ(GradientOf(larger, a.values), (Reals{1, 1, 0, 0}));
  EXPECT_EQ(GradientOf(larger, b.values), (Reals{0, 0, 0, 1}));
  const Value smaller = ops::SparseSparseMinimum(a, b).values;
  EXPECT_EQ(GradientOf(smaller, a.values), (Reals{1, 1, 1, 1}));
  EXPECT_EQ(GradientOf(smaller, b.values), (Reals{0, 0, 1, 0}));
}

TEST_F(Differentiation, TiesInAReductionShareEvenly) {
  const Value x = Real({3, 1, 3, 1});
  EXPECT_EQ(GradientOf(ops::ReduceMax(x), x), (Reals{0.5, 0, 0.5, 0}));
  EXPECT_EQ(GradientOf(ops::UnsortedSegmentMin(x, Whole({1, 0, -1, 0}), Count(3)), x),
            (Reals{1, 0.5, 0, 0.5}));
  const CooValue sparse = SparseVector({5, 2, 7}, {-1, -2, -1});
  EXPECT_EQ(GradientOf(ops::SparseReduceMax(sparse), sparse.values), (Reals{0.5, 0, 0.5}));
}

TEST_F(Differentiation, ProductsMayHaveZeros) {
  const Value x = Real({2, 0, 3, 0, 0, 5}, {2, 3});
  EXPECT_EQ(GradientOf(ops::ReduceProd(x, ops::Along(1)), x), (Reals{0, 6, 0, 0, 0, 0}));
  const Value y = Real({2, 0, 0, 4});
  EXPECT_EQ(GradientOf(ops::UnsortedSegmentProd(y, Whole({0, 0, -1, 1}), Count(2)), y),
            (Reals{0, 2, 0, 1}));

  const Value pair = Real({0, 3});
  EXPECT_EQ(GradientOf(Gradients(ops::ReduceProd(pair), {pair})[0], pair), (Reals{1, 1}));
  const Value large = graph.Constant("", Tensor::Of<float>({1e20, 1e20}));
  EXPECT_THAT(Evaluate(Gradients(ops::ReduceProd(large), {large})[0]),
              IsTensor(large.abstract().value));
}

TEST_F(Differentiation, AFactorGetsTheProductOfTheOthersWhateverTheWholeIs) {
  constexpr double kInf = INFINITY;
  const std::vector<std::pair<Reals, Reals>> cases{{{1e-200, -1e-200, 3}, {-3e-200, 3e-200, 0}},
                                                   {{-1e200, -1e200, -2}, {2e200, 2e200, kInf}},
                                                   {{1e-160, 1e-160, 1}, {1e-160, 1e-160, 1e-320}},
                                                   {{-kInf, 2, 3}, {6, -kInf, -kInf}},
                                                   {{kInf, 0, 3}, {0, kInf, NAN}},
                                                   {{kInf, -kInf, 3}, {-kInf, kInf, -kInf}},
                                                   {{NAN, 2, 3}, {6, NAN, NAN}}};
  for (const auto& [factors, expected] : cases) {
    std::vector<::testing::Matcher<double>> near;
    for (const double number : expected) {
      const double slack = std::isfinite(number) ? std::abs(number) * 1e-12 + 1e-323 : 0;
      near.push_back(::testing::NanSensitiveDoubleNear(number, slack));
    }
    const Value x = Real(factors);
    const Value scattered =
        ops::ScatterNd(Real({1}), ops::ExpandDims(Whole({0, 0, 0}), 1), x, "prod");
    for (const Value product :
         {ops::ReduceProd(x), scattered, ops::UnsortedSegmentProd(x, Whole({1, 1, 1}), Count(2))}) {
      EXPECT_THAT(GradientOf(product, x), ::testing::ElementsAreArray(near));
    }
  }
  const Value line = Real({2, -kInf, 3});
  EXPECT_EQ(GradientOf(ops::CumProd(line), line), (Reals{-kInf, 8, -kInf}));
  const Value two = Real({kInf, -kInf});
  EXPECT_EQ(GradientOf(ops::CumProd(two), two), (Reals{-kInf, kInf}));
}

TEST_F(Differentiation, RefusesWhatTheResultWouldThoughNothingElseNeedsThat) {
  const Value w = graph.Variable("w", Tensor::Zeros(DType::kFloat64, {1, 3}));
  const Value labels = graph.Input("labels", DType::kInt64, {1});
  Minimize(ops::ReduceSum(ops::SparseSoftmaxCrossEntropyWithLogits(w, labels)), {w}, Sgd{});
  const Session session(graph, TestedOptions());
  EXPECT_THAT(Refusal([&] { session.Run({{"labels", Tensor::Of<int64_t>({7})}}); }),
              HasSubstr("labels[0] = 7 is outside [0, 3)"));
  EXPECT_THAT(session.state()["w"], IsTensor(Tensor::Zeros(DType::kFloat64, {1, 3})));
}

TEST_F(Differentiation, GivesNumbersAtZero) {
  const Value x = Real({0, 0, -2});
  const Value y = Real({0, 2, 2});
  EXPECT_EQ(GradientOf(ops::Pow(x, y), x), (Reals{0, 0, -4}));
  EXPECT_EQ(GradientOf(ops::Pow(x, y), y), (Reals{0, 0, 0}));
  const Value two = Real({2});
  const Value zero = Real({0});
  EXPECT_EQ(GradientOf(Gradients(ops::Pow(two, zero), {two})[0], zero), (Reals{0.5}));
  EXPECT_EQ(GradientOf(ops::DivNoNan(y, x), x), (Reals{0, 0, -0.5}));
  EXPECT_EQ(GradientOf(ops::ReLU(y), y), (Reals{0, 1, 1}));
  EXPECT_EQ(GradientOf(ops::Abs(x), x), (Reals{0, 0, -1}));

  const Value table = Real({1, 2}, {2, 1});
  const Value weights = Real({1, -1});
  const Value pooled = ops::EmbeddingBag(table, Whole({0, 1}), Whole({0, 2, 2}),
                                         {.combiner = ops::Combiner::kMean, .weights = weights});
  EXPECT_EQ(GradientOf(pooled, table), (Reals{0, 0}));
  EXPECT_EQ(GradientOf(pooled, weights), (Reals{0, 0}));
}

TEST_F(Differentiation, FollowsTheElementsThatASetKeeps) {
  const Value x = Real({7, 8, 7, 9});
  EXPECT_EQ(GradientOf(ops::Mul(ops::Unique(x).y, Real({1, 2, 3})), x), (Reals{1, 2, 0, 3}));
  EXPECT_EQ(GradientOf(ops::ListDiff(x, Real({7})).out, x), (Reals{0, 1, 0, 1}));
}

TEST_F(Differentiation, SumsThePathsThatStopGradientLeaves) {
  const Value x = Real({1, 2});
  EXPECT_EQ(GradientOf(ops::Add(ops::Mul(x, x), x), x), (Reals{3, 5}));
  EXPECT_EQ(GradientOf(ops::Mul(x, ops::StopGradient(x)), x), (Reals{1, 2}));
  EXPECT_EQ(GradientOf(x, x), (Reals{1, 1}));
}

TEST_F(Differentiation, GivesTheGradientsOfValuesOnTheWayToo) {
  const Value x = Real({1, 2});
  const Value square = ops::Mul(x, x);
  const std::vector<Value> gradients = Gradients(ops::Mul(square, square), {x, square});
  EXPECT_THAT(Evaluate(gradients[0]), IsTensor(Tensor::Of<double>({4, 32})));
  EXPECT_THAT(Evaluate(gradients[1]), IsTensor(Tensor::Of<double>({2, 8})));
}

TEST_F(Differentiation, AddsOnlyWhatWasAskedFor) {
  const Value x = Real({1, 2}, {1, 2});
  const Value y = ops::MatMul(x, Real({1, 2}, {2, 1}));
  const size_t before = graph.nodes().size();
  Gradients(y, {x});
  const auto is_product = [](const AnfNode* node) {
    return node->as<CNode>() != nullptr && node->as<CNode>()->primitive == kPrimMatMul;
  };
  EXPECT_EQ(std::ranges::count_if(graph.nodes().subspan(before), is_product), 1);
  for (size_t id = 0; id < graph.nodes().size(); ++id)
    EXPECT_EQ(graph.Find(graph.nodes()[id]->name)->id, id);
}

TEST_F(Differentiation, RefusesAGradientThatDoesNotExist) {
  const Value x = graph.Input("x", DType::kFloat64, {2});
  const Value other = graph.Input("other", DType::kFloat64);
  const Value place = ops::Argmax(x, 0, DType::kInt64, {.name = "best"});
  EXPECT_EQ(RefusalOf(ops::Cast(place, DType::kFloat64, {.name = "y"}), {x}),
            R"("y" has no gradient for "x": node "best" (Argmax) gives int64)");
  EXPECT_THAT(RefusalOf(ops::Exp(ops::StopGradient(x, {.name = "s"})), {x}),
              HasSubstr(R"(node "s" (StopGradient) stops it)"));
  EXPECT_THAT(RefusalOf(ops::Exp(x), {x, other}),
              HasSubstr(R"(no gradient for "other": it does not depend on it)"));
  EXPECT_EQ(RefusalOf(place, {x}), R"("best" is int64; only real floats have gradients)");
  EXPECT_THAT(RefusalOf(x, {graph.Input("z", DType::kComplex64)}), HasSubstr("is complex64"));
  FuncGraph foreign;
  EXPECT_THAT(RefusalOf(x, {foreign.Input("x", DType::kFloat64)}), HasSubstr("another graph"));
  EXPECT_THAT(RefusalOf(x, {Value()}), HasSubstr("undefined"));
}

const Primitive& Opaque() {
  static const Primitive definition{
      .name = "Opaque",
      .summary = "",
      .inputs = {{"x", {DType::kFloat64}}, {"scale", {DType::kFloat64}}},
      .outputs = {{"y", {DType::kFloat64}}},
      .infer = [](InferContext& context) { context.AddOutput(0, context.input(0).shape); }};
  return definition;
}

const Primitive& HalfKnown() {
  static const Primitive definition = [] {
    Primitive primitive = Opaque();
    primitive.gradient = [](GradientContext& context) {
      context.Add(context.input(0), context.grad());
    };
    return primitive;
  }();
  return definition;
}

TEST_F(Differentiation, RefusesToPassOverAMissingRuleThoughAnotherPathExists) {
  const Value x = Real({1});
  const Value scale = Real({2});
  const Value opaque = graph.Apply(PrimitivePtr(Opaque), {x, scale}, {}, {.name = "a"}).output();
  EXPECT_EQ(RefusalOf(ops::Mul(opaque, x), {x}),
            R"(the gradient of node "a" (Opaque): there is none, as the operator has no rule)");
  const Value half = graph.Apply(PrimitivePtr(HalfKnown), {x, scale}, {}, {.name = "b"}).output();
  EXPECT_EQ(RefusalOf(ops::Mul(half, scale), {scale}),
            R"(the gradient of node "b" (Opaque): there is none for its input scale)");
  EXPECT_EQ(Gradients(half, {x}).size(), 1);
}

TEST_F(Differentiation, NeverReadsAVariableAfterItsUpdate) {
  const Value x = graph.Input("x", DType::kFloat64, {1});
  const Value v = graph.Variable("v", Tensor::Of<double>({3}));
  const Value y = ops::Mul(v, v, {.name = "square"});
  ops::AssignVariableXlaConcatND(v, {x}, {{1}}, {.name = "set"});
  EXPECT_THAT(RefusalOf(y, {v}), HasSubstr(R"(variable "v", which node "set")"));
  EXPECT_THAT(RefusalOf(ops::Exp(v), {x}), HasSubstr(R"(none passes the update in node "set")"));

  graph.Output("y", y);
  const Session session(Differentiate(graph, "y", {"v"}), TestedOptions());
  const TensorMap feeds{{"x", Tensor::Of<double>({5})}};
  EXPECT_THAT(session.Run(feeds)["grad_v"], IsTensor(Tensor::Of<double>({6})));
  EXPECT_THAT(session.Run(feeds)["grad_v"], IsTensor(Tensor::Of<double>({10})));
}

TEST_F(Differentiation, MakesANewGraphWithAnOutputForEachName) {
  const CsrValue a = graph.CsrInput("a", DType::kFloat64);
  const Value x = graph.Constant("x", Tensor::Of<double>({1, 10}, {2, 1}));
  graph.Output("y", ops::CSRMM(a, x));
  graph.Output("doubled", ops::CSRMul(a, Real({2})));
  // Names that the gradient's own nodes could be given.
  for (int i = 0; i < 40; ++i)
    graph.Output("z" + std::to_string(i), ops::Neg(x, {.name = "SDDMM_" + std::to_string(i)}));
  const TensorMap feeds{
      {"a", CsrTensor{Tensor::Of<int32_t>({0, 2, 3}), Tensor::Of<int32_t>({0, 1, 1}),
                      Tensor::Of<double>({2, 3, 4}), Tensor::Of<int32_t>({2, 2})}}};

  const TensorMap outputs =
      Session(Differentiate(graph, "y", {"a", "x"}), TestedOptions()).Run(feeds);
  EXPECT_EQ(outputs.size(), graph.outputs().size() + 2);
  EXPECT_THAT(outputs["y"], IsTensor(Tensor::Of<double>({32, 40}, {2, 1})));
  EXPECT_THAT(outputs["grad_a"], IsTensor(Tensor::Of<double>({1, 10, 10})));
  EXPECT_THAT(outputs["grad_x"], IsTensor(Tensor::Of<double>({2, 7}, {2, 1})));
  EXPECT_THAT(Session(Differentiate(graph, "doubled", {"a"}), TestedOptions()).Run(feeds)["grad_a"],
              IsTensor(Tensor::Of<double>({2, 2, 2})));

  EXPECT_THAT(Refusal([&] { Differentiate(graph, "y", {"X"}); }), HasSubstr(R"(mean "x")"));
  EXPECT_THAT(Refusal([&] { Differentiate(graph, "Y", {"x"}); }), HasSubstr(R"(mean "y")"));
  EXPECT_THAT(Refusal([&] { Differentiate(graph, "y", {"x", "x"}); }), HasSubstr("twice"));
  EXPECT_THAT(Refusal([&] { Differentiate(graph, "doubled", {"x"}); }),
              HasSubstr(R"(output "doubled": )"));
  EXPECT_THAT(Refusal([&] { Differentiate(Differentiate(graph, "y", {"x"}), "grad_x", {"x"}); }),
              HasSubstr("rename"));
}

// A table without columns takes no memory, but anything as long as it has rows could not be had.
TEST_F(Differentiation, ARowSparseGradientNeverSpansTheTable) {
  constexpr int64_t kRows = int64_t{1} << 40;
  const Value table = graph.Variable("table", Tensor::Zeros(DType::kFloat64, {kRows, 0}));
  const Value ids = Whole({kRows - 1, 5, kRows - 1});
  const CooValue features{ops::Stack({Whole({0, 0, 1}), Whole({7, 5, 9})}, 1), Real({1, 2, 3}),
                          Whole({2, kRows})};
  const Value reads =
      ops::Concat({ops::Gather(table, ids), ops::SparseSegmentMean(table, ids, Whole({0, 0, 1})),
                   ops::EmbeddingBag(table, ids, Whole({0, 3})),
                   ops::SparseTensorDenseMatmul(features, table)});
  const auto [values, rows] = RowSparseGradients(reads, {table})[0];
  const Tensor touched = Evaluate(rows);
  EXPECT_THAT(touched.values<int64_t>(), ::testing::UnorderedElementsAre(5, 7, 9, kRows - 1));
  EXPECT_EQ(Evaluate(values).shape(), (Shape{4, 0}));
}

TEST_F(Differentiation, SparseOperandsCostTheirEntries) {
  constexpr int64_t kHuge = int64_t{1} << 61;
  const CooValue x{ops::Stack({Whole({kHuge - 1, kHuge - 1}), Whole({0, kHuge - 1})}, 1),
                   Real({0, 0}), Whole({kHuge, kHuge})};
  EXPECT_EQ(GradientOf(ops::Mul(ops::SparseSoftmax(x).values, Real({4, 0})), x.values),
            (Reals{1, -1}));

  const CsrValue wide{Whole({0, 0, 0, 0, 0, 1}), Whole({kHuge - 1}), Real({1}), Whole({5, kHuge}),
                      Whole({0, 1})};
  const Value sum = ops::SparseMatrixAdd(wide, wide, Real({2}), Real({3})).values;
  EXPECT_EQ(GradientOf(sum, wide.values), (Reals{5}));

  // Neither this matrix nor its gradient could be dense.
  constexpr int64_t kSide = 400'000;
  const CooValue a{ops::Stack({Whole({3, kSide - 1}), Whole({kSide - 1, 3})}, 1), Real({1, 1}),
                   Whole({kSide, kSide})};
  const Value dense = ops::BroadcastTo(Real({2}), Whole({kSide, 1}));
  EXPECT_EQ(GradientOf(ops::SparseTensorDenseMatmul(a, dense), a.values), (Reals{2, 2}));
}

TEST_F(Differentiation, TakesALongChainWithoutRecursion) {
  const Value x = Real({1});
  Value y = x;
  for (int i = 0; i < 20'001; ++i) y = ops::Neg(y);
  EXPECT_EQ(GradientOf(y, x), (Reals{-1}));
}

Tensor RandomReals(std::mt19937& random, const Shape& shape) {
  return std::get<Tensor>(ConvertTensor(RandomFloats(random, shape), {.dtype = DType::kFloat64}));
}

/// A graph attention layer over embeddings, whose table is read twice.
kit::Differentiable Attention(uint32_t seed) {
  constexpr int64_t kNodes = 6;
  constexpr int64_t kEdges = 15;
  std::mt19937 random(seed);
  const auto build = [](const std::vector<Value>& x) -> std::vector<Value> {
    const Value shape = x[0].graph().Constant("", Tensor::Of<int64_t>({kNodes, kNodes}));
    const Value h = ops::Tanh(ops::MatMul(ops::Gather(x[0], x[2]), x[1]));
    const CooValue scores = ops::SparseSDDMM({x[3], {}, shape}, h, ops::Gather(x[0], x[4]));
    return {ops::LogSoftmax(ops::SparseTensorDenseMatmul(ops::SparseSoftmax(scores), h))};
  };
  return {build,
          {RandomReals(random, {9, 3}), RandomReals(random, {3, 3}),
           Tensor::Of(RandomIndices(random, kNodes, 9)),
           Tensor::Of(RandomIndices(random, 2 * kEdges, kNodes), {kEdges, 2}),
           Tensor::Of(RandomIndices(random, kNodes, 9))},
          {"table", "weights", "ids", "edges", "other_ids"}};
}

TEST(GradientsOfAModel, MatchCentralDifferencesAndSoDoTheirOwn) {
  for (uint32_t seed = 0; seed < 3; ++seed) {
    kit::Differentiable model = Attention(seed);
    EXPECT_NO_THROW(kit::ExpectGradientsMatchDifferences(model, TestedOptions()));
    model.build = [forward = model.build](const std::vector<Value>& x) {
      return Gradients(forward(x)[0], {x[0], x[1]});
    };
    EXPECT_NO_THROW(kit::ExpectGradientsMatchDifferences(model, TestedOptions()));
  }
}

template <class Def>
bool MayBeFloat(const Def& def) {
  return def.type.allowed.contains(DType::kFloat32) || def.type.allowed.contains(DType::kFloat64);
}

TEST(GradientRules, EveryOperatorFromFloatsToFloatsHasOneOrSaysWhyNot) {
  for (const PrimitivePtr primitive : AllPrimitives()) {
    const bool is_real = std::ranges::any_of(primitive->inputs, MayBeFloat<InputDef>) &&
                         std::ranges::any_of(primitive->outputs, MayBeFloat<OutputDef>);
    const bool has_rule = primitive->gradient != nullptr;
    if (primitive->expand != nullptr && !has_rule) continue;  // It has that of its expansion.
    const bool has_reason = !primitive->no_gradient.empty();
    EXPECT_TRUE(is_real ? has_rule != has_reason : !has_rule) << primitive->name;
  }
}

using Reader = std::function<Value(Value table, int64_t which)>;

/// The elements that all nodes make, to differentiate so many reads of a table with a row for each.
int64_t WorkOfGradient(int64_t reads, const Reader& read, bool by_rows) {
  FuncGraph graph;
  const Value table = graph.Input("table", DType::kFloat32, {reads, 8});
  std::vector<Value> parts(reads);
  for (int64_t i = 0; i < reads; ++i) parts[i] = read(table, i);
  const Value all = ops::Concat(parts);
  const Gradient gradient =
      by_rows ? RowSparseGradients(all, {table})[0] : Gradient{Gradients(all, {table})[0]};
  for (const AnfNode* node : graph.nodes()) {
    if (node->as<CNode>() != nullptr) graph.Output(node->name, node->output());
  }
  const TensorMap made = Session(graph, {.optimize = false})
                             .Run({{"table", Tensor::Zeros(DType::kFloat32, {reads, 8})}});
  EXPECT_THAT(made[gradient.values.node->name],
              IsTensor(Tensor::Of(std::vector<float>(reads * 8, 1), {reads, 8})));
  std::map<const void*, int64_t> sizes;  // A view makes nothing.
  for (const auto& [name, tensor] : made)
    sizes[std::get<Tensor>(tensor).data()] = std::get<Tensor>(tensor).size();
  int64_t elements = 0;
  for (const auto& [buffer, size] : sizes) elements += size;
  return elements;
}

TEST(GradientsOfManyReads, TakeWorkInProportionToTheirNumber) {
  const auto ints = [](Value in, const std::vector<int64_t>& numbers) {
    return in.graph().Constant("", Tensor::Of(numbers));
  };
  const Reader readers[] = {
      [&](Value x, int64_t i) { return ops::Gather(x, ints(x, {i})); },
      [&](Value x, int64_t i) { return ops::SparseSegmentSum(x, ints(x, {i}), ints(x, {0})); },
      [&](Value x, int64_t i) { return ops::Slice(x, ints(x, {i, 0}), ints(x, {1, 8})); },
      [&](Value x, int64_t i) {
        return ops::Gather(ops::Reshape(x, ints(x, {-1, 2, 4})), ints(x, {i}));
      },
      [&](Value x, int64_t i) {
        return ops::Slice(ops::Reshape(x, ints(x, {-1})), ints(x, {8 * i}), ints(x, {8}));
      },
      [&](Value x, int64_t i) {
        return ops::StridedSlice(x, ints(x, {i}), ints(x, {i + 1}), ints(x, {1}));
      }};
  for (const Reader& read : readers) {
    for (const bool by_rows : {false, true})
      EXPECT_LE(WorkOfGradient(300, read, by_rows), 11 * WorkOfGradient(30, read, by_rows));
  }
}

}  // namespace
}  // namespace sporadic::test
