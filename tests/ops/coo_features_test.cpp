#include <algorithm>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

struct Feature {
  std::string text;
  uint64_t code;
};

/// The strings whose fingerprints the definition of SparseCross gives.
const std::vector<Feature> kWords{{"", 0x9ae16a3b2f90404f},
                                  {"a", 0xb3454265b6df75e3},
                                  {"sparse", 0x89360fed5b0aefd1},
                                  {std::string(100, 'a'), 0xb68c63a9774614ea}};

uint64_t Concatenate(uint64_t hash, uint64_t code) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto mix = [](uint64_t x) { return x ^ (x >> 47); };
  return mix(mix((hash ^ kFactor ^ (mix(code * kFactor) * kFactor)) * kFactor) * kFactor);
}

/// The features of each row, and the tensors that hold them.
struct Column {
  std::vector<std::vector<Feature>> rows;
  CooTensor tensor;  // A dense column has only values.
};

class CooFeatures : public OperatorTest {
 protected:
  Column RandomColumn(int64_t batch, const Ints& row_of_each, bool of_strings) {
    Column column;
    column.rows.resize(batch);
    std::vector<std::string> strings;
    Ints numbers;
    Ints indices;
    for (const int64_t row : row_of_each) {
      const int64_t number = Ints{INT64_MIN, INT64_MAX, -8, Below(1000), Below(kVast)}[Below(5)];
      const Feature feature = of_strings
                                  ? kWords[Below(4)]
                                  : Feature{std::to_string(number), static_cast<uint64_t>(number)};
      column.rows[row].push_back(feature);
      strings.push_back(feature.text);
      numbers.push_back(number);
      indices.insert(indices.end(), {row, Below(2) * Below(kVast)});
    }
    column.tensor = {Tensor::Of(indices, {std::ssize(row_of_each), 2}),
                     of_strings ? Tensor::Of(strings) : Tensor::Of(numbers),
                     Tensor::Of(Ints{batch, kVast})};
    return column;
  }

  /// A sparse column has about `entries`, of which `longest` are in the middle row.
  void ExpectCrosses(int64_t batch, int64_t sparse_count, int64_t dense_count, int64_t entries,
                     int64_t longest) {
    std::vector<Column> columns;
    std::vector<CooValue> sparse;
    std::vector<Value> dense;
    for (int64_t k = 0; k < sparse_count; ++k) {
      Ints rows = Join(RandomIndices(random(), entries, batch), Ints(longest, batch / 2));
      std::ranges::sort(rows);
      sparse.push_back(Feed(columns.emplace_back(RandomColumn(batch, rows, Below(2) == 0)).tensor));
    }
    for (int64_t k = 0; k < dense_count; ++k) {
      const int64_t width = batch < 100 && Below(8) == 0 ? 0 : 1 + Below(2);
      Ints rows;
      for (int64_t row = 0; row < batch; ++row) rows.insert(rows.end(), width, row);
      const Column& column = columns.emplace_back(RandomColumn(batch, rows, Below(2) == 0));
      dense.push_back(Feed(column.tensor.values.Reshape({batch, width})));
    }

    const ops::CrossHash hash{Below(2) * (1 + Below(1000)), Below(kVast) - kVast / 2};
    Ints indices;
    std::vector<std::string> texts;
    Ints hashes;
    int64_t widest = 0;
    for (int64_t row = 0; row < batch; ++row) {
      Ints counts;
      for (const Column& column : columns) counts.push_back(std::ssize(column.rows[row]));
      const int64_t crosses = Product(counts);
      widest = std::max(widest, crosses);
      for (int64_t j = 0; j < crosses; ++j) {
        const Ints choice = PositionOf(j, counts);
        Feature cross{"", static_cast<uint64_t>(hash.hash_key)};
        for (size_t k = 0; k < columns.size(); ++k) {
          const Feature& feature = columns[k].rows[row][choice[k]];
          cross.text += (k == 0 ? "" : "_X_") + feature.text;
          cross.code = Concatenate(cross.code, feature.code);
        }
        indices.insert(indices.end(), {row, j});
        texts.push_back(cross.text);
        hashes.push_back(static_cast<int64_t>(
            cross.code % (hash.num_buckets > 0 ? hash.num_buckets : INT64_MAX)));
      }
    }
    const Tensor positions = Tensor::Of(indices, {std::ssize(texts), 2});
    const Tensor shape = Tensor::Of(Ints{batch, widest});
    EXPECT_TRUE(
        Gives({ops::SparseCross(sparse, dense), ops::SparseCrossHashed(sparse, dense, hash)},
              {positions, Tensor::Of(texts), shape, positions, Tensor::Of(hashes), shape}));
  }
};

TEST_F(CooFeatures, CountSumsWeightsInBinsOfRowAndValue) {
  constexpr DTypeSet kTypes = dtypes::kIndex | DType::kFloat32 | DType::kFloat64;
  ForEachSparse({kTypes, Use::kSums, Vast::kAny}, [&](const Sparse& x) {
    const int64_t scale = index() == DType::kInt64 && Below(2) == 0 ? kVast / 12 : 1;
    Ints values = RandomIndices(random(), x.size(), 12);
    for (int64_t& value : values) value *= scale;
    CooTensor tensor = AsCoo(x);
    tensor.values = MakeIndices(values, index());

    for (const int64_t variant : Variants(3)) {
      const bool is_weighted = variant != 1;
      const ops::Counting counting{
          .binary_output = variant == 2,
          .minlength = Below(2) == 0 ? -1 : Below(20) * scale,
          .maxlength = Below(2) == 0 ? -1 : (is_large() ? 9 : Below(15)) * scale};
      const int64_t largest = values.empty() ? 0 : std::ranges::max(values);
      const int64_t width =
          counting.maxlength >= 0 ? counting.maxlength : std::max(largest + 1, counting.minlength);
      const auto bin = [&](int64_t row, int64_t value) {
        return x.rank() == 1 ? Ints{value} : Ints{row, value};
      };
      Sparse counts{bin(x.shape[0], width)};
      for (int64_t n = 0; n < x.size(); ++n) {
        const auto& [at, weight] = x.entries[n];
        if (values[n] < width)
          counts.entries.push_back({bin(at[0], values[n]), is_weighted ? weight : 1});
      }
      counts = Merged(counts);
      for (Entry& entry : counts.entries) entry.value = counting.binary_output ? 1 : entry.value;

      const Tensor weights = AsVector(is_weighted ? x.values() : std::vector<Exact>());
      EXPECT_TRUE(Gives(ops::SparseCountSparseOutput(Feed(tensor), Feed(weights), counting),
                        AsCoo(counts)));
    }
  });
}

TEST_F(CooFeatures, CrossTakesEveryChoiceOfOneFeatureAColumn) {
  for (const int64_t batch : {0, 1, 2, 7}) {
    for (int64_t sparse = 0; sparse <= 3; ++sparse) {
      for (int64_t dense = sparse == 0 ? 1 : 0; dense <= 2; ++dense) {
        for (const int64_t per_row : {0, 1, 3})
          ExpectCrosses(batch, sparse, dense, batch * per_row, 0);
      }
    }
  }
  ExpectCrosses(40'000, 2, 1, 50'000, 200);
}

TEST_F(CooFeatures, CrossHashesToTheCheckValue) {
  const Value one = Feed(Tensor::Of<int64_t>({1}, {1, 1}));
  EXPECT_TRUE(Gives(ops::SparseCrossHashed({}, {one, one, one, one}, {.hash_key = 2}).values,
                    Tensor::Of<int64_t>({1350190460805457680})));
}

TEST_F(CooFeatures, CrossCostsNothingForRowsWithoutEntries) {
  const auto column = [&](const Ints& indices, const Ints& values) {
    return Feed(
        CooTensor{Tensor::Of(indices, {2, 2}), Tensor::Of(values), Tensor::Of(Ints{kVast, 1})});
  };
  EXPECT_TRUE(Gives(ops::SparseCross({column({5, 0, kVast - 1, 0}, {1, 2}),
                                      column({6, 0, kVast - 1, 0}, {3, 4})}),
                    {Tensor::Of(Ints{kVast - 1, 0}, {1, 2}), Tensor::Of<std::string>({"2_X_4"}),
                     Tensor::Of(Ints{kVast, 1})}));
}

TEST_F(CooFeatures, InfersAllThatIsKnown) {
  const auto dense = [](const CooValue& x) { return Inferred(ops::SparseToDense(x)); };
  const CooValue ids = CooInput({4, kUnknown, 3}, DType::kInt64);
  const Value weights = Input(DType::kFloat32);
  EXPECT_EQ(Inferred(ops::SparseCountSparseOutput(ids, weights)), "[?, 2] [?] [2]");
  EXPECT_EQ(dense(ops::SparseCountSparseOutput(ids, weights, {.minlength = 9})), "[4, ?]");
  EXPECT_EQ(dense(ops::SparseCountSparseOutput(ids, weights, {.maxlength = 9})), "[4, 9]");
  EXPECT_EQ(
      dense(ops::SparseCountSparseOutput(CooInput({4}, DType::kInt32), weights, {.maxlength = 9})),
      "[9]");

  const CooValue words = CooInput(Shape::Unknown(2), DType::kString);
  EXPECT_EQ(Inferred(ops::SparseCross({words})), "[?, 2] [?] [2]");
  EXPECT_EQ(dense(ops::SparseCrossHashed({words}, {Input(DType::kInt64, {8, 3})})), "[8, ?]");
}

}  // namespace
}  // namespace sporadic::test
