#include <algorithm>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

struct Level {
  Ints splits() const {
    Ints starts;
    for (int64_t row = 0; row <= rows; ++row)
      starts.push_back(std::ranges::lower_bound(row_ids, row) - row_ids.begin());
    return starts;
  }

  int64_t rows;
  Ints row_ids;
};

struct Nested {
  std::vector<Level> levels;
  Ints inner;
  Dense values;
  /// Each element of `values` at its coordinate, in the natural shape.
  Sparse elements;
};

class Ragged : public OperatorTest {
 protected:
  /// Some rows are empty, and one of the last level has a third of the `slices`.
  Nested RandomNested(int64_t level_count, int64_t slices) {
    const std::vector<Ints> inners{{}, {2}, {}, {3, 0}, {2, 3}, {1, 2, 2}};
    Nested x;
    x.inner = inners[Below(is_large() ? 2 : std::ssize(inners))];
    x.values = RandomDense(Join({slices}, x.inner));
    for (int64_t items = slices; std::ssize(x.levels) < level_count; items = x.levels[0].rows) {
      const int64_t rows = items == 0 ? Below(3) : 1 + Below(2) + items / (is_large() ? 6 : 2);
      Ints row_ids = RandomIndices(random(), items, rows);
      if (x.levels.empty()) std::fill_n(row_ids.begin(), items / 3, rows / 2);
      std::ranges::sort(row_ids);
      x.levels.insert(x.levels.begin(), {rows, row_ids});
    }

    x.elements.shape = {x.levels[0].rows};
    std::vector<Ints> coordinates(x.levels[0].rows);
    for (int64_t row = 0; row < x.levels[0].rows; ++row) coordinates[row] = {row};
    for (const Level& level : x.levels) {
      Ints lengths(level.rows + 1);
      std::vector<Ints> deeper(level.row_ids.size());
      std::ranges::transform(level.row_ids, deeper.begin(),
                             [&](int64_t row) { return Join(coordinates[row], {lengths[row]++}); });
      coordinates = std::move(deeper);
      x.elements.shape.push_back(std::ranges::max(lengths));
    }
    x.elements.shape = Join(x.elements.shape, x.inner);
    for (int64_t i = 0, width = Product(x.inner); i < slices * width; ++i) {
      x.elements.entries.push_back(
          {Join(coordinates[i / width], PositionOf(i % width, x.inner)), x.values.values[i]});
    }
    return x;
  }

  RaggedValue FeedSplits(const Nested& x) {
    RaggedValue fed{{}, Feed(AsTensor(x.values))};
    for (const Level& level : x.levels)
      fed.nested_splits.push_back(Feed(MakeIndices(level.splits(), index())));
    return fed;
  }

  std::vector<RowPartition> FeedMixedPartitions(const Nested& x) {
    std::vector<RowPartition> partitions{
        {"FIRST_DIM_SIZE", Feed(MakeIndices({x.levels[0].rows}, index()).Reshape({}))}};
    for (const Level& level : x.levels) {
      const bool as_ids = is_large() || Below(2) == 0;
      partitions.push_back({as_ids ? "VALUE_ROWIDS" : "ROW_SPLITS",
                            Feed(MakeIndices(as_ids ? level.row_ids : level.splits(), index()))});
    }
    return partitions;
  }

  /// In the natural shape or a random one. The long row of a large tensor is always cut off.
  void ExpectPadded(const Nested& x, bool mixed_partitions) {
    const bool is_natural = !is_large() && Below(3) == 0;
    Ints shape = x.elements.shape;
    Ints asked(shape.size(), -1);
    for (size_t d = 0; d < shape.size() && !is_natural; ++d) {
      const bool is_ragged = d <= x.levels.size();
      const bool is_too_long = is_ragged && d > 0 && shape[d] > 1000 && shape[0] > 10;
      if (!is_too_long && Below(2) == 0) continue;
      if (is_ragged) shape[d] = is_too_long ? 7 : std::max<int64_t>(shape[d] + Below(5) - 2, 0);
      asked[d] = shape[d];
    }
    const Dense fill = RandomBroadcast(x.inner);
    Dense padded = Dense::Filled(shape);
    for (int64_t i = 0; i < std::ssize(padded.values); ++i)
      padded.values[i] = fill[PositionOf(i, x.inner)];
    for (const auto& [at, value] : x.elements.entries) {
      if (IsInside(at, shape)) padded[at] = value;
    }

    const Value size =
        Feed(is_natural ? MakeIndices({-1}, index(1)).Reshape({}) : MakeIndices(asked, index(1)));
    const Value background = Feed(AsTensor(fill));
    EXPECT_TRUE(Gives(mixed_partitions
                          ? ops::RaggedTensorToTensor(Feed(AsTensor(x.values)),
                                                      FeedMixedPartitions(x), size, background)
                          : ops::RaggedTensorToTensor(FeedSplits(x), size, background),
                      AsTensor(padded)));
  }
};

TEST_F(Ragged, ToTensorPadsAndCutsOff) {
  ForEachSize(dtypes::kAll, [&](int64_t size) {
    for (int64_t levels = 1; levels <= (is_large() ? 2 : 4); ++levels) {
      const Nested x = RandomNested(levels, size);
      ExpectPadded(x, false);
      ExpectPadded(x, true);
    }
  });
}

TEST_F(Ragged, ToSparseListsEveryElementAtItsCoordinate) {
  ForEachSize(dtypes::kAll, [&](int64_t size) {
    for (int64_t levels = 1; levels <= (is_large() ? 2 : 4); ++levels) {
      const Nested x = RandomNested(levels, size);
      EXPECT_TRUE(Gives(ops::RaggedTensorToSparse(FeedSplits(x)), AsCoo(x.elements)));
    }
  });
}

TEST_F(Ragged, ToTensorCostsNothingForRowsThatAreCutOff) {
  const std::vector<RowPartition> partitions{
      {"FIRST_DIM_SIZE", Feed(Tensor::Scalar(kVast))},
      {"VALUE_ROWIDS", Feed(Tensor::Of(Ints{1, kVast - 1, kVast - 1}))}};
  EXPECT_TRUE(Gives(ops::RaggedTensorToTensor(Feed(AsVector({1, 2, 3})), partitions,
                                              Constant({2, -1}), Feed(AsScalar(9))),
                    AsTensor({{2, 2}, {9, 9, 1, 9}})));
}

TEST_F(Ragged, InfersAllThatIsKnown) {
  const RaggedValue x{{Input(DType::kInt32, {5}), Input(DType::kInt32)},
                      Input(DType::kFloat32, {7, 3})};
  const Value fill = Input(DType::kFloat32, {});
  const Value natural = Constant(Tensor::Scalar(-1));
  EXPECT_EQ(Inferred(ops::RaggedTensorToTensor(x, natural, fill)), "[4, ?, ?, 3]");
  const RaggedValue fixed{{Constant({0, 1, 6, 7})}, x.values};
  EXPECT_EQ(Inferred(ops::RaggedTensorToTensor(fixed, natural, fill)), "[3, 5, 3]");
  EXPECT_EQ(Inferred(ops::SparseToDense(ops::RaggedTensorToSparse(fixed))), "[3, 5, 3]");
  EXPECT_EQ(Inferred(ops::RaggedTensorToTensor(x, Constant({9, -1, 2, -1}), fill)), "[9, ?, 2, 3]");
  EXPECT_EQ(Inferred(ops::RaggedTensorToTensor(x, Input(DType::kInt64), fill)), "[?, ?, ?, 3]");
  const std::vector<RowPartition> row_ids{{"FIRST_DIM_SIZE", Constant(Tensor::Scalar(6))},
                                          {"VALUE_ROWIDS", Input(DType::kInt32)}};
  EXPECT_EQ(Inferred(ops::RaggedTensorToTensor(x.values, row_ids, natural, fill)), "[6, ?, 3]");

  const CooValue sparse = ops::RaggedTensorToSparse(x);
  EXPECT_EQ(Inferred(sparse), "[21, 4] [21] [4]");
  EXPECT_EQ(Inferred(ops::SparseToDense(sparse)), "[4, ?, ?, 3]");
}

}  // namespace
}  // namespace sporadic::test
