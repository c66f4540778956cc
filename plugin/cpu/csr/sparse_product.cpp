#include <sporadic/ops/csr.h>

#include <list>
#include <mutex>
#include <vector>

#include "algorithms/csr_batch.h"
#include "kernels.h"

// Gustavson's product, row by row: once to count each row's columns, and once to fill them.

namespace sporadic::cpu {
namespace {

/// The columns of one row, as a bitmap that knows which of its words are in use.
class ColumnSet {
 public:
  explicit ColumnSet(int64_t width) : words_(CeilDiv(width, 64)), used_(words_.size() + 1) {}

  template <class Index>
  void Insert(const Index* first, const Index* last) {
    uint64_t* const words = words_.data();
    uint32_t* next_used = used_.data() + used_count_;
    for (; first < last; ++first) {
      const uint64_t word = words[*first >> 6];
      *next_used = static_cast<uint32_t>(*first >> 6);
      next_used += word == 0 ? 1 : 0;
      words[*first >> 6] = word | uint64_t{1} << (*first & 63);
    }
    used_count_ = next_used - used_.data();
  }

  /// These two leave the set empty.
  int64_t TakeCount() {
    int64_t count = 0;
    for (const uint32_t index : TakeUsed()) count += std::popcount(std::exchange(words_[index], 0));
    return count;
  }
  template <class Visit>
  void TakeAscending(const Visit& visit) {
    const auto drain = [&](size_t index) {
      for (uint64_t word = std::exchange(words_[index], 0); word != 0; word &= word - 1) {
        visit(static_cast<int64_t>(index) * 64 + std::countr_zero(word));
      }
    };
    constexpr size_t kWordsScannedPerSorted = 16;
    const std::span<uint32_t> used = TakeUsed();
    if (used.size() * kWordsScannedPerSorted >= words_.size()) {
      for (size_t index = 0; index < words_.size(); ++index) drain(index);
    } else {
      std::ranges::sort(used);
      std::ranges::for_each(used, drain);
    }
  }

 private:
  std::span<uint32_t> TakeUsed() { return {used_.data(), std::exchange(used_count_, 0)}; }

  std::vector<uint64_t> words_;
  std::vector<uint32_t> used_;
  size_t used_count_ = 0;
};

/// As wide as the result, and all zero between rows, so tasks hand it on rather than make their
/// own.
struct Workspace {
  ColumnSet columns;
  std::vector<std::byte> sums;
};

class SparseProduct {
 public:
  SparseProduct(KernelContext& context, CsrBatch a, CsrBatch b)
      : context_(&context),
        a_(std::move(a)),
        b_(std::move(b)),
        batch_(a_.batch == 1 ? b_.batch : a_.batch) {
    if (b_.columns > std::max(b_.entries(), kChunkSize)) RenumberColumns();
    work_ = PointersOfLengths(
        context, batch_ * a_.rows,
        [this](int64_t row) {
          int64_t terms = 0;
          ForEachTerm(row, [&](int64_t, int64_t begin, int64_t end) { terms += end - begin + 1; });
          return terms;
        },
        CeilDiv(a_.entries(), std::max<int64_t>(RowCount(a_.pointers), 1)));
  }

  void Run() {
    const std::span<int64_t> pointers = context_->Scratch<int64_t>(std::ssize(work_));
    b_.indices().Visit([&](const auto* b_columns) { Count(b_columns, pointers); });
    ScanToPointers(*context_, pointers);
    SetBatchPointers(*context_, batch_, a_.rows, pointers);
    const IndexWriter columns = AllocateIndices(*context_, 3, {pointers.back()});
    Tensor& values = context_->AllocateOutput(4, {pointers.back()});
    Dispatch<DType::kFloat32 | DType::kFloat64 | dtypes::kComplex>(values.dtype(), [&]<class T>() {
      b_.indices().Visit([&](const auto* b_columns) {
        Fill(b_columns, pointers, columns, MutableData<T>(values));
      });
    });
  }

 private:
  /// Numbers the columns that b uses from 0, so that a workspace follows its entries, not its
  /// width.
  void RenumberColumns() {
    const std::span<const int64_t> old = AsInt64(*context_, b_.indices());
    const Groups same = FindRuns(*context_, Coordinates::OfVector(old, b_.columns), 1);
    old_columns_ =
        Tabulate<int64_t>(*context_, same.size(), [=](int64_t g) { return old[same.first(g)]; });
    const std::span<int64_t> numbers = context_->Scratch<int64_t>(b_.entries());
    ForEachEntry(*context_, same.pointers,
                 [=](int64_t g, int64_t i) { numbers[same.order[i]] = g; });
    b_.col_indices = TensorAt(numbers.data(), DType::kInt64, {b_.entries()});
    b_.columns = same.size();
  }

  /// Calls `visit(k, begin, end)` for each entry k of a that adds to `row`, with the entries of b
  /// that it scales.
  template <class Visit>
  void ForEachTerm(int64_t row, const Visit& visit) const {
    const int64_t matrix = batch_ == 1 ? 0 : row / a_.rows;
    const int64_t a_row = a_.batch == 1 ? row - matrix * a_.rows : row;
    const Pointers b_rows = b_.pointers.subspan(b_.batch == 1 ? 0 : matrix * b_.rows);
    const Indices inner = a_.indices();
    for (int64_t k = a_.pointers[a_row]; k < a_.pointers[a_row + 1]; ++k) {
      const int64_t b_row = inner[k];
      visit(k, b_rows[b_row], b_rows[b_row + 1]);
    }
  }

  template <class Visit>
  void ForEachRowWithWorkspace(const Visit& visit) {
    const RowTasks tasks(work_);
    context_->ParallelFor(tasks.count(), [&](int64_t task) {
      const int64_t end = tasks.first_row(task + 1);
      int64_t row = tasks.first_row(task);
      if (row == end) return;
      std::list<Workspace> lent = Borrow();
      for (; row < end; ++row) visit(row, lent.front());
      const std::scoped_lock lock(mutex_);
      idle_.splice(idle_.begin(), lent);
    });
  }

  std::list<Workspace> Borrow() {
    std::list<Workspace> lent;
    if (const std::scoped_lock lock(mutex_); !idle_.empty())
      lent.splice(lent.begin(), idle_, idle_.begin());
    if (lent.empty()) {
      lent.push_back(
          {ColumnSet(b_.columns), std::vector<std::byte>(b_.columns * SizeOf(b_.values.dtype()))});
    }
    return lent;
  }

  template <class Index>
  void Count(const Index* b_columns, std::span<int64_t> lengths) {
    ForEachRowWithWorkspace([&](int64_t row, Workspace& own) {
      ForEachTerm(row, [&](int64_t, int64_t begin, int64_t end) {
        own.columns.Insert(b_columns + begin, b_columns + end);
      });
      lengths[row] = own.columns.TakeCount();
    });
  }

  template <class Index, class T>
  void Fill(const Index* b_columns, Pointers pointers, IndexWriter columns, T* values) {
    const T* const a_values = Data<T>(a_.values);
    const T* const b_values = Data<T>(b_.values);
    ForEachRowWithWorkspace([&](int64_t row, Workspace& own) {
      T* const sums = reinterpret_cast<T*>(own.sums.data());
      ForEachTerm(row, [&](int64_t k, int64_t begin, int64_t end) {
        own.columns.Insert(b_columns + begin, b_columns + end);
        const T scale = a_values[k];
        for (int64_t j = begin; j < end; ++j) sums[b_columns[j]] += scale * b_values[j];
      });
      int64_t place = pointers[row];
      own.columns.TakeAscending([&](int64_t column) {
        columns.Set(place, old_columns_.empty() ? column : old_columns_[column]);
        values[place++] = std::exchange(sums[column], T());
      });
    });
  }

  KernelContext* context_;
  CsrBatch a_;
  CsrBatch b_;
  int64_t batch_;
  std::span<const int64_t> old_columns_;  // Empty unless renumbered.
  Pointers work_;                         // The result's rows, with an entry for each term.
  std::mutex mutex_;
  std::list<Workspace> idle_;
};

class SparseMatMul final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    a_ = {context, "a"};
    b_ = {context, "b"};
  }

  void Launch(KernelContext& context) const override {
    const CsrBatch x1 = CheckedBatch(context, 0);
    const CsrBatch x2 = CheckedBatch(context, 5);
    SparseProduct(context, InForm(context, x1, a_), InForm(context, x2, b_)).Run();
  }

 private:
  OperandForm a_;
  OperandForm b_;
};

const KernelRegistration kCsrSparseProductKernel(kPrimSparseMatrixSparseMatMul, kCpu,
                                                 MakeKernel<SparseMatMul>());

}  // namespace
}  // namespace sporadic::cpu
