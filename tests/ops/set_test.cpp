#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "ops/fixture.h"

// The references work on ranks, which `Ranked` turns into values that have the same order.

namespace sporadic::test {
namespace {

using ops::SetOperation;

constexpr DTypeSet kSetTypes = dtypes::kSigned | DType::kUInt8 | DType::kUInt16 | DType::kString;

/// The word at `rank` in a dictionary of at least `count`: all words up to some length. They have
/// bytes on both sides of 0x80 and long common starts, and many are prefixes of others.
std::string Word(int64_t rank, int64_t count) {
  static const std::vector<std::string> letters{{'\0'}, "a long letter", "b", "\xe9"};
  int64_t words_with_prefix = 1;
  while (words_with_prefix < count) words_with_prefix = 4 * words_with_prefix + 1;
  std::string word;
  for (; rank > 0; rank = (rank - 1) % words_with_prefix) {
    words_with_prefix /= 4;
    word += letters[(rank - 1) / words_with_prefix];
  }
  return word;
}

/// The values of those `ranks` among `count` that are spread over the range of `dtype`.
Tensor Ranked(const Ints& ranks, int64_t count, DType dtype) {
  if (dtype == DType::kString) {
    std::vector<std::string> strings(ranks.size());
    std::ranges::transform(ranks, strings.begin(), [&](int64_t rank) { return Word(rank, count); });
    return Tensor::Of(strings);
  }
  if (dtypes::kFloat.contains(dtype)) {
    std::vector<Exact> values(ranks.begin(), ranks.end());
    for (Exact& value : values) value = (value - 3.0) / 4.0;
    return Make(values, dtype, {std::ssize(values)});
  }
  return Dispatch<dtypes::kInteger>(dtype, [&]<class T>() {
    const uint64_t step = std::numeric_limits<std::make_unsigned_t<T>>::max() / (count - 1);
    std::vector<T> values(ranks.size());
    std::ranges::transform(ranks, values.begin(), [&](int64_t rank) {
      return static_cast<T>(std::numeric_limits<T>::min() + rank * step);
    });
    return Tensor::Of(values);
  });
}

bool Keeps(SetOperation operation, bool in_a, bool in_b) {
  switch (operation) {
    case SetOperation::kAMinusB: return !in_b;
    case SetOperation::kBMinusA: return !in_a;
    case SetOperation::kIntersection: return in_a && in_b;
    default: return true;
  }
}

class Sets : public OperatorTest {
 protected:
  /// Groups of `width` ranks each, drawn from `count`.
  struct Operand {
    Ints groups;
    int64_t width;
    int64_t count;
    Ints ranks;
  };

  /// Many short sets, and a few long ones.
  std::vector<Operand> RandomOperands(int64_t size) {
    std::vector<Operand> operands{{{size / 6, 1}, 6, 11, {}}, {{2}, size / 2, size + 3, {}}};
    if (!is_large()) operands.push_back({{2, 1, 3, 2}, size, size + 2, {}});
    for (Operand& a : operands)
      a.ranks = RandomIndices(random(), Product(a.groups) * a.width, a.count);
    return operands;
  }

  Value FeedDense(const Operand& x) {
    return Feed(Ranked(x.ranks, x.count, dtype()).Reshape(Shape(Join(x.groups, {x.width}))));
  }

  /// `b` has the members of each group of `a`.
  CooTensor Combined(const Operand& a, const std::vector<Ints>& b, SetOperation operation) {
    Sparse positions{Join(a.groups, {0})};
    Ints ranks;
    for (int64_t group = 0; group < std::ssize(b); ++group) {
      std::map<int64_t, std::pair<bool, bool>> members;
      for (int64_t j = 0; j < a.width; ++j) members[a.ranks[group * a.width + j]].first = true;
      for (const int64_t rank : b[group]) members[rank].second = true;
      int64_t kept = 0;
      for (const auto& [rank, in] : members) {
        if (!Keeps(operation, in.first, in.second)) continue;
        positions.entries.push_back({Join(PositionOf(group, a.groups), {kept++}), 0});
        ranks.push_back(rank);
      }
      positions.shape.back() = std::max(positions.shape.back(), kept);
    }
    CooTensor result = AsCoo(positions);
    result.values = Ranked(ranks, a.count, dtype());
    return result;
  }
};

TEST_F(Sets, DenseToDenseCombinesEachGroup) {
  ForEachSize(kSetTypes, [&](int64_t size) {
    for (const Operand& a : RandomOperands(size)) {
      Operand b{a.groups, a.width / 2 + Below(3), a.count, {}};
      std::vector<Ints> sets(Product(a.groups));
      for (Ints& set : sets) {
        set = RandomIndices(random(), b.width, b.count);
        b.ranks.insert(b.ranks.end(), set.begin(), set.end());
      }
      for (const int64_t variant : Variants(4)) {
        const auto operation = static_cast<SetOperation>(variant);
        EXPECT_TRUE(Gives(ops::DenseToDenseSetOperation(FeedDense(a), FeedDense(b), operation),
                          Combined(a, sets, operation)));
      }
    }
  });
}

TEST_F(Sets, DenseToSparseCountsEveryEntryOfAGroup) {
  ForEachSize(kSetTypes, [&](int64_t size) {
    for (const Operand& a : RandomOperands(size)) {
      for (const int64_t variant : Variants(8)) {
        const bool validate = variant % 2 == 1;
        const auto operation = static_cast<SetOperation>(variant / 2);
        Sparse b = RandomSparse(Join(a.groups, {Below(2) == 0 ? kVast : size}), size);
        if (validate) b = Distinct(b);
        const Ints ranks = RandomIndices(random(), b.size(), a.count);
        std::vector<Ints> sets(Product(a.groups));
        for (int64_t n = 0; n < b.size(); ++n) {
          const Ints& at = b.entries[n].at;
          sets[OffsetOf({at.begin(), at.end() - 1}, a.groups)].push_back(ranks[n]);
        }
        CooTensor tensor = AsCoo(b);
        tensor.values = Ranked(ranks, a.count, dtype());
        EXPECT_TRUE(
            Gives(ops::DenseToSparseSetOperation(FeedDense(a), Feed(tensor), operation, validate),
                  Combined(a, sets, operation)));
      }
    }
  });
}

TEST_F(Sets, ListDiffKeepsOrderAndRepeats) {
  ForEachSize(dtypes::kReal | DType::kString, [&](int64_t size) {
    for (const int64_t removed : {int64_t{0}, int64_t{3}, size}) {
      const int64_t count = size + 2;
      const Ints x = RandomIndices(random(), size, count);
      const Ints y = RandomIndices(random(), removed, count);
      const std::set<int64_t> unwanted(y.begin(), y.end());
      Ints kept;
      Ints places;
      for (int64_t i = 0; i < size; ++i) {
        if (unwanted.contains(x[i])) continue;
        kept.push_back(x[i]);
        places.push_back(i);
      }
      const auto ranked = [&](const Ints& ranks) { return Ranked(ranks, count, dtype()); };
      const ops::Difference got = ops::ListDiff(Feed(ranked(x)), Feed(ranked(y)), index());
      EXPECT_TRUE(Gives({got.out, got.idx}, {ranked(kept), MakeIndices(places, index())}));
    }
  });
}

TEST_F(Sets, ListDiffComparesFloatsAsNumbers) {
  for (const DType dtype : Members(dtypes::kFloat)) {
    for (const double zero : {0.0, -0.0}) {
      for (const int64_t padding : {0, 1000}) {  // A short list may be searched in another way.
        std::vector<Exact> y{NAN, zero, HUGE_VAL};
        y.insert(y.end(), padding, 5);
        const ops::Difference got =
            ops::ListDiff(Feed(Make({0.0, NAN, -0.0, HUGE_VAL, -HUGE_VAL}, dtype, {5})),
                          Feed(Make(y, dtype, {std::ssize(y)})));
        EXPECT_TRUE(Gives({got.out, got.idx},
                          {Make({NAN, -HUGE_VAL}, dtype, {2}), Tensor::Of<int32_t>({1, 4})}));
      }
    }
  }
}

TEST_F(Sets, InferAllThatIsKnown) {
  const Value a = Input(DType::kInt32, {4, kUnknown, 9});
  const CooValue dense = ops::DenseToDenseSetOperation(a, Input(DType::kInt32, {kUnknown, 3, 2}),
                                                       SetOperation::kUnion);
  const CooValue sparse = ops::DenseToSparseSetOperation(
      a, CooInput({kUnknown, 3, 2}, DType::kInt32), SetOperation::kUnion);
  for (const CooValue& y : {dense, sparse}) {
    EXPECT_EQ(Inferred(y), "[?, 3] [?] [3]");
    EXPECT_EQ(Inferred(ops::SparseToDense(y)), "[4, 3, ?]");
  }
  const ops::Difference difference =
      ops::ListDiff(Input(DType::kString, {5}), Input(DType::kString));
  EXPECT_EQ(Inferred({difference.out, difference.idx}), "[?] [?]");
}

}  // namespace
}  // namespace sporadic::test
