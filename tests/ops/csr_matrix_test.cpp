#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "ops/fixture.h"

// The CSR operators other than CSRMV and CSRMM.

namespace sporadic::test {
namespace {

using ops::MatrixForm;

constexpr RankRange kMatrices{.min = 2, .max = 3};

/// Plain CSR, whose entries may be dense blocks.
class CsrBlocks : public OperatorTest {
 protected:
  /// The blocks' elements as entries, in storage order.
  struct Blocks {
    Sparse elements;
    CsrTensor tensor;
  };

  Blocks RandomBlocks(const Sparse& pattern) {
    const std::vector<Ints> choices{{}, {2}, {}, {17}, {2, 3}, {3, 0}, {1, 2, 2}};
    const Ints& block = choices[Below(is_large() ? 2 : std::ssize(choices))];
    Blocks blocks{{Join(pattern.shape, block)}, AsCsr(pattern)};
    for (const Entry& entry : InRowOrder(pattern).entries) {
      for (int64_t i = 0; i < Product(block); ++i)
        blocks.elements.entries.push_back({Join(entry.at, PositionOf(i, block)), RandomValue()});
    }
    blocks.tensor.values = AsTensor({Join({pattern.size()}, block), blocks.elements.values()});
    blocks.tensor.dense_shape = MakeIndices(blocks.elements.shape, index(2));
    return blocks;
  }

  /// What `blocks.tensor.values` becomes under `function`.
  Tensor Mapped(const Blocks& blocks, const std::function<Exact(const Entry&)>& function) {
    std::vector<Exact> values(blocks.elements.size());
    std::ranges::transform(blocks.elements.entries, values.begin(), function);
    return Make(values, dtype(), blocks.tensor.values.shape());
  }
};

TEST_F(CsrBlocks, ReduceSumAddsUpEachRow) {
  ForEachSparse({dtypes::kNumeric, Use::kSums, Vast::kLast, Rank(2)}, [&](const Sparse& pattern) {
    Blocks x = RandomBlocks(pattern);
    x.elements.shape[1] = 1;  // Which stretches over all columns.
    EXPECT_TRUE(Gives(ops::CSRReduceSum(Feed(x.tensor)), AsTensor(Densified(x.elements))));
  });
}

TEST_F(CsrBlocks, MulAndDivBroadcastTheDenseOperand) {
  ForEachSparse(
      {dtypes::kNumeric, Use::kComputes, Vast::kLast, Rank(2)}, [&](const Sparse& pattern) {
        const Blocks x = RandomBlocks(pattern);
        for (int repeat = 0; repeat < (is_large() ? 1 : 3); ++repeat) {
          const Dense factor = RandomBroadcast(x.elements.shape);
          EXPECT_TRUE(Gives(ops::CSRMul(Feed(x.tensor), Feed(AsTensor(factor))).values,
                            Mapped(x, [&](const Entry& e) { return e.value * factor[e.at]; })));

          const Dense divisor = RandomBroadcast(x.elements.shape, true);
          const Value got = ops::CSRDiv(Feed(x.tensor), Feed(AsTensor(divisor))).values;
          const Tensor want =
              Mapped(x, [&](const Entry& e) { return Quotient(e.value, divisor[e.at]); });
          EXPECT_TRUE(dtypes::kComplex.contains(dtype()) ? GivesAbout(got, want)
                                                         : Gives(got, want));
        }
      });
}

TEST_F(CsrBlocks, GatherReadsTheStoredPositions) {
  ForEachSparse(
      {dtypes::kNumeric | DType::kBool, Use::kCopies, Vast::kNone, Rank(2)},
      [&](const Sparse& pattern) {
        Blocks x = RandomBlocks(pattern);
        if (Below(2) == 0) x.tensor.dense_shape = Tensor::Of(pattern.shape);
        const Dense dense = RandomDense(x.elements.shape);
        EXPECT_TRUE(Gives(ops::CSRGather(Feed(x.tensor), Feed(AsTensor(dense))),
                          Mapped(x, [&](const Entry& entry) { return dense[entry.at]; })));
      });
}

TEST_F(CsrBlocks, RowPointersBecomeRowsAndBack) {
  ForEachSparse({kFieldTypes, Use::kCopies, Vast::kLast, Rank(2)}, [&](const Sparse& x) {
    Ints rows;
    for (const Entry& entry : InRowOrder(x).entries) rows.push_back(entry.at[0]);
    const Tensor indptr = AsCsr(x).indptr;
    const Value expanded =
        ops::CSR2COO(Feed(indptr), Feed(MakeIndices({x.size()}, index(1)).Reshape({})));
    const Value height = Feed(MakeIndices({x.shape[0]}, index(2)).Reshape({}));
    EXPECT_TRUE(
        Gives({expanded, ops::COO2CSR(expanded, height)}, {MakeIndices(rows, index(0)), indptr}));
  });
}

TEST(SortedRows, BecomePointersWhateverTheirLengths) {
  std::mt19937 random(5);
  for (const int64_t longest : {3, 20, 100, 50'000}) {
    std::vector<int64_t> rows;
    std::vector<int64_t> indptr{0};
    while (rows.size() < 100'000) {
      // Empty and short rows stand among the long ones.
      const size_t length = random() % (random() % 3 == 0 ? 3 : longest);
      rows.insert(rows.end(), length, std::ssize(indptr) - 1);
      indptr.push_back(std::ssize(rows));
    }
    const Tensor height = Tensor::Scalar<int64_t>(std::ssize(indptr) - 1);
    EXPECT_THAT(RunOpAtEveryThreadCount(kPrimCOO2CSR, {Tensor::Of(rows), height}),
                IsTensor(Tensor::Of(indptr)))
        << longest;
  }
}

TEST_F(CsrBlocks, InfersAllThatIsKnown) {
  const CsrValue x{Input(DType::kInt32, {5}), Input(DType::kInt32, {7}),
                   Input(DType::kFloat32, {kUnknown, 3}), Input(DType::kInt32)};
  const Value any = Input(DType::kFloat32);
  EXPECT_EQ(Inferred(ops::CSRReduceSum(x)), "[4, 1, 3]");
  EXPECT_EQ(Inferred(ops::CSRReduceSum(CsrInput({kUnknown, 9}))), "[?, 1]");
  EXPECT_EQ(Inferred({ops::CSRMul(x, any).values, ops::CSRDiv(x, any).values}), "[7, 3] [7, 3]");
  EXPECT_EQ(Inferred(ops::CSRGather(x, Input(DType::kBool, {4, 9, 2}))), "[7, 2]");

  const Value fed = Input(DType::kInt32);
  const Value seven = Constant(Tensor::Scalar(7));
  EXPECT_EQ(Inferred({ops::CSR2COO(fed, seven), ops::CSR2COO(fed, fed)}), "[7] [?]");
  EXPECT_EQ(Inferred({ops::COO2CSR(fed, seven), ops::COO2CSR(fed, fed)}), "[8] [?]");
}

class CsrMatrix : public OperatorTest {
 protected:
  /// What a conversion from coordinates gives.
  CsrTensor AsUniformCsr(const Sparse& x, DType index_dtype, DType shape_dtype) const {
    CsrTensor csr = AsCsr(x);
    for (Tensor* part : {&csr.indptr, &csr.indices, &csr.batch_pointers}) {
      Ints elements(part->size());
      for (int64_t i = 0; i < part->size(); ++i) elements[i] = part->integer(i);
      *part = MakeIndices(elements, index_dtype);
    }
    csr.dense_shape = MakeIndices(x.shape, shape_dtype);
    return csr;
  }
};

TEST_F(CsrMatrix, ComesFromCoordinatesAndReturnsToThem) {
  ForEachSparse({kFieldTypes, Use::kCopies, Vast::kLast, kMatrices}, [&](const Sparse& x) {
    CooTensor coo = AsCoo(x, index(0));
    CooTensor returned = AsCoo(InRowOrder(x), index(0));
    coo.dense_shape = returned.dense_shape = MakeIndices(x.shape, index(1));
    const CsrValue csr = ops::SparseTensorToCSRSparseMatrix(Feed(coo));
    EXPECT_TRUE(Gives({csr, ops::CSRSparseMatrixToSparseTensor(csr)},
                      {AsUniformCsr(x, index(0), index(1)), returned}));
  });
}

TEST_F(CsrMatrix, ComesFromTheListedElementsOfADenseTensor) {
  constexpr DTypeSet kTypes = (dtypes::kNumeric | DType::kBool) - DType::kBFloat16;
  ForEachSparse({kTypes, Use::kCopies, Vast::kNone, kMatrices}, [&](Sparse x) {
    Dense dense = RandomDense(x.shape);
    if (x.size() > 1) dense[x.entries[1].at] = 0;
    for (auto& [at, value] : x.entries) value = dense[at];
    EXPECT_TRUE(
        Gives(ops::DenseToCSRSparseMatrix(Feed(AsTensor(dense)), Feed(AsCoo(x, index()).indices)),
              AsUniformCsr(x, index(), index())));
  });
}

TEST_F(CsrMatrix, BecomesCoordinatesInStorageOrder) {
  ForEachSparse({kFieldTypes | DType::kFloat16, Use::kCopies, Vast::kLast, kMatrices},
                [&](const Sparse& x) {
                  const CsrTensor csr = AsCsr(x);
                  CooTensor coo = AsCoo(InRowOrder(x), csr.indices.dtype());
                  coo.dense_shape = csr.dense_shape;
                  EXPECT_TRUE(Gives(ops::CSRSparseMatrixToSparseTensor(Feed(csr)), coo));
                });
}

TEST_F(CsrMatrix, BecomesDenseWithDuplicatesSummed) {
  ForEachSparse(
      {kFieldTypes | DType::kFloat16, Use::kSums, Vast::kNone, kMatrices}, [&](const Sparse& x) {
        EXPECT_TRUE(Gives(ops::CSRSparseMatrixToDense(Feed(AsCsr(x))), AsTensor(Densified(x))));
      });
}

TEST_F(CsrMatrix, SurvivesTheTripThroughDense) {
  ForEachSparse({kFieldTypes, Use::kComputes, Vast::kNone, kMatrices}, [&](const Sparse& x) {
    const CooTensor distinct = AsCoo(Distinct(x));
    const CooValue coo = Feed(distinct);
    const Value dense = ops::CSRSparseMatrixToDense(ops::SparseTensorToCSRSparseMatrix(coo));
    EXPECT_TRUE(
        Gives(ops::CSRSparseMatrixToSparseTensor(ops::DenseToCSRSparseMatrix(dense, coo.indices)),
              distinct));
  });
}

TEST_F(CsrMatrix, CountsEveryStoredEntry) {
  constexpr DTypeSet kTypes = kFieldTypes | DType::kFloat16 | DType::kBool | dtypes::kSigned |
                              DType::kUInt8 | DType::kUInt16;
  ForEachSparse({kTypes, Use::kComputes, Vast::kLast, kMatrices}, [&](const Sparse& x) {
    std::vector<int32_t> counts(x.rank() == 3 ? x.shape[0] : 1);
    for (const Entry& entry : x.entries) ++counts[x.rank() == 3 ? entry.at[0] : 0];
    EXPECT_TRUE(Gives(ops::SparseMatrixNNZ(Feed(AsCsr(x))), Tensor::Of(counts)));
  });
}

TEST(OneCsrMatrix, NeedsNoBatchPointers) {
  FuncGraph graph;
  const CsrValue x{.indptr = graph.Constant("rows", Tensor::Of<int32_t>({0, 1, 3})),
                   .indices = graph.Input("columns", DType::kInt32, {kUnknown}),
                   .values = graph.Constant("values", Tensor::Of<float>({1, 2, 3})),
                   .dense_shape = graph.Constant("shape", Tensor::Of<int64_t>({2, 2}))};
  graph.Output("y", ops::CSRSparseMatrixToDense(x));
  const TensorMap outputs = Session(graph).Run({{"columns", Tensor::Of<int32_t>({1, 0, 1})}});
  EXPECT_THAT(outputs["y"], IsTensor(Tensor::Of<float>({0, 1, 2, 3}, {2, 2})));
}

TEST_F(CsrMatrix, TransposingTwiceSortsTheColumnsStably) {
  ForEachSparse({dtypes::kNumeric - DType::kBFloat16, Use::kCopies, Vast::kNone, kMatrices},
                [&](const Sparse& x) {
                  for (const int64_t variant : Variants(2)) {
                    const bool conjugate = variant == 1;
                    const Sparse y = Sorted(
                        InForm(x, conjugate ? MatrixForm::kAdjoint : MatrixForm::kTransposed));
                    const CsrValue once = ops::SparseMatrixTranspose(Feed(AsCsr(x)), conjugate);
                    EXPECT_TRUE(Gives({once, ops::SparseMatrixTranspose(once, conjugate)},
                                      {AsCsr(y), AsCsr(Sorted(x))}));
                  }
                });
}

TEST(OneCsrMatrix, TransposesAtSizesOnBothSidesOf32BitPositions) {
  constexpr int64_t kEntries = 20'000;
  std::mt19937 random(7);
  const auto matrix_of = [](const std::set<std::pair<int64_t, int64_t>>& places, int64_t size) {
    std::vector<int64_t> indptr(size + 1);
    std::vector<int64_t> columns;
    std::vector<double> values;  // The same at (i, j) and (j, i).
    for (const auto& [row, column] : places) {
      ++indptr[row + 1];
      columns.push_back(column);
      values.push_back(static_cast<double>(row * column + row + column));
    }
    std::partial_sum(indptr.begin(), indptr.end(), indptr.begin());
    return CsrTensor{.indptr = Tensor::Of(indptr),
                     .indices = Tensor::Of(columns),
                     .values = Tensor::Of(values),
                     .dense_shape = Tensor::Of<int64_t>({size, size})};
  };
  for (const int64_t size : {65'536, 65'537}) {
    std::set<std::pair<int64_t, int64_t>> places{{size - 1, size - 1}};
    while (places.size() < kEntries) places.emplace(random() % size, random() % size);
    std::set<std::pair<int64_t, int64_t>> mirrored;
    for (const auto& [row, column] : places) mirrored.emplace(column, row);

    FuncGraph graph;
    graph.Output("y", ops::SparseMatrixTranspose(graph.Constant("x", matrix_of(places, size))));
    const CsrTensor y = Session(graph).Run().csr("y");
    const CsrTensor expected = matrix_of(mirrored, size);
    EXPECT_THAT(y.indptr, IsTensor(expected.indptr));
    EXPECT_THAT(y.indices, IsTensor(expected.indices));
    EXPECT_THAT(y.values, IsTensor(expected.values));
  }
}

TEST_F(CsrMatrix, MulBroadcastsTheDenseOperand) {
  constexpr DTypeSet kTypes = kFieldTypes | DType::kInt16 | dtypes::kIndex;
  ForEachSparse({kTypes, Use::kComputes, Vast::kLast, kMatrices}, [&](const Sparse& x) {
    const Dense dense = RandomBroadcast(x.shape);
    Sparse y = x;
    for (auto& [at, value] : y.entries) value *= dense[at];
    EXPECT_TRUE(Gives(ops::SparseMatrixMul(Feed(AsCsr(x)), Feed(AsTensor(dense))), AsCsr(y)));
  });
}

TEST_F(CsrMatrix, AddStoresEachPositionOfEitherOperandOnce) {
  ForEachSparse(
      {kFieldTypes | DType::kInt32, Use::kSums, Vast::kLast, kMatrices}, [&](const Sparse& drawn) {
        for (const int64_t canonical : Variants(2)) {
          const Sparse a = canonical == 1 ? Distinct(drawn) : drawn;
          const Sparse b = canonical == 1 ? Distinct(RandomLike(a)) : RandomLike(a);
          const Exact alpha = RandomValue();
          const Exact beta = RandomValue();
          Sparse terms{a.shape};
          for (const auto& [at, value] : a.entries) terms.entries.push_back({at, alpha * value});
          for (const auto& [at, value] : b.entries) terms.entries.push_back({at, beta * value});
          EXPECT_TRUE(Gives(ops::SparseMatrixAdd(Feed(AsCsr(a)), Feed(AsCsr(b, 4)),
                                                 Feed(AsScalar(alpha)), Feed(AsVector({beta}))),
                            AsCsr(Merged(terms))));
        }
      });
}

/// Each product of two entries, summed by position. A batch of one is paired with every matrix.
Sparse SparseTimes(const Sparse& a, const Sparse& b) {
  const int64_t inner = a.shape.back();
  const bool is_batch = a.rank() == 3;
  const Ints rows_of_b(b.shape.begin(), b.shape.end() - 1);
  std::vector<std::vector<const Entry*>> rows(Product(rows_of_b));
  for (const Entry& entry : b.entries)
    rows[(is_batch ? entry.at[0] * inner : 0) + entry.at[b.rank() - 2]].push_back(&entry);

  Sparse terms{a.shape};
  terms.shape.back() = b.shape.back();
  const bool repeats_a = is_batch && a.shape[0] == 1;
  if (repeats_a) terms.shape[0] = b.shape[0];
  for (int64_t copy = 0; copy < (repeats_a ? b.shape[0] : 1); ++copy) {
    for (auto [at, value] : a.entries) {
      if (repeats_a) at[0] = copy;
      for (const Entry* other : rows[OffsetOf({at[0], at.back()}, rows_of_b)]) {
        at.back() = other->at.back();
        terms.entries.push_back({at, value * other->value});
      }
    }
  }
  return Merged(terms);
}

TEST_F(CsrMatrix, SparseMatMulStoresEachPositionThatTwoEntriesReach) {
  ForEachSparse({kFieldTypes, Use::kSums, Vast::kNone, kMatrices}, [&](const Sparse& a) {
    for (const int64_t variant : Variants(9)) {
      const ops::SparseProduct how{static_cast<MatrixForm>(variant % 3),
                                   static_cast<MatrixForm>(variant / 3)};
      Ints shape = InForm(Sparse{a.shape}, MatrixForm::kTransposed).shape;
      shape.back() = is_large() ? 5000 : Ints{0, 1, 4, 9, 300}[Below(5)];
      if (a.rank() == 3 && Below(2) == 0) shape[0] = shape[0] == 1 ? 3 : 1;
      const int64_t rows = Product({shape.begin(), shape.end() - 1});
      const Sparse b = RandomSparse(shape, is_large() ? rows : Below(5 * rows + 1));
      EXPECT_TRUE(Gives(ops::SparseMatrixSparseMatMul(Feed(AsCsr(InForm(a, how.x1))),
                                                      Feed(AsCsr(InForm(b, how.x2), 4)), how),
                        AsCsr(SparseTimes(a, b))));
    }
  });
}

/// The entries of the Cholesky factor, for `order` or, without one, for the exact minimum degree.
int64_t FactorSize(const Sparse& x, std::span<const int32_t> order = {}) {
  std::vector<std::set<int64_t>> neighbours(x.shape[0]);
  std::set<int64_t> left;
  for (int64_t node = 0; node < x.shape[0]; ++node) left.insert(node);
  for (const auto& [at, value] : x.entries) {
    if (at[0] == at[1]) continue;
    neighbours[at[0]].insert(at[1]);
    neighbours[at[1]].insert(at[0]);
  }
  const auto degree = [&](int64_t node) { return std::ssize(neighbours[node]); };
  int64_t size = 0;
  for (int64_t step = 0; step < x.shape[0]; ++step) {
    const int64_t node = order.empty() ? std::ranges::min(left, {}, degree) : order[step];
    size += 1 + degree(node);
    left.erase(node);
    for (const int64_t other : neighbours[node]) {
      neighbours[other].insert(neighbours[node].begin(), neighbours[node].end());
      neighbours[other].erase(other);
      neighbours[other].erase(node);
    }
  }
  return size;
}

TEST_F(CsrMatrix, OrderingPermutesEachMatrix) {
  ForEachSparse({kFieldTypes, Use::kComputes, Vast::kNone, kMatrices}, [&](Sparse x) {
    const int64_t side = std::max(x.shape[x.rank() - 2], x.shape.back());
    x.shape[x.rank() - 2] = x.shape.back() = side;
    const Tensor y = Evaluate(ops::SparseMatrixOrderingAMD(Feed(AsCsr(x))))[0];
    ASSERT_EQ(y.shape(), Shape(std::span(x.shape).first(x.rank() - 1)));
    std::vector<int32_t> all(side);
    std::iota(all.begin(), all.end(), 0);
    for (int64_t first = 0; first < y.size(); first += side) {
      const auto order = y.values<int32_t>().subspan(first, side);
      std::vector sorted(order.begin(), order.end());
      std::ranges::sort(sorted);
      EXPECT_TRUE(sorted == all);
    }
  });
}

TEST_F(CsrMatrix, OrderingFillsAboutAsLittleAsMinimumDegree) {
  constexpr int64_t kSide = 14;
  constexpr int64_t kNodes = kSide * kSide;
  Sparse grid{{kNodes, kNodes}};
  Sparse tree = grid;
  Sparse arrow = grid;
  for (int64_t node = 1; node < kNodes; ++node) {
    if (node % kSide > 0) grid.entries.push_back({{node, node - 1}, 0});
    if (node >= kSide) grid.entries.push_back({{node, node - kSide}, 0});
    tree.entries.push_back({{node, Below(node)}, 0});
    arrow.entries.push_back({{node, 0}, 0});
  }
  for (const Sparse& lower : {grid, tree, arrow, RandomSparse(grid.shape, 500)}) {
    const Sparse upper = InForm(lower, MatrixForm::kTransposed);
    Sparse full = upper;  // With a diagonal, and duplicates.
    for (const Entry& entry : lower.entries) full.entries.insert(full.entries.end(), 2, entry);
    for (int64_t node = 0; node < kNodes; ++node) full.entries.push_back({{node, node}, 1});
    for (const Sparse& x : {lower, upper, full}) {
      const Tensor order = Evaluate(ops::SparseMatrixOrderingAMD(Feed(AsCsr(x))))[0];
      EXPECT_LE(FactorSize(x, order.values<int32_t>()) * 100, FactorSize(x) * 115);
    }
  }
}

TEST_F(CsrMatrix, InfersDenseShapesThroughChains) {
  const auto dense = [](const CsrValue& x) { return Inferred(ops::CSRSparseMatrixToDense(x)); };
  const CsrValue x = CsrInput({2, 4, 6});
  const CsrValue tall = CsrInput({kUnknown, 6});
  const Value one = Input(DType::kFloat32, {});
  EXPECT_EQ(dense(ops::SparseMatrixTranspose(x)), "[2, 6, 4]");
  EXPECT_EQ(dense(ops::SparseMatrixTranspose(tall)), "[6, ?]");
  EXPECT_EQ(dense(ops::SparseMatrixSoftmax(ops::SparseMatrixMul(tall, one))), "[?, 6]");
  EXPECT_EQ(dense(ops::SparseMatrixAdd(tall, CsrInput({4, kUnknown}), one, one)), "[4, 6]");
  EXPECT_EQ(dense(ops::SparseMatrixSparseMatMul(CsrInput({1, 3, 4}), x)), "[2, 3, 6]");
  EXPECT_EQ(dense(ops::SparseMatrixSparseMatMul(tall, tall, {.x1 = MatrixForm::kAdjoint})),
            "[6, 6]");
  EXPECT_EQ(dense(ops::SparseTensorToCSRSparseMatrix(CooInput({kUnknown, 4, 6}))), "[?, 4, 6]");
  EXPECT_EQ(dense(ops::DenseToCSRSparseMatrix(Input(DType::kFloat32, {kUnknown, 6}),
                                              Input(DType::kInt32))),
            "[?, 6]");
  EXPECT_EQ(Inferred(ops::SparseToDense(ops::CSRSparseMatrixToSparseTensor(
                ops::SparseTensorToCSRSparseMatrix(CooInput({4, kUnknown}))))),
            "[4, ?]");
}

TEST_F(CsrMatrix, InfersThePartsUnlessTheDataDecides) {
  const CooValue coo{Input(DType::kInt64, {7, 3}), Input(DType::kFloat32), Constant({2, 4, 6})};
  const CsrValue x = ops::SparseTensorToCSRSparseMatrix(coo);
  const Value one = Input(DType::kFloat32, {});
  const Value dense = Input(DType::kFloat32, {kUnknown, kUnknown, 9});
  EXPECT_EQ(Inferred(x), "[10] [7] [7] [3] [3]");
  EXPECT_EQ(Inferred(ops::SparseMatrixTranspose(x)), "[14] [7] [7] [3] [3]");
  EXPECT_EQ(Inferred(ops::SparseMatrixAdd(x, x, one, one)), "[10] [?] [?] [3] [3]");
  EXPECT_EQ(Inferred(ops::SparseMatrixSparseMatMul(x, x, {.x2 = MatrixForm::kTransposed})),
            "[10] [?] [?] [3] [3]");
  EXPECT_EQ(Inferred(ops::CSRSparseMatrixToSparseTensor(x)), "[7, 3] [7] [3]");
  EXPECT_EQ(Inferred(ops::SparseMatrixMatMul(x, dense)), "[2, 4, 9]");
  EXPECT_EQ(Inferred(ops::SparseMatrixMatMul(
                x, dense, {.x1 = MatrixForm::kAdjoint, .transpose_output = true})),
            "[2, 9, 6]");

  // The lengths of the pointers say what `dense_shape` would.
  const CsrValue fed{x.indptr, x.indices, x.values, Input(DType::kInt64, {3}), x.batch_pointers};
  EXPECT_EQ(Inferred(ops::SparseMatrixNNZ(fed)), "[2]");
  EXPECT_EQ(Inferred(ops::SparseMatrixOrderingAMD(fed)), "[2, 4]");
  EXPECT_EQ(Inferred(ops::SparseMatrixMatMul(fed, dense)), "[2, 4, 9]");
  EXPECT_EQ(Inferred(ops::SparseMatrixMatMul(fed, dense, {.x1 = MatrixForm::kTransposed})),
            "[2, ?, 9]");
  EXPECT_EQ(Inferred(ops::SparseMatrixTranspose(fed)), "[?] [7] [7] [3] [3]");
}

}  // namespace
}  // namespace sporadic::test
