#include <algorithm>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

class Lookups : public OperatorTest {
 protected:
  /// How many numbers from 0 on stay distinct as elements of `dtype`, up to `wanted`.
  static int64_t DistinctUpTo(int64_t wanted, DType dtype) {
    return dtype == DType::kBool ? 2 : SizeOf(dtype) < 4 ? std::min<int64_t>(wanted, 256) : wanted;
  }

  /// Keys that differ only in their high bits, which a weak hash would lose.
  static Tensor AsKeys(Dense x, DType dtype) {
    if (dtype == DType::kInt64) {
      for (Exact& value : x.values) value *= -0x1p40;
    }
    return AsTensor(x, dtype);
  }
};

TEST_F(Lookups, UniqueKeepsFirstAppearances) {
  ForEachSize(dtypes::kReal | DType::kBool | DType::kString, [&](int64_t size) {
    for (const int64_t wanted : {int64_t{3}, size + 1}) {
      const int64_t count = DistinctUpTo(wanted, dtype());
      const Dense x = RandomBetween({size}, 0, count - 1);
      Ints places(count, -1);
      Dense y{{0}, {}};
      Ints idx;
      for (const Exact value : x.values) {
        if (places[Whole(value)] < 0) {
          places[Whole(value)] = y.shape[0]++;
          y.values.push_back(value);
        }
        idx.push_back(places[Whole(value)]);
      }
      const ops::Distinct got = ops::Unique(Feed(AsKeys(x, dtype())), index());
      EXPECT_TRUE(Gives({got.y, got.idx}, {AsKeys(y, dtype()), MakeIndices(idx, index())}));
    }
  });
}

TEST_F(Lookups, BincountAddsTheWeightsOfEachRow) {
  ForEachDense({dtypes::kReal, Use::kSums, Vast::kNone, {.min = 1, .max = 2}},
               [&](const Dense& weights) {
                 const int64_t length = weights.shape.back();
                 const int64_t size = Below(4) == 0 ? Below(3) : length;
                 Dense array = RandomBetween(weights.shape, 0, size + 1);
                 for (Exact& bin : array.values) bin = Below(3) == 0 ? 0 : bin;
                 Ints shape = weights.shape;
                 shape.back() = size;
                 Dense sums = Dense::Filled(shape);
                 Dense counts = sums;
                 Dense marks = sums;
                 for (int64_t i = 0; i < std::ssize(array.values); ++i) {
                   if (Whole(array.values[i]) >= size) continue;
                   const int64_t bin = i / length * size + Whole(array.values[i]);
                   sums.values[bin] += weights.values[i];
                   counts.values[bin] += 1;
                   marks.values[bin] = 1;
                 }
                 const Value a = Feed(AsTensor(array, index()));
                 const Value bins = FeedIndices({size}, 1);
                 const Value none = Feed(AsVector({}));
                 Expect(ops::Bincount(a, bins, Feed(weights)), sums);
                 Expect(ops::Bincount(a, bins, none), counts);
                 Expect(ops::Bincount(a, bins, none, /*binary_output=*/true), marks);
                 EXPECT_TRUE(GivesAll());
               });
}

TEST_F(Lookups, BucketizeCountsTheBoundariesReached) {
  ForEachDense({dtypes::kReal}, [&](const Dense& drawn) {
    const Dense x = RandomBetween(drawn.shape, dtypes::kUnsigned.contains(dtype()) ? 0 : -50, 99);
    std::vector<double> boundaries(is_large() ? 1 + Below(70) : Below(2) * Below(70) + Below(3));
    for (double& boundary : boundaries) boundary = static_cast<double>(Below(260) - 80) / 2;
    std::ranges::sort(boundaries);
    const Dense buckets = Tabulated(x.shape, [&](const Ints& at) {
      return static_cast<double>(std::ranges::upper_bound(boundaries, x[at].real()) -
                                 boundaries.begin());
    });
    EXPECT_TRUE(Gives(ops::Bucketize(Feed(x), boundaries), AsTensor(buckets, DType::kInt32)));
  });
}

TEST_F(Lookups, TheFirstOfEqualKeysWinsWhetherConstantOrFed) {
  ForEachSize(dtypes::kAll, [&](int64_t size) {
    const DType key_dtype = Below(3) == 0 || dtype() == DType::kString ? DType::kString : index();
    const Dense keys = RandomBetween({size}, 0, size);
    const Dense values = RandomDense({size});
    const Exact otherwise = RandomValue();
    std::vector table(size + 2, otherwise);
    for (int64_t i = size - 1; i >= 0; --i) table[Whole(keys.values[i])] = values.values[i];
    const Dense x = RandomBetween({2, size / 2 + 1}, 0, size + 1);
    const Value a = Feed(AsKeys(x, key_dtype));
    const Tensor key_tensor = AsKeys(keys, key_dtype);
    for (const Value given : {Constant(key_tensor), Feed(key_tensor)}) {
      Expect(ops::Lookup(a, given, Feed(values), Feed(AsScalar(otherwise))),
             Tabulated(x.shape, [&](const Ints& at) { return table[Whole(x[at])]; }));
    }
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Lookups, FedKeysAreNotRememberedFromRunToRun) {
  graph().Output("y", ops::Lookup(Constant({7, 8}), graph().Input("keys", DType::kInt64),
                                  Constant({10, 20}), Constant(Tensor::Scalar<int64_t>(-1))));
  const Session session(graph(), TestedOptions());
  Ints keys{7, 8};
  const auto run = [&] { return session.Run({{"keys", Tensor::Borrow(keys.data(), {2})}})["y"]; };
  EXPECT_THAT(run(), IsTensor(Tensor::Of(Ints{10, 20})));
  keys[0] = 9;
  EXPECT_THAT(run(), IsTensor(Tensor::Of(Ints{-1, 20})));
}

TEST_F(Lookups, BincountNamesTheFirstNegativeNumber) {
  Ints array(100'000);
  array[70'000] = array.back() = -2;
  EXPECT_THAT(RefusalOf([&] {
                return ops::Bincount(FeedIndices(array), FeedIndices({0}), Feed(AsVector({})));
              }),
              HasSubstr("element 70000 of array is -2"));
}

TEST_F(Lookups, InferAllThatIsKnown) {
  const Value x = Input(DType::kInt64, {4, kUnknown});
  const Value any = Input(DType::kInt64);
  const ops::Distinct distinct = ops::Unique(Input(DType::kString, {5}));
  EXPECT_EQ(Inferred({distinct.y, distinct.idx, ops::Unique(any).idx}), "[?] [5] [?]");
  EXPECT_EQ(Inferred({ops::Bincount(x, Constant(Ints{9}), any), ops::Bincount(x, any, any),
                      ops::Bucketize(x, {1, 2}), ops::Lookup(x, any, any, any)}),
            "[4, 9] [4, ?] [4, ?] [4, ?]");
}

}  // namespace
}  // namespace sporadic::test
