#include <algorithm>

#include "ops/fixture.h"

// The COO operators that move entries, and their gradients.

namespace sporadic::test {
namespace {

using CooStructure = OperatorTest;

constexpr DTypeSet kGradientTypes = dtypes::kNumeric | DType::kBool;

Sparse Sliced(const Sparse& x, const Ints& start, const Ints& size) {
  Sparse slice{size};
  for (int64_t d = 0; d < x.rank(); ++d)
    slice.shape[d] = std::max<int64_t>(0, std::min(size[d], x.shape[d] - start[d]));
  for (Entry entry : x.entries) {
    std::ranges::transform(entry.at, start, entry.at.begin(), std::minus());
    if (IsInside(entry.at, slice.shape)) slice.entries.push_back(std::move(entry));
  }
  return slice;
}

Dense Scattered(const Sparse& x, Exact background) {
  Dense dense = Dense::Filled(x.shape, background);
  for (const auto& [at, value] : x.entries) dense[at] = value;
  return dense;
}

TEST_F(CooStructure, ReorderSortsStably) {
  ForEachSparse({dtypes::kAll, Use::kCopies, Vast::kAny}, [&](const Sparse& x) {
    EXPECT_TRUE(Gives(ops::SparseReorder(Feed(AsCoo(x))), AsCoo(Sorted(x))));
  });
}

TEST_F(CooStructure, ReshapeKeepsOffsetsAndCanBeUndone) {
  const auto check = [&](const Sparse& x) {
    // The same dims backwards, with the first two fused, or with a 1 among them.
    Sparse y{{x.shape.rbegin(), x.shape.rend()}};
    if (Below(2) == 0) y.shape.insert(y.shape.begin() + Below(y.rank() + 1), 1);
    if (Below(2) == 0 && y.rank() > 1) {
      y.shape[1] *= y.shape[0];
      y.shape.erase(y.shape.begin());
    }
    for (const auto& [at, value] : x.entries)
      y.entries.push_back({PositionOf(OffsetOf(at, x.shape), y.shape), value});
    Ints asked = y.shape;
    const auto zero = std::ranges::find(asked, 0);
    if (Below(2) == 0) *(zero != asked.end() ? zero : asked.begin() + Below(y.rank())) = -1;

    const CooValue reshaped = ops::SparseReshape(Feed(AsCoo(x)), Feed(Tensor::Of(asked)));
    EXPECT_TRUE(Gives({reshaped, ops::SparseReshape(reshaped, Feed(Tensor::Of(x.shape)))},
                      {AsCoo(y), AsCoo(x)}));
  };
  ForEachSparse({DType::kFloat32 | DType::kInt8 | DType::kString}, check);
  // Just below 2^63 elements, and indices beyond 32 bits.
  for (const Ints& shape : {Ints{2, kVast}, Ints{3'037'000'499, 3'037'000'499},
                            Ints{7, (int64_t{1} << 33) + 1, 1'000'003, 5}}) {
    for (int repeat = 0; repeat < 5; ++repeat) check(RandomSparse(shape, 201));
  }
}

TEST_F(CooStructure, ReshapeTakesAndGivesScalars) {
  const Sparse scalar{{}, {{{}, 5}, {{}, 6}}};
  const Sparse matrix{{1, 1}, {{{0, 0}, 5}, {{0, 0}, 6}}};
  EXPECT_TRUE(Gives(ops::SparseReshape(Feed(AsCoo(scalar)), Constant({-1, 1})), AsCoo(matrix)));
  EXPECT_TRUE(Gives(ops::SparseReshape(Feed(AsCoo(matrix)), Constant(Ints{})), AsCoo(scalar)));
}

TEST_F(CooStructure, ConcatShiftsAndSorts) {
  ForEachSparse({dtypes::kAll, Use::kCopies, Vast::kAny}, [&](const Sparse& x) {
    const int64_t axis = Below(x.rank());
    Sparse joined{x.shape};
    joined.shape[axis] = 0;
    std::vector<CooValue> pieces;
    const int64_t count = 2 + Below(3);
    for (int64_t k = 0; k < count; ++k) {
      Ints shape = x.shape;
      shape[axis] = Below(5);
      Sparse piece = k == 1 ? x : RandomSparse(shape, x.size() / 5);
      if (Below(2) == 0 && k != 1) piece = Sorted(piece);
      CooTensor tensor = AsCoo(piece);
      tensor.dense_shape = MakeIndices(piece.shape, index());
      pieces.push_back(Feed(tensor));
      for (Entry& entry : piece.entries) {
        entry.at[axis] += joined.shape[axis];
        joined.entries.push_back(std::move(entry));
      }
      joined.shape[axis] += piece.shape[axis];
    }
    EXPECT_TRUE(
        Gives(ops::SparseConcat(pieces, axis - Below(2) * x.rank()), AsCoo(Sorted(joined))));
  });
}

TEST_F(CooStructure, SplitSlicesEvenlyAndConcatUndoesIt) {
  ForEachSparse({dtypes::kAll, Use::kCopies, Vast::kAny}, [&](const Sparse& x) {
    const int64_t axis = Below(x.rank());
    const int64_t length = x.shape[axis];
    const int64_t count = std::clamp<int64_t>(is_large() ? 3 : 1 + Below(7), 1, length + 1);
    const Tensor split_dim = Tensor::Scalar(axis - Below(2) * x.rank());
    const auto split = [&] {
      return ops::SparseSplit(Feed(AsCoo(x)),
                              Feed(Below(2) == 0 ? split_dim : split_dim.Reshape({1})), count);
    };
    if (count > length) {
      EXPECT_THAT(RefusalOf([&] { return split()[0]; }), HasSubstr("num_split"));
      return;
    }
    const std::vector<CooValue> pieces = split();
    Parts<Value> results;
    Parts<Tensor> expected;
    Ints start(x.rank());
    Ints size = x.shape;
    for (int64_t k = 0; k < count; ++k) {
      size[axis] = length / count + (k < length % count ? 1 : 0);
      results.Add(pieces[k]);
      expected.Add(AsCoo(Sliced(x, start, size)));
      start[axis] += size[axis];
    }
    if (count > 1) {
      results.Add(ops::SparseConcat(pieces, axis));
      expected.Add(AsCoo(Sorted(x)));
    }
    EXPECT_TRUE(Gives(results, expected));
  });
}

TEST_F(CooStructure, SliceKeepsTheEntriesInAClippedWindow) {
  ForEachSparse({dtypes::kAll, Use::kCopies, Vast::kAny}, [&](const Sparse& x) {
    for (const int64_t anywhere : Variants(2)) {
      Ints start;
      Ints size;
      for (const int64_t dim : x.shape) {
        start.push_back(Below(anywhere == 1 ? dim + 3 : dim / 4 + 1));
        size.push_back(Below(3) == 0 ? INT64_MAX
                                     : dim - Below(anywhere == 1 ? dim + 1 : dim / 3 + 1));
      }
      EXPECT_TRUE(
          Gives(ops::SparseSlice(Feed(AsCoo(x)), Feed(Tensor::Of(start)), Feed(Tensor::Of(size))),
                AsCoo(Sliced(x, start, size))));
    }
  });
}

TEST_F(CooStructure, SliceGradMatchesAnySubsequenceAsEarlyAsItCan) {
  ForEachSparse({kGradientTypes, Use::kCopies, Vast::kAny}, [&](const Sparse& x) {
    Ints start;
    for (const int64_t dim : x.shape) start.push_back(Below(dim / 4 + 1));
    Sparse slice = Sliced(x, start, x.shape);
    if (Below(2) == 0) std::erase_if(slice.entries, [&](const Entry&) { return Below(4) == 0; });
    std::vector<Exact> gradient(x.size());
    int64_t next = 0;
    for (Entry entry : slice.entries) {
      std::ranges::transform(entry.at, start, entry.at.begin(), std::plus());
      while (x.entries[next].at != entry.at) ++next;
      gradient[next++] = entry.value;
    }
    const CooTensor given = AsCoo(slice);
    EXPECT_TRUE(Gives(ops::SparseSliceGrad(Feed(given.values), Feed(AsCoo(x).indices),
                                           Feed(Tensor::Of(start)), Feed(given.indices)),
                      AsVector(gradient)));
  });
}

TEST_F(CooStructure, FillEmptyRowsOrdersByRowAlone) {
  ForEachSparse({dtypes::kAll, Use::kCopies, Vast::kLast}, [&](const Sparse& x) {
    const Exact fill = RandomValue();
    const auto build = [&] {
      return ops::SparseFillEmptyRows(Feed(AsCoo(x)), Feed(AsScalar(fill)));
    };
    if (x.shape[0] > 0 && std::ranges::count(x.shape, 0) > 0) {
      EXPECT_THAT(RefusalOf([&] { return build().filled; }), HasSubstr("dense_shape"));
      return;
    }
    std::vector<Ints> rows(x.shape[0]);
    for (int64_t n = 0; n < x.size(); ++n) rows[x.entries[n].at[0]].push_back(n);
    Sparse filled{x.shape};
    std::vector<bool> is_empty;
    Ints places(x.size());
    for (int64_t row = 0; row < x.shape[0]; ++row) {
      is_empty.push_back(rows[row].empty());
      if (rows[row].empty()) filled.entries.push_back({Join({row}, Ints(x.rank() - 1)), fill});
      for (const int64_t n : rows[row]) {
        places[n] = filled.size();
        filled.entries.push_back(x.entries[n]);
      }
    }
    const ops::FilledRows y = build();
    EXPECT_TRUE(Gives({y.filled, y.empty_row_indicator, y.reverse_index_map},
                      {AsCoo(filled), Tensor::Of(is_empty), Tensor::Of(places)}));
  });
}

TEST_F(CooStructure, FillEmptyRowsGradGathersAndSumsTheRest) {
  ForEachSparse({kGradientTypes, Use::kSums, Vast::kNone, {.max = 2}}, [&](const Sparse& x) {
    std::vector<Exact> gradient = x.values();
    if (dtype() == DType::kBool) {
      for (Exact& value : gradient) value = Below(8) == 0 ? 1 : 0;
    }
    const Ints map = RandomIndices(random(), Below(2) == 0 ? x.size() : x.size() / 2, x.size());
    std::vector<Exact> gathered;
    std::vector<Exact> unnamed = gradient;
    for (const int64_t place : map) {
      gathered.push_back(gradient[place]);
      unnamed[place] = 0;
    }
    Exact sum = 0;
    for (const Exact value : unnamed) sum += value;
    if (dtype() == DType::kBool) sum = std::min(sum.real(), 1.0);
    const auto y = ops::SparseFillEmptyRowsGrad(Feed(Tensor::Of(map)), Feed(AsVector(gradient)));
    EXPECT_TRUE(Gives({y.values, y.default_value}, {AsVector(gathered), AsScalar(sum)}));
  });
}

TEST_F(CooStructure, ToDenseLetsTheLastDuplicateWin) {
  ForEachSparse({dtypes::kAll}, [&](const Sparse& x) {
    CooTensor tensor = AsCoo(x, index());
    tensor.dense_shape = Tensor::Of(x.shape);
    EXPECT_TRUE(Gives(ops::SparseToDense(Feed(tensor)), AsTensor(Scattered(x, 0))));
  });
}

TEST_F(CooStructure, ToDenseV2TakesEveryFormOfIndicesAndValues) {
  ForEachSparse({dtypes::kAll}, [&](const Sparse& drawn) {
    for (const int64_t variant : Variants(4)) {
      const bool validate = variant % 2 == 1;
      const bool one_value = variant / 2 == 1;
      Sparse x = validate ? Distinct(drawn) : drawn;
      CooTensor tensor = AsCoo(x, index());
      if (one_value) {
        const Exact shared = RandomValue();
        for (Entry& entry : x.entries) entry.value = shared;
        tensor.values = AsScalar(shared);
      }
      if (x.rank() == 1 && Below(2) == 0)
        tensor.indices = tensor.indices.Reshape(x.size() == 1 ? Shape() : Shape{x.size()});
      const Exact background = RandomValue();
      EXPECT_TRUE(Gives(ops::SparseToDenseV2(Feed(tensor), Feed(AsScalar(background)), validate),
                        AsTensor(Scattered(x, background))));
    }
  });
}

TEST_F(CooStructure, InfersDenseShapesThroughChains) {
  const auto dense = [](const CooValue& x) { return Inferred(ops::SparseToDense(x)); };
  const CooValue x = CooInput({4, 6});
  const CooValue batch = CooInput({kUnknown, 6});
  const Value fed = Input(DType::kInt64, {2});
  EXPECT_EQ(dense(ops::SparseReorder(batch)), "[?, 6]");
  EXPECT_EQ(dense(ops::SparseReshape(x, Constant({2, -1, 4}))), "[2, 3, 4]");
  EXPECT_EQ(dense(ops::SparseReshape(batch, Constant({-1, 3}))), "[?, 3]");
  EXPECT_EQ(dense(ops::SparseReshape(x, Input(DType::kInt64, {3}))), "[?, ?, ?]");
  EXPECT_EQ(dense(ops::SparseReshape(x, batch.dense_shape)), "[?, 6]");
  EXPECT_EQ(dense(ops::SparseSlice(x, Constant({1, 7}), Constant({9, 2}))), "[3, 0]");
  EXPECT_EQ(dense(ops::SparseSlice(batch, Constant({1, 2}), Constant({2, 3}))), "[?, 3]");
  EXPECT_EQ(dense(ops::SparseSlice(x, fed, fed)), "[?, ?]");
  EXPECT_EQ(dense(ops::SparseConcat({x, x, x}, -1)), "[4, 18]");
  EXPECT_EQ(dense(ops::SparseConcat({batch, x}, 0)), "[?, 6]");
  EXPECT_EQ(dense(ops::SparseConcat({batch, x}, 1)), "[4, 12]");

  const std::vector<CooValue> pieces = ops::SparseSplit(batch, Constant(Ints{1}), 4);
  EXPECT_EQ(dense(pieces[1]), "[?, 2]");
  EXPECT_EQ(dense(pieces[2]), "[?, 1]");
  EXPECT_EQ(dense(ops::SparseConcat(pieces, 1)), "[?, 6]");
  EXPECT_EQ(dense(ops::SparseSplit(x, Input(DType::kInt64, {}), 2)[0]), "[?, ?]");

  const Value zero = Input(DType::kFloat32, {});
  EXPECT_EQ(Inferred(ops::SparseToDenseV2(ops::SparseFillEmptyRows(x, zero).filled, zero)),
            "[4, 6]");
}

TEST_F(CooStructure, InfersTheEntriesUnlessTheDataDecides) {
  const CooValue x{Input(DType::kInt64, {5, kUnknown}), Input(DType::kFloat32), Constant({4, 6})};
  const Value fed = Input(DType::kInt64);
  EXPECT_EQ(Inferred(ops::SparseReorder(x)), "[5, 2] [5] [2]");
  EXPECT_EQ(Inferred(ops::SparseReshape(x, Constant({2, 3, 4})).indices), "[5, 3]");
  EXPECT_EQ(Inferred(ops::SparseConcat({x, x})), "[10, 2] [10] [2]");
  EXPECT_EQ(Inferred(ops::SparseSplit(x, fed, 2)[1]), "[?, 2] [?] [2]");
  EXPECT_EQ(Inferred(ops::SparseSlice(x, fed, fed)), "[?, 2] [?] [2]");
  EXPECT_EQ(Inferred(ops::SparseSlice(x, fed, Constant({3, 0}))), "[0, 2] [0] [2]");
  EXPECT_EQ(Inferred(ops::SparseSliceGrad(x.values, x.indices, fed, fed)), "[5]");

  const ops::FilledRows y = ops::SparseFillEmptyRows(x, Input(DType::kFloat32));
  EXPECT_EQ(Inferred({y.filled, y.empty_row_indicator, y.reverse_index_map}),
            "[?, 2] [?] [2] [4] [5]");
  const auto gradient = ops::SparseFillEmptyRowsGrad(y.reverse_index_map, y.filled.values);
  EXPECT_EQ(Inferred({gradient.values, gradient.default_value}), "[5] []");
}

}  // namespace
}  // namespace sporadic::test
