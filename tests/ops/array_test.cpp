#include <algorithm>
#include <numeric>

#include "ops/fixture.h"

namespace sporadic::test {
namespace {

/// One dtype of each element size, as these operators only move elements.
constexpr DTypeSet kEachSize = DType::kInt8 | DType::kFloat16 | DType::kFloat32 | DType::kInt64 |
                               DType::kComplex128 | DType::kString;

/// The tensor of `shape` that reads dim d of `x` at `source(at, d)`.
Dense Moved(const Dense& x, const Ints& shape,
            const std::function<int64_t(const Ints& at, int64_t d)>& source) {
  Ints from(x.shape.size());
  return Tabulated(shape, [&](const Ints& at) {
    for (int64_t d = 0; d < std::ssize(from); ++d) from[d] = source(at, d);
    return x[from];
  });
}

Ints Replaced(Ints shape, int64_t axis, const Ints& dims) {
  shape.insert(shape.erase(shape.begin() + axis), dims.begin(), dims.end());
  return shape;
}

class Arrays : public OperatorTest {
 protected:
  void ForEachArray(int64_t lowest_rank, const std::function<void(const Dense&, int64_t)>& body) {
    ForEachDense({kEachSize, Use::kCopies, Vast::kNone, {.min = lowest_rank}}, [&](const Dense& x) {
      body(x, std::ssize(x.shape));
      EXPECT_TRUE(GivesAll());
    });
  }

  /// By chance, counted from the end.
  int64_t Spelled(int64_t position, int64_t count) { return position - Below(2) * count; }
};

TEST_F(Arrays, NewShapesKeepTheElements) {
  ForEachArray(0, [&](const Dense& x, int64_t rank) {
    const Value a = Feed(x);
    const int64_t axis = Below(rank + 1);
    const Value expanded = ops::ExpandDims(a, Spelled(axis, rank + 1));
    Ints squeezed = x.shape;
    std::erase(squeezed, 1);
    Expect(ops::TensorShape(a, index()), MakeIndices(x.shape, index()));
    Expect(ops::Reshape(a, FeedIndices({1, -1})), Dense{{1, Product(x.shape)}, x.values});
    Expect(expanded,
           Dense{Join(Join(Subrange(x.shape, 0, axis), {1}), Subrange(x.shape, axis)), x.values});
    Expect(ops::Squeeze(expanded, Ints{Spelled(axis, rank + 1)}), x);
    Expect(ops::Squeeze(expanded), Dense{squeezed, x.values});
  });
}

TEST_F(Arrays, TransposeTakesAnyPermutation) {
  ForEachArray(0, [&](const Dense& x, int64_t rank) {
    const Value a = Feed(x);
    Ints place(rank);  // Of each dim of x, in the result.
    std::iota(place.begin(), place.end(), 0);
    for (int round = 0; round < (rank < 3 ? 1 : 5); ++round) {
      std::ranges::next_permutation(place);
      if (rank > 3) std::ranges::shuffle(place, random());
      Ints perm(rank);
      Ints shape(rank);
      for (int64_t d = 0; d < rank; ++d) {
        perm[place[d]] = Spelled(d, rank);
        shape[place[d]] = x.shape[d];
      }
      Expect(ops::Transpose(a, perm),
             Moved(x, shape, [&](const Ints& at, int64_t d) { return at[place[d]]; }));
    }
  });
}

TEST_F(Arrays, BroadcastToAndTileRepeat) {
  ForEachArray(0, [&](const Dense& x, int64_t rank) {
    const Dense small = RandomBroadcast(x.shape);
    Expect(ops::BroadcastTo(Feed(small), FeedIndices(x.shape)), Broadcast(small, x.shape));
    Ints multiples(rank, 1);
    Ints shape = x.shape;
    for (int64_t d = 0; d < rank; ++d) {
      multiples[d] = is_large() ? 1 + d % 2 : Below(12) == 0 ? 0 : 1 + Below(3);
      shape[d] *= multiples[d];
    }
    Expect(ops::Tile(Feed(x), FeedIndices(multiples)),
           Moved(x, shape, [&](const Ints& at, int64_t d) { return at[d] % x.shape[d]; }));
  });
}

TEST_F(Arrays, SliceTakesABlock) {
  ForEachArray(0, [&](const Dense& x, int64_t) {
    Ints begin;
    Ints size;
    Ints shape;
    for (const int64_t dim : x.shape) {
      begin.push_back(Below(2) * Below(dim / 2 + 1));
      shape.push_back(dim - begin.back() - Below(2) * Below(dim / 4 + 1));
      size.push_back(begin.back() + shape.back() == dim && Below(2) == 0 ? -1 : shape.back());
    }
    Expect(ops::Slice(Feed(x), FeedIndices(begin), FeedIndices(size, 1)),
           Moved(x, shape, [&](const Ints& at, int64_t d) { return begin[d] + at[d]; }));
  });
}

/// A subscript in Python's manner, and the positions that it takes in each dim.
struct Subscripts {
  void Add(int64_t first, int64_t last, int64_t stride, int64_t ops::SliceMasks::* mask = nullptr) {
    begin.push_back(first);
    end.push_back(last);
    strides.push_back(stride);
    if (mask != nullptr) Mark(mask);
  }
  void Mark(int64_t ops::SliceMasks::* mask) { masks.*mask |= int64_t{1} << (begin.size() - 1); }
  void Take(int64_t first, int64_t last, int64_t stride) {
    Ints& positions = taken.emplace_back();
    for (int64_t i = first; stride > 0 ? i < last : i > last; i += stride) positions.push_back(i);
    shape.push_back(std::ssize(positions));
  }

  Ints begin, end, strides;
  ops::SliceMasks masks;
  std::vector<Ints> taken;
  Ints shape;
};

class StridedSlices : public Arrays {
 protected:
  void AddRange(Subscripts& subscripts, int64_t dim) {
    const int64_t stride = Ints{1, 1, 2, 3, -1, -2}[Below(6)];
    const int64_t low = Below(2) * Below(dim / 3 + 1);
    const int64_t high = dim - Below(2) * Below(dim / 3 + 1);
    const auto [first, last] = stride > 0 ? std::pair(low, high) : std::pair(high - 1, low - 1);
    const auto spelled = [&](int64_t i) {
      return i < 0 ? -dim - 1 - Below(3) : i == dim ? dim + Below(3) : Spelled(i, dim);
    };
    subscripts.Take(first, last, stride);
    const bool omits_first = (stride > 0 ? low == 0 : high == dim) && Below(2) == 0;
    const bool omits_last = (stride > 0 ? high == dim : low == 0) && Below(2) == 0;
    subscripts.Add(omits_first ? 1 : spelled(first), omits_last ? 1 : spelled(last), stride);
    if (omits_first) subscripts.Mark(&ops::SliceMasks::begin_mask);
    if (omits_last) subscripts.Mark(&ops::SliceMasks::end_mask);
  }

  Subscripts RandomSubscripts(const Ints& shape) {
    Subscripts subscripts;
    const int64_t rank = std::ssize(shape);
    const int64_t skip_from = Below(rank + 1);
    const int64_t skip_to = skip_from + Below(2) * Below(rank - skip_from + 1);
    for (int64_t d = 0; d < rank; ++d) {
      if ((d <= skip_from || d >= skip_to) && Below(4) == 0) {
        subscripts.Add(5, 0, 1, &ops::SliceMasks::new_axis_mask);
        subscripts.shape.push_back(1);
      }
      if (d == skip_from && (skip_to < rank || Below(2) == 0))
        subscripts.Add(5, 0, 1, &ops::SliceMasks::ellipsis_mask);
      if (d >= skip_from && d < skip_to) {
        subscripts.Take(0, shape[d], 1);
      } else if (shape[d] > 0 && shape[d] < 40 && Below(4) == 0) {
        const int64_t position = Below(shape[d]);
        subscripts.Add(Spelled(position, shape[d]), 0, 1, &ops::SliceMasks::shrink_axis_mask);
        subscripts.taken.push_back({position});
      } else {
        AddRange(subscripts, shape[d]);
      }
    }
    return subscripts;
  }
};

TEST_F(StridedSlices, FollowPython) {
  ForEachArray(0, [&](const Dense& x, int64_t) {
    const Value a = Feed(x);
    for (int round = 0; round < (is_large() ? 2 : 6); ++round) {
      const Subscripts s = RandomSubscripts(x.shape);
      Ints counts;
      for (const Ints& positions : s.taken) counts.push_back(std::ssize(positions));
      Dense expected =
          Moved(x, counts, [&](const Ints& at, int64_t d) { return s.taken[d][at[d]]; });
      expected.shape = s.shape;
      Expect(ops::StridedSlice(a, FeedIndices(s.begin), FeedIndices(s.end, 1),
                               FeedIndices(s.strides, 2), s.masks),
             expected);
    }
  });
}

TEST_F(Arrays, ConcatAndStackJoinWhatWasCut) {
  ForEachArray(1, [&](const Dense& x, int64_t rank) {
    for (const int64_t axis : Variants(rank)) {
      const int64_t length = x.shape[axis];
      const auto piece = [&](int64_t first, int64_t count) {
        return Moved(x, Replaced(x.shape, axis, {count}),
                     [&](const Ints& at, int64_t d) { return at[d] + (d == axis ? first : 0); });
      };
      std::vector<Value> pieces;
      for (int64_t first = 0, count = 0; pieces.empty() || first < length; first += count) {
        count = Below(length - first + 1);
        pieces.push_back(Feed(piece(first, count)));
      }
      Expect(ops::Concat(pieces, Spelled(axis, rank)), x);
      if (length == 0 || length > 40) continue;
      pieces.clear();
      for (int64_t i = 0; i < length; ++i)
        pieces.push_back(Feed(Dense{Replaced(x.shape, axis, {}), piece(i, 1).values}));
      Expect(ops::Stack(pieces, Spelled(axis, rank)), x);
    }
  });
}

TEST_F(Arrays, GatherTakesAnyAxisAndBatch) {
  ForEachArray(1, [&](const Dense& x, int64_t rank) {
    const Value a = Feed(x);
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t length = x.shape[axis];
      const int64_t batch_dims = Below(axis + 1);
      const Ints picks = length > 0 && Below(4) == 0 ? Ints{} : Ints{2, (length + 1) / 2};
      const Dense indices =
          RandomBetween(Join(Subrange(x.shape, 0, batch_dims), picks), 0, length - 1);
      const int64_t added = std::ssize(picks) - 1;
      Ints pick(indices.shape.size());
      const auto source = [&](const Ints& at, int64_t d) {
        if (d != axis) return at[d < axis ? d : d + added];
        std::copy_n(at.begin() + axis, picks.size(),
                    std::copy_n(at.begin(), batch_dims, pick.begin()));
        return Whole(indices[pick]);
      };
      Expect(ops::Gather(a, Feed(AsTensor(indices, index())), {Spelled(axis, rank), batch_dims}),
             Moved(x, Replaced(x.shape, axis, picks), source));
    }
  });
}

TEST_F(Arrays, GatherNdTakesAnyDepth) {
  ForEachArray(1, [&](const Dense& x, int64_t rank) {
    for (const int64_t depth : Variants(rank + 1)) {
      const int64_t count = Product(Subrange(x.shape, 0, depth));
      const Dense indices = Tabulated({count, depth}, [&](const Ints& at) {
        return static_cast<double>(Below(x.shape[at[1]]));
      });
      const auto source = [&](const Ints& at, int64_t d) {
        return d < depth ? Whole(indices.values[at[0] * depth + d]) : at[d - depth + 1];
      };
      Expect(ops::GatherNd(Feed(x), Feed(AsTensor(indices, index()))),
             Moved(x, Join({count}, Subrange(x.shape, depth)), source));
    }
  });
}

TEST_F(Arrays, NonZeroListsPositionsInOrder) {
  ForEachDense({dtypes::kReal | DType::kBool}, [&](const Dense& drawn) {
    const Dense x = RandomBetween(drawn.shape, 0, 1);
    Ints positions;
    int64_t count = 0;
    ForEachPosition(x.shape, [&](int64_t i, const Ints& at) {
      count += Whole(x.values[i]);
      if (Whole(x.values[i]) == 1) positions.insert(positions.end(), at.begin(), at.end());
    });
    EXPECT_TRUE(Gives(ops::NonZero(Feed(x)), Tensor::Of(positions, {count, std::ssize(x.shape)})));
  });
}

TEST_F(Arrays, RangeStopsShortOfItsLimit) {
  ForEachSize(dtypes::kIndex | DType::kFloat32 | DType::kFloat64, [&](int64_t size) {
    for (const double delta : {1, -3}) {
      const auto at = [&](int64_t i) { return 7 + delta * static_cast<double>(i); };
      const double limit = size > 0 && delta < 0 ? at(size) + 2 : at(size);
      Expect(ops::Range(Feed(AsScalar(7)), Feed(AsScalar(limit)), Feed(AsScalar(delta))),
             Tabulated({size}, [&](const Ints& i) { return at(i[0]); }));
    }
    EXPECT_TRUE(GivesAll());
  });
}

TEST_F(Arrays, RefusalsNameTheFirstBadIndex) {
  Ints indices(100'000);
  indices[80'001] = indices[99'998] = 3;
  for (const int64_t width : {0, 1, 9}) {
    const auto params = [&] { return Feed(Dense::Filled({3, 3, width})); };
    EXPECT_THAT(RefusalOf([&] { return ops::Gather(params(), FeedIndices(indices), {1}); }),
                HasSubstr("indices[80001] = 3 is outside [0, 3)"));
    EXPECT_THAT(
        RefusalOf([&] { return ops::GatherNd(params(), Feed(Tensor::Of(indices, {50'000, 2}))); }),
        HasSubstr("indices[40000, 1] = 3 is outside [0, 3)"));
  }
}

TEST_F(Arrays, InferAllThatIsKnown) {
  const Value x = Input(DType::kFloat32, {kUnknown, 1, 6});
  const Value fixed = Input(DType::kFloat32, {2, kUnknown, 6});
  const Value any = Input(DType::kFloat32);
  const Value three = Input(DType::kInt32, {3});
  const auto number = [&](int value) { return Constant(Tensor::Scalar(value)); };
  EXPECT_EQ(Inferred({ops::TensorShape(x), ops::TensorShape(any), ops::Reshape(any, three),
                      ops::Reshape(x, Constant({-1, 2})), ops::Reshape(any, ops::TensorShape(x))}),
            "[3] [?] [?, ?, ?] [?, 2] [?, 1, 6]");
  EXPECT_EQ(Inferred({ops::ExpandDims(x, -1), ops::Squeeze(x, Ints{0}), ops::Squeeze(x),
                      ops::Transpose(x, {2, 0, 1}), ops::Transpose(any, {1, 0})}),
            "[?, 1, 6, 1] [1, 6] [...] [6, ?, 1] [?, ?]");
  EXPECT_EQ(Inferred({ops::BroadcastTo(x, three), ops::Tile(x, Constant({0, 2, 3})),
                      ops::Slice(x, Constant({1, 0, 2}), Constant({4, 1, -1})),
                      ops::Slice(any, three, Constant({4, 1, -1}))}),
            "[?, ?, 6] [0, 2, 18] [4, 1, 4] [4, 1, ?]");
  EXPECT_EQ(Inferred(ops::StridedSlice(x, three, three, Constant({1, 1, -4}),
                                       {.begin_mask = 4, .end_mask = 4, .shrink_axis_mask = 2})),
            "[?, 2]");
  EXPECT_EQ(Inferred({ops::Concat({x, fixed}, -1), ops::Concat({any, x, fixed}, 1),
                      ops::Stack({any, x, fixed}, 1)}),
            "[2, 1, 12] [2, ?, 6] [2, 3, 1, 6]");
  const Value pairs = Input(DType::kInt64, {5, 2});
  EXPECT_EQ(
      Inferred({ops::Gather(x, pairs, {1}), ops::Gather(x, pairs, {2, 1}), ops::GatherNd(x, pairs),
                ops::NonZero(x), ops::NonZero(any), ops::Range(number(1), number(8), number(3))}),
      "[?, 5, 2, 6] [5, 1, 2] [5, 6] [?, 3] [?, ?] [3]");
}

}  // namespace
}  // namespace sporadic::test
