#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "ops/helpers.h"

// A reference computes on `Dense` and `Sparse`, which serve every dtype. `OperatorTest` draws them,
// turns them into tensors of the dtype whose turn it is, and compares the results.

namespace sporadic::test {

using Ints = std::vector<int64_t>;

/// A dim that no dense tensor can have; the product of two is beyond int64.
inline constexpr int64_t kVast = (int64_t{1} << 62) - 3;
inline constexpr DTypeSet kFieldTypes = DType::kFloat32 | DType::kFloat64 | dtypes::kComplex;

Ints Join(Ints first, const Ints& second);
int64_t Product(const Ints& shape);
/// Row-major. As in broadcasting, `shape` is aligned at the last dim, and a dim of 1 stretches.
int64_t OffsetOf(const Ints& at, const Ints& shape);
Ints PositionOf(int64_t offset, const Ints& shape);
bool IsInside(const Ints& at, const Ints& shape);

struct Dense {
  static Dense Filled(const Ints& shape, Exact value = 0);
  Exact& operator[](const Ints& at) { return values[OffsetOf(at, shape)]; }
  Exact operator[](const Ints& at) const { return values[OffsetOf(at, shape)]; }

  Ints shape;
  std::vector<Exact> values;
};

struct Entry {
  Ints at;
  Exact value;
};

struct Sparse {
  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const { return std::ssize(entries); }
  std::vector<Exact> values() const;

  Ints shape;
  std::vector<Entry> entries = {};
};

/// Stably, by the first `dims` coordinates.
Sparse SortedBy(Sparse x, int64_t dims);
inline Sparse Sorted(const Sparse& x) { return SortedBy(x, x.rank()); }
/// As CSR stores it: columns stay in their order.
inline Sparse InRowOrder(const Sparse& x) { return SortedBy(x, x.rank() - 1); }
/// Canonical, with duplicates summed.
Sparse Merged(const Sparse& x);
/// Canonical, with the first of any duplicates.
Sparse Distinct(const Sparse& x);
/// Duplicates add up.
Dense Densified(const Sparse& x);

/// These take matrices, or batches of them. Each form is its own inverse.
Sparse InForm(Sparse x, ops::MatrixForm form);
Dense InForm(const Dense& x, ops::MatrixForm form);
Dense Times(const Sparse& a, const Dense& b);
/// Over the entries that agree in all but the last coordinate.
Sparse Softmax(Sparse x);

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
  /// A dense tensor that broadcasts to `shape`. A divisor has no zeros.
  Dense RandomBroadcast(const Ints& shape, bool is_divisor = false);
  /// Truncated if `dtype()` is an integer.
  Exact Quotient(Exact dividend, Exact divisor) const;

  Tensor AsScalar(Exact value) const { return Make({value}, dtype_, {}); }
  Tensor AsTensor(const Dense& x) const { return Make(x.values, dtype_, Shape(x.shape)); }
  Tensor AsVector(const std::vector<Exact>& x) const { return Make(x, dtype_, {std::ssize(x)}); }
  CooTensor AsCoo(const Sparse& x, DType index_dtype = DType::kInt64) const;
  /// In row order. Its index tensors have the dtypes from `index(first_index)` on.
  CsrTensor AsCsr(const Sparse& x, int first_index = 0) const;

  /// The next graph. Running it starts another.
  FuncGraph& graph() { return graph_; }
  /// By chance a constant, or an input that declares its dims, its rank or neither.
  Value Feed(const Tensor& x);
  CooValue Feed(const CooTensor& x);
  CsrValue Feed(const CsrTensor& x);

  /// Runs at 1, 2 and 7 threads, and expects the same bits, in shapes that inference admits.
  std::vector<Tensor> Evaluate(const Parts<Value>& results);
  ::testing::AssertionResult Gives(const Parts<Value>& results, const Parts<Tensor>& expected);
  /// Within the tolerance of the conformance cases, for results that must be rounded.
  ::testing::AssertionResult GivesAbout(const Parts<Value>& results, const Parts<Tensor>& expected);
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
};

/// What inference knows of the shapes, such as "[?, 2] [?] [2]".
std::string Inferred(const Parts<Value>& values);

}  // namespace sporadic::test
