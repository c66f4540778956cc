#include <algorithm>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

constexpr DTypeSet kShardTypes = dtypes::kAll - DType::kString;

/// A tensor, the grid that cuts it, and its shards.
struct Sharded {
  ops::ShardGrid grid;
  Tensor whole;
  std::vector<Tensor> shards;
  std::vector<Tensor> shards_with_junk;  // Where the others have their zeros of padding.
};

class Shards : public OperatorTest {
 protected:
  Sharded RandomSharded(const Ints& counts, const Ints& shard_shape, const Ints& paddings) {
    Ints shape;
    for (size_t d = 0; d < counts.size(); ++d)
      shape.push_back(counts[d] * shard_shape[d] - (paddings.empty() ? 0 : paddings[d]));
    const Dense whole = RandomDense(shape);
    Sharded x{{counts, paddings}, AsTensor(whole), {}, {}};
    for (int64_t k = 0; k < Product(counts); ++k) {
      const Ints corner = PositionOf(k, counts);
      Dense shard = Dense::Filled(shard_shape);
      Dense with_junk = RandomDense(shard_shape);
      for (size_t i = 0; i < shard.values.size(); ++i) {
        Ints at = PositionOf(static_cast<int64_t>(i), shard_shape);
        for (size_t d = 0; d < at.size(); ++d) at[d] += corner[d] * shard_shape[d];
        if (IsInside(at, shape)) shard.values[i] = with_junk.values[i] = whole[at];
      }
      x.shards.push_back(AsTensor(shard));
      x.shards_with_junk.push_back(AsTensor(with_junk));
    }
    return x;
  }

  void ForEachSharded(const std::function<void(const Sharded&)>& body) {
    ForEachSize(kShardTypes, [&](int64_t size) {
      if (is_large()) {
        body(RandomSharded({3}, {size}, {size + 5}));
        body(RandomSharded({2, 3}, {size / 300, 151}, {3, 0}));
        body(RandomSharded({1, 2, 1}, {size / 7, 2, 3}, {}));
        return;
      }
      for (int64_t rank = 0; rank <= 5; ++rank) {
        Ints counts;
        Ints shard_shape;
        Ints paddings;
        for (int64_t d = 0; d < rank; ++d) {
          counts.push_back(1 + Below(rank < 4 ? 3 : 2));
          shard_shape.push_back(d == size % rank ? size : 1 + Below(3));
          paddings.push_back(Below(2) * Below(counts[d] * shard_shape[d] + 1));
        }
        body(RandomSharded(counts, shard_shape, Below(3) == 0 ? Ints() : paddings));
      }
    });
  }

  std::vector<Value> FeedAll(const std::vector<Tensor>& tensors) {
    std::vector<Value> values(tensors.size());
    std::ranges::transform(tensors, values.begin(), [&](const Tensor& x) { return Feed(x); });
    return values;
  }
};

TEST_F(Shards, SplitPadsWithZerosAndConcatUndoesIt) {
  ForEachSharded([&](const Sharded& x) {
    const std::vector<Value> shards = ops::XlaSplitND(Feed(x.whole), x.grid);
    EXPECT_TRUE(Gives({shards, ops::XlaConcatND(shards, x.grid)}, {x.shards, x.whole}));
  });
}

TEST_F(Shards, ConcatDropsWhateverThePaddingHolds) {
  ForEachSharded([&](const Sharded& x) {
    EXPECT_TRUE(Gives(ops::XlaConcatND(FeedAll(x.shards_with_junk), x.grid), x.whole));
  });
}

TEST_F(Shards, AReadSeesOnlyTheAssignmentsBeforeIt) {
  ForEachSharded([&](const Sharded& x) {
    const Value variable = graph().Variable("v", x.whole);
    const Tensor zeros = Tensor::Zeros(dtype(), x.shards[0].shape());
    const std::vector<Tensor> zero_shards(x.shards.size(), zeros);
    const std::vector<Value> initial = ops::ReadVariableXlaSplitND(variable, x.grid);
    ops::AssignVariableXlaConcatND(variable, FeedAll(zero_shards), x.grid);
    const std::vector<Value> cleared = ops::ReadVariableXlaSplitND(variable, x.grid);
    ops::AssignVariableXlaConcatND(variable, FeedAll(x.shards_with_junk), x.grid);
    EXPECT_TRUE(Gives({initial, cleared, ops::ReadVariableXlaSplitND(variable, x.grid)},
                      {x.shards, zero_shards, x.shards}));
  });
}

TEST_F(Shards, AnAssignmentLastsUnlessItIsRefused) {
  const Value variable = graph().Variable("v", Tensor::Zeros(DType::kFloat32, {2, 3}));
  graph().Output("before", ops::ReadVariableXlaSplitND(variable, {{1, 1}})[0]);
  ops::AssignVariableXlaConcatND(variable, {graph().Input("x", DType::kFloat32)}, {{1, 1}});
  const Session session(graph(), TestedOptions());
  const Tensor first = AsTensor(RandomDense({2, 3}));
  const Tensor second = AsTensor(RandomDense({2, 3}));

  session.Run({{"x", first}});
  EXPECT_THAT(Refusal([&] { session.Run({{"x", second.Reshape({3, 2})}}); }),
              HasSubstr("(AssignVariableXlaConcatND)"));
  EXPECT_THAT(session.Run({{"x", second}})["before"], IsTensor(first));
  EXPECT_THAT(session.state()["v"], IsTensor(second));
}

TEST_F(Shards, InferenceNeedsNoData) {
  const auto input = [&](const Shape& shape) { return Input(DType::kFloat32, shape); };
  const Value any = input(Shape::Unknown());
  const Value variable = graph().Variable("v", Tensor::Zeros(DType::kFloat32, {5, 4}));
  const ops::ShardGrid grid{.counts = {2, 1}, .paddings = {1, 3}};
  EXPECT_EQ(Inferred(ops::XlaSplitND(input({5, kUnknown}), grid)), "[3, ?] [3, ?]");
  EXPECT_EQ(Inferred(ops::XlaSplitND(any, grid)), "[?, ?] [?, ?]");
  EXPECT_EQ(Inferred(ops::XlaSplitND(any, {})), "[]");
  EXPECT_EQ(Inferred(ops::ReadVariableXlaSplitND(variable, grid)), "[3, 7] [3, 7]");
  EXPECT_EQ(Inferred(ops::XlaConcatND({input({3, kUnknown}), input({kUnknown, 7})}, grid)),
            "[5, 4]");
  EXPECT_EQ(Inferred(ops::XlaConcatND({any, input({kUnknown, 3})}, grid)), "[?, 0]");
  EXPECT_EQ(Inferred(ops::XlaConcatND({any, any}, grid)), "[?, ?]");

  for (const Shape& shape : {Shape{4, kUnknown}, Shape::Unknown(3), Shape{INT64_MAX, 1}})
    EXPECT_THAT(Refusal([&] { ops::XlaSplitND(input(shape), grid); }), HasSubstr("(XlaSplitND)"));
  EXPECT_THAT(Refusal([&] { ops::ReadVariableXlaSplitND(variable, {{2, 1}}); }),
              HasSubstr("(ReadVariableXlaSplitND)"));
  for (const Shape& shape : {Shape{4, kUnknown}, Shape{kUnknown, 2}}) {
    EXPECT_THAT(Refusal([&] { ops::XlaConcatND({input({3, kUnknown}), input(shape)}, grid); }),
                HasSubstr("(XlaConcatND)"));
  }
  const auto assign = [&](const Shape& shape) {
    return Refusal([&] { ops::AssignVariableXlaConcatND(variable, {any, input(shape)}, grid); });
  };
  EXPECT_EQ(assign({3, kUnknown}), "(accepted)");
  EXPECT_THAT(assign({kUnknown, 8}), HasSubstr("(AssignVariableXlaConcatND)"));
}

}  // namespace
}  // namespace sporadic::test
