#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "ops/helpers.h"
#include "ops/reference.h"

// `OperatorTest` draws a reference's operands, turns them into tensors of the dtype whose turn it
// is, and compares the results.

namespace sporadic::test {

/// A dim that no dense tensor can have; the product of two is beyond int64.
inline constexpr int64_t kVast = (int64_t{1} << 62) - 3;
inline constexpr DTypeSet kFieldTypes = DType::kFloat32 | DType::kFloat64 | dtypes::kComplex;

/// The tensors of one or more results, dense or sparse, as a flat list.
template <class Part>
struct Parts : std::vector<Part> {
  Parts() = default;
  Parts(const Part& x) : std::vector<Part>{x} {}               // NOLINT(*-explicit-*)
  Parts(const std::vector<Part>& x) : std::vector<Part>(x) {}  // NOLINT(*-explicit-*)
  Parts(const Coo<Part>& x)                                    // NOLINT(*-explicit-*)
      : std::vector<Part>{x.indices, x.values, x.dense_shape} {}
  Parts(const Csr<Part>& x)  // NOLINT(*-explicit-*)
      : std::vector<Part>{x.indptr, x.indices, x.values, x.dense_shape, x.batch_pointers} {}
  Parts(std::initializer_list<Parts> several) {
    for (const Parts& more : several) Add(more);
  }
  void Add(const Parts& more) { this->insert(this->end(), more.begin(), more.end()); }
};

/// What an operator does with values, which decides how they are drawn and compared.
enum class Use : uint8_t {
  kCopies,    ///< They are all different, and must keep their bits.
  kComputes,  ///< They are small whole numbers, so results are exact but for the sign of a zero.
  kSums,      ///< The same; then also fractions, whose sums show their order in their bits.
};

/// Which dims of a sparse operand may be `kVast`.
enum class Vast : uint8_t { kNone, kLast, kAny };

struct Sweep {
  DTypeSet dtypes;
  Use use = Use::kCopies;
  Vast vast = Vast::kNone;
  RankRange ranks = {};
};

class OperatorTest : public ::testing::Test {
 protected:
  /// Calls `body` with small tensors of every dtype, sorted and not, and then with a few that are
  /// large enough to be shared among threads.
  void ForEachSparse(const Sweep& sweep, const std::function<void(const Sparse&)>& body);
  /// The same for dense tensors. The large ones have long rows, long columns, or neither.
  void ForEachDense(const Sweep& sweep, const std::function<void(const Dense&)>& body);
  /// The same, for a test that draws its own operands of about `size` elements, to be copied.
  void ForEachSize(DTypeSet dtypes, const std::function<void(int64_t size)>& body);
  /// All numbers below `count`; in a large round one or two, which change from round to round.
  Ints Variants(int64_t count) const;

  DType dtype() const { return dtype_; }
  bool is_large() const { return large_rounds_ > 0; }
  /// This round's dtype for its `k`-th index tensor.
  DType index(int k = 0) const;

  std::mt19937& random() { return random_; }
  int64_t Below(int64_t limit);
  Exact RandomValue();
  Dense RandomDense(const Ints& shape);
  /// Unsorted, with duplicates, and a third of the entries in one row. A shape without elements
  /// gets no entries.
  Sparse RandomSparse(const Ints& shape, int64_t entries);
  /// Shares its shape and about half of its positions with `x`.
  Sparse RandomLike(const Sparse& x);
  /// Whole numbers from `low` to `high`.
  Dense RandomBetween(const Ints& shape, int64_t low, int64_t high);
  /// A dense tensor that broadcasts to `shape`. A divisor has no zeros.
  Dense RandomBroadcast(const Ints& shape, bool is_divisor = false);
  /// Truncated if `dtype()` is an integer.
  Exact Quotient(Exact dividend, Exact divisor) const;

  Tensor AsScalar(Exact value) const { return Make({value}, dtype_, {}); }
  Tensor AsTensor(const Dense& x) const { return AsTensor(x, dtype_); }
  static Tensor AsTensor(const Dense& x, DType dtype);
  Tensor AsVector(const std::vector<Exact>& x) const { return Make(x, dtype_, {std::ssize(x)}); }
  CooTensor AsCoo(const Sparse& x, DType index_dtype = DType::kInt64) const;
  /// In row order. Its index tensors have the dtypes from `index(first_index)` on.
  CsrTensor AsCsr(const Sparse& x, int first_index = 0) const;

  /// The next graph. Running it starts another.
  FuncGraph& graph() { return graph_; }
  /// By chance a constant, or an input that declares its dims, its rank or neither. An undefined
  /// tensor gives an undefined value, which leaves an optional input out.
  Value Feed(const Tensor& x);
  CooValue Feed(const CooTensor& x);
  CsrValue Feed(const CsrTensor& x);
  Value Feed(const Dense& x) { return Feed(AsTensor(x)); }
  /// As a vector of the dtype `index(k)`.
  Value FeedIndices(const Ints& x, int k = 0) { return Feed(MakeIndices(x, index(k))); }

  /// Runs at 1, 2 and 7 threads, and expects the same bits, in shapes that inference admits.
  std::vector<Tensor> Evaluate(const Parts<Value>& results);
  ::testing::AssertionResult Gives(const Parts<Value>& results, const Parts<Tensor>& expected);
  /// Within the tolerance of the conformance cases, for results that must be rounded.
  ::testing::AssertionResult GivesAbout(const Parts<Value>& results, const Parts<Tensor>& expected);
  /// Adds a result to those that `GivesAll` checks, in one run of the graph.
  void Expect(Value result, Tensor expected);
  void Expect(Value result, const Dense& expected);
  ::testing::AssertionResult GivesAll(bool is_rounded = false);
  /// Of building the graph or of running it.
  std::string RefusalOf(const std::function<Parts<Value>()>& build);

  /// For tests of inference.
  Value Input(DType dtype, const Shape& shape = Shape::Unknown());
  CooValue CooInput(const Shape& shape, DType dtype = DType::kFloat32);
  CsrValue CsrInput(const Shape& shape);
  Value Constant(const Ints& vector) { return graph_.Constant("", Tensor::Of(vector)); }
  Value Constant(const Tensor& x) { return graph_.Constant("", x); }

 private:
  std::string NextName() const;
  void StartRound(DType dtype);
  void StartLargeRound(DTypeSet dtypes);
  void StartGraph();
  ::testing::AssertionResult Compare(const Parts<Value>& results, const Parts<Tensor>& expected,
                                     bool is_rounded);

  std::mt19937 random_{1};
  DType dtype_ = DType::kFloat32;
  Use use_ = Use::kCopies;
  bool has_fractions_ = false;
  uint64_t narrow_indices_ = 0;  // A bit for each index tensor.
  int64_t large_rounds_ = 0;
  int64_t last_label_ = 0;
  FuncGraph graph_;
  TensorMap feeds_;
  Parts<Value> results_;
  Parts<Tensor> expected_;
};

/// What inference knows of the shapes, such as "[?, 2] [?] [2]".
std::string Inferred(const Parts<Value>& values);

}  // namespace sporadic::test
