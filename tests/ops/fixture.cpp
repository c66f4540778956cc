#include "ops/fixture.h"

#include <sporadic/conformance.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sporadic::test {
namespace {

/// Several chunks of work, and more than a sort handles on one thread.
constexpr int64_t kLarge = 100'003;

struct Round {
  Ints shape;
  int64_t entries;
  bool sorted = false;  // Small rounds run both ways.
};

const std::vector<Round> kSmallRounds{{{0}, 0},
                                      {{1}, 1},
                                      {{9}, 7},
                                      {{0, 2}, 0},
                                      {{3, 0}, 0},
                                      {{4, 5}, 0},
                                      {{1, 1}, 1},
                                      {{5, 7}, 23},
                                      {{19, 17}, 131},
                                      {{0, 2, 3}, 0},
                                      {{2, 0, 3}, 0},
                                      {{1, 4, 3}, 9},
                                      {{5, 4, 3}, 41},
                                      {{2, 3, 1, 4}, 17},
                                      {{2, 3, 2, 3, 4}, 67},
                                      {{6, kVast}, 23},
                                      {{3, 4, kVast}, 41},
                                      {{kVast}, 7},
                                      {{kVast, kVast}, 23},
                                      {{5, kVast, 2, kVast, kVast}, 67}};

const std::vector<Round> kLargeRounds{{{700, 600}, kLarge},
                                      {{40'000, 9}, kLarge, true},
                                      {{40, 50, 60}, kLarge},
                                      {{1000, kVast}, kLarge},
                                      {{kVast, 5, kVast}, kLarge}};

const std::vector<Ints> kSmallShapes{{},     {0},     {1},       {67},      {3, 0},
                                     {5, 1}, {3, 37}, {0, 2, 3}, {4, 3, 5}, {2, 3, 1, 2, 3}};
const std::vector<Ints> kLargeShapes{
    {(1 << 16) + 77}, {2, (1 << 15) + 1}, {23'001, 3}, {29, 35, 67}};

bool Covers(const Sweep& sweep, const Ints& shape) {
  const auto first_vast = std::ranges::find(shape, kVast) - shape.begin();
  const int64_t rank = std::ssize(shape);
  const bool is_last = first_vast == rank - 1 && rank > 1;
  const Vast needs = first_vast == rank ? Vast::kNone : is_last ? Vast::kLast : Vast::kAny;
  return needs <= sweep.vast && rank >= sweep.ranks.min && rank <= sweep.ranks.max;
}

bool HaveEqualNumbers(const Tensor& got, const Tensor& want) {
  const DTypeSet has_signed_zero = dtypes::kFloat | dtypes::kComplex;
  if (!has_signed_zero.contains(want.dtype())) return false;
  return Dispatch < dtypes::kFloat | dtypes::kComplex > (want.dtype(), [&]<class T>() {
                                       return std::ranges::equal(got.values<T>(), want.values<T>(),
                                                                 [](T a, T b) { return a == b; });
                                     });
}

}  // namespace

void OperatorTest::ForEachSparse(const Sweep& sweep,
                                 const std::function<void(const Sparse&)>& body) {
  const auto play = [&](const Round& round) {
    SCOPED_TRACE(ToString(dtype_) + ToString(Shape(round.shape)) + " with " +
                 std::to_string(round.entries) + (round.sorted ? " sorted entries" : " entries"));
    if (std::ranges::count(round.shape, kVast) > 0) narrow_indices_ = 0;
    const Sparse x = RandomSparse(round.shape, round.entries);
    if (!HasFailure()) body(round.sorted ? Sorted(x) : x);
  };
  use_ = sweep.use;
  for (const DType dtype : Members(sweep.dtypes)) {
    for (const Round& round : kSmallRounds) {
      for (const bool sorted : {false, true}) {
        if (!Covers(sweep, round.shape) || (sorted && round.entries < 2)) continue;
        StartRound(dtype);
        play({round.shape, round.entries, sorted});
      }
    }
  }
  for (const Round& round : kLargeRounds) {
    if (!Covers(sweep, round.shape)) continue;
    StartLargeRound(sweep.dtypes);
    play(round);
  }
  if (sweep.use != Use::kSums) return;
  for (const Round& round : std::span(kLargeRounds).first(2)) {
    StartLargeRound(DType::kFloat32);
    has_fractions_ = true;
    play(round);
  }
}

void OperatorTest::ForEachDense(const Sweep& sweep, const std::function<void(const Dense&)>& body) {
  const auto play = [&](const Ints& shape) {
    SCOPED_TRACE(ToString(dtype_) + ToString(Shape(shape)));
    if (Covers(sweep, shape) && !HasFailure()) body(RandomDense(shape));
  };
  use_ = sweep.use;
  for (const DType dtype : Members(sweep.dtypes)) {
    for (const Ints& shape : kSmallShapes) {
      StartRound(dtype);
      play(shape);
    }
  }
  for (const Ints& shape : kLargeShapes) {
    StartLargeRound(sweep.dtypes);
    play(shape);
  }
  if (sweep.use != Use::kSums) return;
  for (const Ints& shape : kLargeShapes) {
    StartLargeRound(DType::kFloat32);
    has_fractions_ = true;
    play(shape);
  }
}

void OperatorTest::ForEachSize(DTypeSet dtypes, const std::function<void(int64_t)>& body) {
  const auto play = [&](int64_t size) {
    SCOPED_TRACE(ToString(dtype_) + " at size " + std::to_string(size));
    if (!HasFailure()) body(size);
  };
  for (const DType dtype : Members(dtypes)) {
    for (const int64_t size : {0, 1, 2, 7, 37}) {
      StartRound(dtype);
      play(size);
    }
  }
  while (large_rounds_ < 2) {
    StartLargeRound(dtypes);
    play(kLarge);
  }
}

void OperatorTest::StartRound(DType dtype) {
  dtype_ = dtype;
  narrow_indices_ = random_();
  last_label_ = 0;
}

void OperatorTest::StartLargeRound(DTypeSet dtypes) {
  const DType usual = dtypes.contains(DType::kFloat32) ? DType::kFloat32 : DType::kInt32;
  StartRound(large_rounds_ % 2 == 0 ? usual : Members(dtypes).back());
  narrow_indices_ = large_rounds_++ % 2 == 0 ? ~uint64_t{0} : 0;
}

Ints OperatorTest::Variants(int64_t count) const {
  if (is_large() && count == 2) return {1 - large_rounds_ % 2};
  if (is_large()) return {large_rounds_ * 14 % count, (large_rounds_ * 14 + 1) % count};
  Ints all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

DType OperatorTest::index(int k) const {
  return (narrow_indices_ >> k & 1) != 0 ? DType::kInt32 : DType::kInt64;
}

int64_t OperatorTest::Below(int64_t limit) {
  const uint64_t high = limit >> 20 == 0 ? 0 : random_();
  return static_cast<int64_t>((high << 32 | random_()) % limit);
}

Exact OperatorTest::RandomValue() {
  if (has_fractions_) return 1 + std::ldexp(Below(1 << 23), -23);
  const auto between = [&](int64_t low, int64_t high) {
    return static_cast<double>(low + Below(high - low + 1));
  };
  const double imaginary = dtypes::kComplex.contains(dtype_) ? between(-3, 3) : 0;
  if (use_ == Use::kCopies) return {static_cast<double>(++last_label_), imaginary};
  // Enough for the narrow integers to wrap.
  if (dtypes::kUnsigned.contains(dtype_)) return between(0, 200);
  if (dtypes::kSigned.contains(dtype_)) return between(-100, 100);
  return {between(-3, 3), imaginary};
}

Dense OperatorTest::RandomDense(const Ints& shape) {
  Dense dense = Dense::Filled(shape);
  for (Exact& value : dense.values) value = RandomValue();
  return dense;
}

Dense OperatorTest::RandomBetween(const Ints& shape, int64_t low, int64_t high) {
  Dense dense = Dense::Filled(shape);
  for (Exact& value : dense.values) value = static_cast<double>(low + Below(high - low + 1));
  return dense;
}

Sparse OperatorTest::RandomSparse(const Ints& shape, int64_t entries) {
  Sparse x{shape};
  if (std::ranges::count(shape, 0) > 0) return x;
  while (x.size() < entries) {
    // Leading coordinates that an earlier entry has too make long rows, and duplicates.
    const bool in_long_row = Below(3) == 0;
    Ints at = x.size() == 0 ? shape : x.entries[in_long_row ? 0 : Below(x.size())].at;
    const int64_t shared = in_long_row ? x.rank() - 1 : Below(3) == 0 ? Below(x.rank() + 1) : 0;
    for (int64_t d = x.size() == 0 ? 0 : shared; d < x.rank(); ++d)
      at[d] = Below(50) == 0 ? Below(2) * (shape[d] - 1) : Below(shape[d]);
    x.entries.push_back({std::move(at), RandomValue()});
  }
  return x;
}

Sparse OperatorTest::RandomLike(const Sparse& x) {
  Sparse y = RandomSparse(x.shape, Below(x.size() / 2 + 3));
  for (const Entry& entry : x.entries) {
    if (Below(2) == 0) y.entries.push_back({entry.at, RandomValue()});
  }
  return y;
}

Dense OperatorTest::RandomBroadcast(const Ints& shape, bool is_divisor) {
  Ints dims(shape.begin() + Below(2) * Below(std::ssize(shape) + 1), shape.end());
  for (int64_t& dim : dims) dim = dim == kVast || Below(3) == 0 ? 1 : dim;
  Dense dense = RandomDense(dims);
  if (is_divisor) std::ranges::replace(dense.values, Exact(0), Exact(2));
  return dense;
}

Exact OperatorTest::Quotient(Exact dividend, Exact divisor) const {
  if (dtypes::kComplex.contains(dtype_)) return dividend / divisor;
  const double quotient = dividend.real() / divisor.real();
  return dtypes::kInteger.contains(dtype_) ? std::trunc(quotient) : quotient;
}

Tensor OperatorTest::AsTensor(const Dense& x, DType dtype) {
  return Make(x.values, dtype, Shape(x.shape));
}

CooTensor OperatorTest::AsCoo(const Sparse& x, DType index_dtype) const {
  Ints indices;
  for (const auto& [at, value] : x.entries) indices.insert(indices.end(), at.begin(), at.end());
  return {MakeIndices(indices, index_dtype).Reshape({x.size(), x.rank()}), AsVector(x.values()),
          MakeIndices(x.shape, index_dtype)};
}

CsrTensor OperatorTest::AsCsr(const Sparse& x, int first_index) const {
  const Sparse stored = InRowOrder(x);
  const int64_t batch = x.rank() == 3 ? x.shape[0] : 1;
  const int64_t stride = x.shape[x.rank() - 2] + 1;
  Ints batch_pointers(batch + 1);
  Ints indptr(batch * stride);
  Ints columns;
  for (const auto& [at, value] : stored.entries) {
    const int64_t matrix = x.rank() == 3 ? at[0] : 0;
    ++batch_pointers[matrix + 1];
    ++indptr[matrix * stride + at[x.rank() - 2] + 1];
    columns.push_back(at.back());
  }
  std::partial_sum(batch_pointers.begin(), batch_pointers.end(), batch_pointers.begin());
  for (auto first = indptr.begin(); first != indptr.end(); first += stride)
    std::partial_sum(first, first + stride, first);
  return {MakeIndices(indptr, index(first_index)), MakeIndices(columns, index(first_index + 1)),
          AsVector(stored.values()), MakeIndices(x.shape, index(first_index + 2)),
          MakeIndices(batch_pointers, index(first_index + 3))};
}

Value OperatorTest::Feed(const Tensor& x) {
  if (!x.defined()) return {};
  const std::array declared{x.shape(), Shape::Unknown(x.rank()), Shape::Unknown()};
  // A large node is never folded, so that it runs at each thread count.
  if (x.size() < 1000 && Below(3) == 0) return Constant(x);
  feeds_.Add(NextName(), x);
  return Input(x.dtype(), declared[Below(3)]);
}

CooValue OperatorTest::Feed(const CooTensor& x) {
  return {Feed(x.indices), Feed(x.values), Feed(x.dense_shape)};
}

CsrValue OperatorTest::Feed(const CsrTensor& x) {
  return {Feed(x.indptr), Feed(x.indices), Feed(x.values), Feed(x.dense_shape),
          Feed(x.batch_pointers)};
}

std::vector<Tensor> OperatorTest::Evaluate(const Parts<Value>& results) {
  for (size_t i = 0; i < results.size(); ++i) graph_.Output("y" + std::to_string(i), results[i]);
  const auto run = [&](int threads) {
    std::vector<Tensor> outputs;
    for (const auto& [name, tensor] : Session(graph_, TestedOptions(threads)).Run(feeds_))
      outputs.push_back(std::get<Tensor>(tensor));
    return outputs;
  };
  std::vector<Tensor> outputs = run(1);
  for (const int threads : FurtherThreadCounts())
    EXPECT_TRUE(std::ranges::equal(run(threads), outputs, Identical)) << threads << " threads";
  for (size_t i = 0; i < results.size(); ++i) {
    const Abstract& inferred = results[i].abstract();
    EXPECT_TRUE(inferred.dtype == outputs[i].dtype() && inferred.shape.Admits(outputs[i].shape()) &&
                (!inferred.value.defined() || Identical(inferred.value, outputs[i])))
        << "y" << i << " is " << ToString(outputs[i]) << " in\n"
        << ToString(graph_);
  }
  StartGraph();
  return outputs;
}

::testing::AssertionResult OperatorTest::Gives(const Parts<Value>& results,
                                               const Parts<Tensor>& expected) {
  return Compare(results, expected, has_fractions_);
}

::testing::AssertionResult OperatorTest::GivesAbout(const Parts<Value>& results,
                                                    const Parts<Tensor>& expected) {
  return Compare(results, expected, true);
}

void OperatorTest::Expect(Value result, Tensor expected) {
  results_.push_back(result);
  expected_.push_back(std::move(expected));
}

void OperatorTest::Expect(Value result, const Dense& expected) {
  Expect(result, AsTensor(expected));
}

::testing::AssertionResult OperatorTest::GivesAll(bool is_rounded) {
  return Compare(std::exchange(results_, {}), std::exchange(expected_, {}),
                 is_rounded || has_fractions_);
}

::testing::AssertionResult OperatorTest::Compare(const Parts<Value>& results,
                                                 const Parts<Tensor>& expected, bool is_rounded) {
  const std::string text = ToString(graph_);
  const std::vector<Tensor> got = Evaluate(results);
  if (got.size() != expected.size())
    return ::testing::AssertionFailure() << got.size() << " results; expected " << expected.size();
  for (size_t i = 0; i < got.size(); ++i) {
    if (Identical(got[i], expected[i])) continue;
    const auto mismatch = Mismatch(got[i], expected[i]);
    if (!mismatch &&
        (is_rounded || (use_ != Use::kCopies && HaveEqualNumbers(got[i], expected[i]))))
      continue;
    return ::testing::AssertionFailure()
           << "result " << i << ": " << mismatch.value_or("close, but not exact") << "\n"
           << ToString(got[i]) << "; expected " << ToString(expected[i]) << " from\n"
           << text;
  }
  return ::testing::AssertionSuccess();
}

std::string OperatorTest::RefusalOf(const std::function<Parts<Value>()>& build) {
  const auto run = [&] {
    for (const Value result : build())
      graph_.Output("y" + std::to_string(graph_.outputs().size()), result);
    Session(graph_, TestedOptions(7)).Run(feeds_);
  };
  std::string message = Refusal(run);
  StartGraph();
  return message;
}

void OperatorTest::StartGraph() {
  graph_ = FuncGraph();
  feeds_ = {};
}

std::string OperatorTest::NextName() const { return "x" + std::to_string(graph_.nodes().size()); }

Value OperatorTest::Input(DType dtype, const Shape& shape) {
  return graph_.Input(NextName(), dtype, shape);
}

CooValue OperatorTest::CooInput(const Shape& shape, DType dtype) {
  return graph_.CooInput(NextName(), dtype, shape);
}

CsrValue OperatorTest::CsrInput(const Shape& shape) {
  return graph_.CsrInput(NextName(), DType::kFloat32, shape);
}

std::string Inferred(const Parts<Value>& values) {
  std::string text;
  for (const Value value : values)
    text += (text.empty() ? "" : " ") + ToString(value.abstract().shape);
  return text;
}

}  // namespace sporadic::test
