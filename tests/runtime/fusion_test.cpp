#include <sporadic/ops.h>

#include <cmath>
#include <random>

#include "runtime/helpers.h"

// Random graphs and inputs, valid and not, give the same fused as they do node by node.

namespace sporadic::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using Longs = std::vector<int64_t>;

std::optional<Tensor> ResultOrRefusal(const Session& session, const TensorMap& inputs) {
  try {
    return session.Run(inputs)["y"];
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool IsNear(float a, float b) {
  return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= 2e-5 * (1 + std::abs(b));
}

class Fused : public ::testing::Test {
 protected:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Tensor Numbers(const Shape& shape) {
    std::vector<float> numbers(shape.size());
    for (float& number : numbers) number = static_cast<float>(Below(41) - 12) / 16;
    return Tensor::Of(numbers, shape);
  }

  /// Positions in row-major order, with empty rows.
  Longs Positions(int64_t rows, int64_t columns) {
    Longs positions;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t odds = Below(4);
      for (int64_t column = 0; column < columns; ++column) {
        if (Below(3) < odds) positions.insert(positions.end(), {row, column});
      }
    }
    return positions;
  }

  void ShuffleEntries(Longs& positions) {
    for (int64_t k = 1; k < std::ssize(positions) / 2; ++k) {
      std::swap_ranges(&positions[2 * k], &positions[2 * k] + 2, &positions[2 * Below(k)]);
    }
  }

  void SpoilOne(Longs& numbers) {
    if (!numbers.empty()) numbers[Below(std::ssize(numbers))] = Longs{-1, 500, INT64_MAX}[Below(3)];
  }

  template <class T>
  Value Constant(const T& scalar) {
    return graph.Constant("", Tensor::Scalar(scalar));
  }
  Value Dims(const Longs& dims) { return graph.Constant("", Tensor::Of(dims)); }

  /// Whether the inputs were accepted.
  bool ExpectAgreement(const TensorMap& inputs) {
    const auto expected = ResultOrRefusal(Session(graph, {.optimize = false}), inputs);
    const auto actual = ResultOrRefusal(Session(graph), inputs);
    EXPECT_EQ(actual.has_value(), expected.has_value()) << ToString(graph);
    if (!actual && !expected) {
      // A fused node's error is that of the user's own node.
      EXPECT_THAT(
          Refusal([&] { Session(graph).Run(inputs); }),
          ::testing::StartsWith(Refusal([&] { Session(graph, {.fuse = false}).Run(inputs); })));
    }
    if (!actual || !expected) return false;
    EXPECT_EQ(actual->shape(), expected->shape());
    EXPECT_TRUE(std::ranges::equal(actual->values<float>(), expected->values<float>(), IsNear))
        << ToString(*actual) << " for " << ToString(*expected) << " from " << ToString(graph);
    return true;
  }

  /// Steps that keep numbers moderate, on either side of operands that `other()` gives.
  template <class Other>
  Value RandomSteps(Value x, int64_t count, const Other& other) {
    const std::vector unary{kPrimReLU, kPrimTanh, kPrimSigmoid, kPrimNeg, kPrimLeakyReLU, kPrimElu};
    const std::vector binary{kPrimAdd, kPrimSub, kPrimMul, kPrimMaximum};
    for (; count > 0; --count) {
      std::vector<Argument> inputs{x};
      if (Below(2) == 0) inputs.insert(inputs.begin() + Below(2), other());
      const std::vector<PrimitivePtr>& choices = inputs.size() == 1 ? unary : binary;
      x = graph.Apply(choices[Below(std::ssize(choices))], inputs).output();
    }
    return x;
  }

  /// The nodes of an imported `safe_embedding_lookup_sparse`. `weights` may be undefined.
  Value SafeLookup(Value table, CooValue ids, Value weights, const std::string& combiner,
                   std::optional<int64_t> default_id) {
    const auto retain = [&](Value condition) {
      const Value kept = ops::Reshape(ops::NonZero(condition), Dims({-1}));
      for (Value* part : {&ids.indices, &ids.values, &weights}) {
        if (part->defined()) *part = ops::Gather(*part, kept);
      }
    };
    retain(ops::GreaterEqual(ids.values, Constant(int64_t{0})));
    if (weights.defined() && combiner != "sum") retain(ops::Greater(weights, Constant(0.F)));
    const Value shape = ops::Maximum(ids.dense_shape, Dims({0, 1}));
    const auto fill = [&](Value values, Value filler) -> const CNode& {
      return graph.Apply(kPrimSparseFillEmptyRows, {ids.indices, values, shape, filler});
    };
    const CNode& filled = fill(ids.values, Constant(default_id.value_or(0)));
    const Attrs first_column{
        {"begin_mask", int64_t{1}}, {"end_mask", int64_t{1}}, {"shrink_axis_mask", int64_t{2}}};
    const Value rows =
        graph
            .Apply(kPrimStridedSlice, {filled.output(0), Dims({0, 0}), Dims({0, 1}), Dims({1, 1})},
                   first_column)
            .output();
    Value pooled;
    if (weights.defined()) {
      const Value column = ops::Reshape(fill(weights, Constant(1.F)).output(1), Dims({-1, 1}));
      pooled = ops::SegmentSum(ops::Mul(ops::Gather(table, filled.output(1)), column), rows);
      if (combiner == "mean") pooled = ops::DivNoNan(pooled, ops::SegmentSum(column, rows));
      if (combiner == "sqrtn") {
        pooled = ops::DivNoNan(pooled,
                               ops::Sqrt(ops::SegmentSum(ops::Pow(column, Constant(2.F)), rows)));
      }
    } else {
      const PrimitivePtr pool = combiner == "sum"    ? kPrimSparseSegmentSum
                                : combiner == "mean" ? kPrimSparseSegmentMean
                                                     : kPrimSparseSegmentSqrtN;
      pooled = graph.Apply(pool, {table, filled.output(1), rows}).output();
    }
    if (!default_id) {
      pooled = ops::Select(ops::Reshape(filled.output(2), Dims({-1, 1})), Constant(0.F), pooled);
    }
    return ops::Reshape(pooled, ops::Stack({ops::Gather(ids.dense_shape, Constant(int64_t{0})),
                                            Constant(table.abstract().shape[1])}));
  }

  FuncGraph graph;

 private:
  std::mt19937_64 random_{6};
};

TEST_F(Fused, LookupsAgreeOnEmptyRowsAndInvalidIds) {
  int refused = 0;
  for (int trial = 0; trial < 240; ++trial) {
    graph = {};
    const bool is_weighted = trial % 2 == 0;
    const CooValue ids{graph.Input("indices", DType::kInt64, {kUnknown, 2}),
                       graph.Input("ids", DType::kInt64, {kUnknown}),
                       graph.Input("shape", DType::kInt64, {2})};
    const Value weights = graph.Input("weights", DType::kFloat32, {kUnknown});
    graph.Output("y", SafeLookup(graph.Constant("", Numbers({9, 1 + Below(20)})), ids,
                                 is_weighted ? weights : Value(),
                                 std::array{"sum", "mean", "sqrtn"}[trial / 2 % 3],
                                 trial / 6 % 2 == 0 ? std::optional(Below(9)) : std::nullopt));
    ASSERT_THAT(OperatorsRun(Session(graph)), ElementsAre("SafeEmbeddingLookup"));

    const Longs shape{Below(trial < 12 ? 300 : 6), Below(5)};
    Longs positions = Positions(shape[0], shape[1]);
    const int64_t count = std::ssize(positions) / 2;
    Longs values(count);
    const int64_t negatives = 3 * Below(2);
    for (int64_t& id : values) id = Below(9 + negatives) - negatives;
    if (Below(3) == 0) ShuffleEntries(positions);
    if (Below(3) == 0) SpoilOne(Below(2) == 0 ? positions : values);
    const bool is_accepted = ExpectAgreement({{"indices", Tensor::Of(positions, {count, 2})},
                                              {"ids", Tensor::Of(values)},
                                              {"shape", Tensor::Of(shape)},
                                              {"weights", Numbers({count})}});
    refused += is_accepted ? 0 : 1;
  }
  EXPECT_THAT(refused, ::testing::AllOf(::testing::Gt(10), ::testing::Lt(80)));
}

TEST_F(Fused, ChainsAgreeUnderBroadcasting) {
  for (int trial = 0; trial < 150; ++trial) {
    graph = {};
    const Shape whole{Below(trial < 10 ? 400 : 5), 1 + Below(trial < 10 ? 200 : 4)};
    TensorMap inputs;
    const auto operand = [&] {
      const std::string name = "x" + std::to_string(graph.nodes().size());
      const Shape shapes[] = {whole,         whole, {whole[1]},
                              {whole[0], 1}, {},    {whole[1] + trial % 5 / 4}};
      inputs.Add(name, Numbers(shapes[Below(6)]));
      const Value fed = graph.Input(name, DType::kFloat32);
      return Below(2) == 0 ? fed
                           : ops::Abs(fed);  // The buffer of this one may become the result's.
    };
    graph.Output("y", RandomSteps(operand(), 2 + Below(18), operand));
    EXPECT_THAT(OperatorsRun(Session(graph)), Contains("FusedElementwise"));
    ExpectAgreement(inputs);
  }
}

TEST_F(Fused, AnErrorNamesTheStepAtFault) {
  const auto input = [&](const char* name) { return graph.Input(name, DType::kFloat32); };
  graph.Output("y", ops::ReLU(ops::Add(ops::Neg(input("x")), input("bias"), {"biased"})));
  const Session session(graph);
  EXPECT_THAT(OperatorsRun(session), ElementsAre("FusedElementwise"));
  EXPECT_THAT(Refusal([&] { session.Run({{"x", Numbers({3})}, {"bias", Numbers({2})}}); }),
              ::testing::StartsWith(R"(node "biased" (Add): the shape of x)"));
}

TEST_F(Fused, AChainMayReadItsStartAndOneOperandAgain) {
  const Value x =
      ops::Concat({graph.Input("x", DType::kFloat32), graph.Input("z", DType::kFloat32)});
  const Value half = Constant(0.5F);
  graph.Output("y", ops::Sub(half, ops::Mul(x, ops::Tanh(ops::Mul(ops::Mul(x, x), half)))));
  EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("Concat", "FusedElementwise"));
  EXPECT_TRUE(ExpectAgreement({{"x", Numbers({1500})}, {"z", Numbers({9})}}));
}

TEST_F(Fused, TheLookupsOfAnEarlierReleaseStillReachTheKernel) {
  graph = ReadGraph(SourcePath("tests/io/fixtures/safe_lookups_v1.json"));
  EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("FusedRows"));
  const auto bags = [](Tensor values) {
    return CooTensor{Tensor::Of(Longs{0, 0, 0, 1, 2, 0}, {3, 2}), std::move(values), Ints({4, 2})};
  };
  EXPECT_TRUE(ExpectAgreement({{"ids", bags(Ints({1, 3, -1}))}, {"weights", bags(Numbers({3}))}}));
  EXPECT_FALSE(ExpectAgreement({{"ids", bags(Ints({1, 3, 4}))}, {"weights", bags(Numbers({3}))}}));
  // The inner nodes count only the ids that are kept.
  EXPECT_THAT(
      Refusal([&] {
        Session(graph).Run({{"ids", bags(Ints({-1, -1, 4}))}, {"weights", bags(Numbers({3}))}});
      }),
      HasSubstr("(SafeEmbeddingLookup): ids[2] = 4 is outside [0, 4)"));
}

TEST_F(Fused, AResultThatIsReadTwiceEndsAChain) {
  const Value x = graph.Input("x", DType::kFloat32, {kUnknown});
  const Value shared = ops::Tanh(ops::Neg(x));
  graph.Output("y", ops::Sub(ops::ReLU(ops::Neg(shared)), shared));
  EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("FusedElementwise", "FusedElementwise"));
  EXPECT_TRUE(ExpectAgreement({{"x", Numbers({700})}}));
  EXPECT_EQ(OperatorsRun(Session(graph, {.fuse = false})).size(), 5);
}

TEST_F(Fused, ProductsTakeABiasAndAnActivation) {
  // The last sizes have several panels of columns, no terms, and a row that is summed in pieces.
  const Longs sizes[] = {{5, 7, 1},    {0, 3, 4}, {200, 9, 33},
                         {3, 5, 2100}, {4, 0, 3}, {4, 9000, 17}};
  for (const Longs& size : sizes) {
    for (const std::string product : {"MatMul", "CSRMM", "SparseTensorDenseMatmul"}) {
      for (const bool is_constant : {false, true}) {
        graph = {};
        const Longs positions = Positions(size[0], size[1]);
        const int64_t count = std::ssize(positions) / 2;
        TensorMap inputs{{"x", Numbers({size[1], size[2]})}};
        const Tensor left = Numbers(product == "MatMul" ? Shape{size[0], size[1]} : Shape{count});
        if (!is_constant) inputs.Add("a", left);
        const Value a = is_constant ? graph.Constant("a", left)
                                    : graph.Input("a", DType::kFloat32, left.shape());
        const Value x = graph.Input("x", DType::kFloat32, {size[1], size[2]});
        const Value indices = graph.Constant("", Tensor::Of(positions, {count, 2}));
        const Value shape = Dims({size[0], size[1]});
        const auto axis = [&](int64_t d) { return ops::Gather(indices, Constant(d), {.axis = 1}); };
        std::vector<Argument> operands{a, x};
        if (product == "SparseTensorDenseMatmul") operands = {indices, a, shape, x};
        if (product == "CSRMM") {
          const Value indptr = graph.Apply(kPrimCOO2CSR, {axis(0), Constant(size[0])}).output();
          operands = {indptr, axis(1), a, shape, x};
        }
        const auto bias = [&] {
          return graph.Constant("", Numbers(Below(3) == 0 ? Shape{} : Shape{size[2]}));
        };
        graph.Output("y", RandomSteps(graph.Apply(FindPrimitive(product), operands).output(),
                                      1 + Below(4), bias));
        EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("Fused" + product));
        EXPECT_TRUE(ExpectAgreement(inputs));
      }
    }
  }
}

TEST_F(Fused, AnEmptyMatrixIsNoBias) {
  const Value x = graph.Input("x", DType::kFloat32, {kUnknown, 2});
  graph.Output("y", ops::Add(ops::MatMul(x, graph.Constant("", Numbers({2, 0}))),
                             graph.Constant("", Numbers({5, 0}))));
  EXPECT_TRUE(ExpectAgreement({{"x", Numbers({1, 2})}}));
  EXPECT_FALSE(ExpectAgreement({{"x", Numbers({3, 2})}}));
}

TEST_F(Fused, AttentionAgreesOnEmptyRowsAndBadPatterns) {
  int refused = 0;
  for (int trial = 0; trial < 120; ++trial) {
    graph = {};
    const int64_t rows = Below(trial < 6 ? 120 : 7);
    const int64_t columns = Below(trial < 6 ? 120 : 7);
    const int64_t width = 1 + Below(20);
    TensorMap inputs{{"q", Numbers({rows, width})},
                     {"k", Numbers({columns, width})},
                     {"v", Numbers({columns, Below(20)})}};
    const auto matrix = [&](const char* name) {
      return graph.Input(name, DType::kFloat32, Shape::Unknown(2));
    };
    const auto scaled = [&](Value scores) {
      return RandomSteps(scores, Below(3), [&] { return graph.Constant("", Numbers({})); });
    };
    Longs positions = Positions(rows, columns);
    const int64_t count = std::ssize(positions) / 2;
    const bool is_spoilt = Below(4) == 0;
    const Value shape = Dims({rows, columns});
    if (trial % 2 == 0) {
      if (Below(2) == 0) ShuffleEntries(positions);
      if (is_spoilt) SpoilOne(positions);
      inputs.Add("indices", Tensor::Of(positions, {count, 2}));
      CooValue scores = ops::SparseSDDMM({graph.Input("indices", DType::kInt64), {}, shape},
                                         matrix("q"), matrix("k"));
      scores.values = scaled(scores.values);
      graph.Output("y", ops::SparseTensorDenseMatmul(ops::SparseSoftmax(scores), matrix("v")));
      EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("FusedSparseAttention"));
    } else {
      std::array parts{Longs{0, count}, Longs(rows + 1), Longs()};
      for (int64_t k = 0; k < count; ++k) {
        for (int64_t row = positions[2 * k]; row < rows; ++row) ++parts[1][row + 1];
        parts[2].push_back(positions[2 * k + 1]);
      }
      if (is_spoilt) SpoilOne(parts[Below(3)]);
      const auto part = [&](const char* name, const Longs& elements) {
        inputs.Add(name, Tensor::Of(elements));
        return graph.Input(name, DType::kInt64, {kUnknown});
      };
      CsrValue scores;
      scores.dense_shape = shape;
      scores.batch_pointers = part("batch_pointers", parts[0]);
      scores.indptr = part("indptr", parts[1]);
      scores.indices = part("indices", parts[2]);
      scores.values = scaled(ops::SDDMM(scores, matrix("q"), matrix("k")).values);
      graph.Output("y", ops::CSRMM(ops::SparseMatrixSoftmax(scores), matrix("v")));
      EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("FusedCSRAttention"));
    }
    refused += ExpectAgreement(inputs) ? 0 : 1;
  }
  EXPECT_THAT(refused, ::testing::AllOf(::testing::Gt(5), ::testing::Lt(45)));
}

TEST_F(Fused, NothingIsFusedAcrossAnUpdate) {
  const Value total = graph.Variable("total", Tensor::Of<float>({1, 2}));
  const Value before = ops::Neg(total);
  graph.Apply(kPrimTestAssign, {total, graph.Constant("", Tensor::Of<float>({5, 6}))});
  graph.Output("y", ops::Abs(before));
  EXPECT_THAT(Session(graph).Run()["y"], IsTensor(Tensor::Of<float>({1, 2})));
}

TEST_F(Fused, AKnownShapeIsFoldedUnlessACheckWouldGoWithIt) {
  const Value rows = graph.Input("rows", DType::kInt64, {2});
  const Value gathered = ops::Gather(graph.Constant("", Numbers({4, 3})), rows);
  graph.Output("y", ops::Cast(ops::Concat({ops::TensorShape(rows), ops::TensorShape(gathered)}),
                              DType::kFloat32));
  EXPECT_THAT(OperatorsRun(Session(graph)), ElementsAre("Gather", "TensorShape", "Concat", "Cast"));
  EXPECT_TRUE(ExpectAgreement({{"rows", Ints({0, 3})}}));
  EXPECT_FALSE(ExpectAgreement({{"rows", Ints({0, 4})}}));
}

}  // namespace
}  // namespace sporadic::test
