#include <sporadic/internal/message.h>

#include <list>
#include <mutex>
#include <numeric>

#include "algorithms/counted.h"
#include "algorithms/csr_batch.h"
#include "kernels.h"

// Gustavson's product, row by row: once to count each row's columns, and once to fill them.

namespace sporadic::cpu {
namespace {

/// The columns of a matrix's rows, 64 to a word. A long row has far fewer words than entries.
struct WordRows {
  Pointers pointers;
  std::span<uint32_t> places;  ///< Of each word in its row's bitmap.
  std::span<uint64_t> bits;
};

template <class Index>
WordRows AsWords(KernelContext& context, Pointers rows, const Index* columns) {
  const auto starts_word = [=](int64_t k) { return columns[k] >> 6 != columns[k - 1] >> 6; };
  const auto count_words = [=](int64_t row) {
    int64_t count = rows[row] < rows[row + 1] ? 1 : 0;
    for (int64_t k = rows[row] + 1; k < rows[row + 1]; ++k) count += starts_word(k) ? 1 : 0;
    return count;
  };
  const Pointers pointers =
      PointersOfLengths(context, RowCount(rows), count_words, rows.back() / std::ssize(rows));
  const WordRows words{pointers, context.Scratch<uint32_t>(pointers.back()),
                       context.Scratch<uint64_t>(pointers.back())};
  ForEachRow(context, rows, [=](int64_t row, int64_t begin, int64_t end) {
    uint64_t bits = 0;
    for (int64_t k = begin, word = pointers[row]; k < end; ++k) {
      const bool is_next = k > begin && starts_word(k);
      word += is_next ? 1 : 0;
      bits = (is_next ? 0 : bits) | uint64_t{1} << (columns[k] & 63);
      words.places[word] = static_cast<uint32_t>(columns[k] >> 6);
      words.bits[word] = bits;
    }
  });
  return words;
}

/// The columns of one row, as a bitmap that knows which of its words are in use.
class ColumnSet {
 public:
  ColumnSet(int64_t width, const Memory& memory)
      : words_(CeilDiv(width, 64), memory),
        used_(words_.size() + 1, memory),
        ascending_(width + 1, memory) {}

  void Insert(const WordRows& from, int64_t row) {
    uint64_t* const words = words_.data();
    const uint32_t* const places = from.places.data();
    const uint64_t* const bits = from.bits.data();
    uint32_t* next_used = used_.data() + used_count_;
    for (int64_t i = from.pointers[row], end = from.pointers[row + 1]; i < end; ++i) {
      const uint32_t place = places[i];
      const uint64_t word = words[place];
      *next_used = place;
      next_used += word == 0 ? 1 : 0;
      words[place] = word | bits[i];
    }
    used_count_ = next_used - used_.data();
  }

  /// These two leave the set empty.
  int64_t TakeCount() {
    int64_t count = 0;
    for (const uint32_t index : TakeUsed()) count += std::popcount(std::exchange(words_[index], 0));
    return count;
  }
  std::span<int64_t> TakeAscending() {
    int64_t* next = ascending_.data();
    // Several at a time, whether the word has so many or not, or its end would be mispredicted.
    const auto drain = [&](size_t index) {
      uint64_t word = std::exchange(words_[index], 0);
      do {
        for (int i = 0; i < kDrainedAtOnce; ++i, word &= word - 1) {
          *next = static_cast<int64_t>(index) * 64 + std::countr_zero(word | uint64_t{1} << 63);
          next += word != 0 ? 1 : 0;
        }
      } while (word != 0);
    };
    constexpr size_t kWordsScannedPerSorted = 16;
    const std::span<uint32_t> used = TakeUsed();
    if (used.size() * kWordsScannedPerSorted >= words_.size()) {
      for (size_t index = 0; index < words_.size(); ++index) drain(index);
    } else {
      std::ranges::sort(used);
      std::ranges::for_each(used, drain);
    }
    return {ascending_.data(), next};
  }

 private:
  static constexpr int kDrainedAtOnce = 4;

  std::span<uint32_t> TakeUsed() { return {used_.data(), std::exchange(used_count_, 0)}; }

  CountedVector<uint64_t> words_;
  CountedVector<uint32_t> used_;
  size_t used_count_ = 0;
  CountedVector<int64_t> ascending_;
};

/// As wide as the result, and all zero between rows, so tasks hand it on rather than make their
/// own.
struct RowAccumulator {
  ColumnSet columns;
  CountedVector<std::byte> sums;
};

class SparseProduct {
 public:
  SparseProduct(KernelContext& context, CsrBatch a, CsrBatch b)
      : context_(&context),
        a_(std::move(a)),
        b_(std::move(b)),
        batch_(a_.batch == 1 ? b_.batch : a_.batch) {
    if (b_.columns > std::max(b_.entries(), kChunkSize)) RenumberColumns();
    b_words_ = b_.indices().Visit(
        [&](const auto* columns) { return AsWords(context, b_.pointers, columns); });
    work_ = PointersOfLengths(
        context, batch_ * a_.rows,
        [this](int64_t row) {
          int64_t terms = 0;
          ForEachTerm(row, [&](int64_t, int64_t b_row) {
            terms += b_.pointers[b_row + 1] - b_.pointers[b_row] + 1;
          });
          return terms;
        },
        CeilDiv(a_.entries(), std::max<int64_t>(RowCount(a_.pointers), 1)));
  }

  void Run() {
    const std::span<int64_t> pointers = context_->Scratch<int64_t>(std::ssize(work_));
    Count(pointers);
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
    const Groups same = FindRuns(*context_, Coordinates::OfVector(old), {b_.columns});
    old_columns_ =
        Tabulate<int64_t>(*context_, same.size(), [=](int64_t g) { return old[same.first(g)]; });
    const std::span<int64_t> numbers = context_->Scratch<int64_t>(b_.entries());
    ForEachEntry(*context_, same.pointers,
                 [=](int64_t g, int64_t i) { numbers[same.order[i]] = g; });
    b_.col_indices = TensorAt(numbers.data(), DType::kInt64, {b_.entries()});
    b_.columns = same.size();
  }

  /// Calls `visit(k, b_row)` for each entry k of a that adds to `row`, with the row that it scales.
  template <class Visit>
  void ForEachTerm(int64_t row, const Visit& visit) const {
    const int64_t matrix = batch_ == 1 ? 0 : row / a_.rows;
    const int64_t a_row = a_.batch == 1 ? row - matrix * a_.rows : row;
    const int64_t b_top = b_.batch == 1 ? 0 : matrix * b_.rows;
    const Indices inner = a_.indices();
    Heartbeat beat(*context_);
    for (int64_t k = a_.pointers[a_row]; k < a_.pointers[a_row + 1]; ++k) {
      const int64_t b_row = b_top + inner[k];
      visit(k, b_row);
      beat(b_.pointers[b_row + 1] - b_.pointers[b_row]);
    }
  }

  template <class Visit>
  void ForEachRowWithAccumulator(int64_t first_task, int64_t end_task, const Visit& visit) {
    const RowTasks tasks(work_);
    context_->ParallelFor(end_task - first_task, [&](int64_t i) {
      const int64_t end = tasks.first_row(first_task + i + 1);
      int64_t row = tasks.first_row(first_task + i);
      if (row == end) return;
      std::list<RowAccumulator> lent = Borrow();
      for (; row < end; ++row) visit(row, lent.front());
      const std::scoped_lock lock(mutex_);
      idle_.splice(idle_.begin(), lent);
    });
  }

  std::list<RowAccumulator> Borrow() {
    std::list<RowAccumulator> lent;
    if (const std::scoped_lock lock(mutex_); !idle_.empty())
      lent.splice(lent.begin(), idle_, idle_.begin());
    if (lent.empty()) {
      const Memory& memory = context_->working_memory();
      lent.push_back({ColumnSet(b_.columns, memory),
                      CountedVector<std::byte>(b_.columns * SizeOf(b_.values.dtype()), memory)});
    }
    return lent;
  }

  /// In waves of 2^30 terms, so that a result that cannot fit is refused before all is counted.
  void Count(std::span<int64_t> lengths) {
    constexpr int64_t kWave = (int64_t{1} << 30) / kChunkSize;
    const RowTasks tasks(work_);
    int64_t entries = 0;
    for (int64_t first = 0; first < tasks.count(); first += kWave) {
      const int64_t end = std::min(first + kWave, tasks.count());
      ForEachRowWithAccumulator(first, end, [&](int64_t row, RowAccumulator& own) {
        ForEachTerm(row, [&](int64_t, int64_t b_row) { own.columns.Insert(b_words_, b_row); });
        lengths[row] = own.columns.TakeCount();
      });
      if (end == tasks.count()) break;
      const int64_t rows = tasks.first_row(end);
      entries = std::reduce(&lengths[tasks.first_row(first)], &lengths[rows], entries);
      const int64_t entry_size = SizeOf(context_->output_dtype(3)) + SizeOf(b_.values.dtype());
      Within(fmt::format("the first {} of the result's {} rows", rows, RowCount(work_)),
             [&] { context_->ExpectRoom(entries * entry_size); });
    }
  }

  template <class Index, class T>
  void Fill(const Index* b_columns, Pointers pointers, IndexWriter columns, T* values) {
    const T* const a_values = Data<T>(a_.values);
    const T* const b_values = Data<T>(b_.values);
    ForEachRowWithAccumulator(0, RowTasks(work_).count(), [&](int64_t row, RowAccumulator& own) {
      T* const sums = reinterpret_cast<T*>(own.sums.data());
      ForEachTerm(row, [&](int64_t k, int64_t b_row) {
        own.columns.Insert(b_words_, b_row);
        const T scale = a_values[k];
#pragma GCC unroll 4
        for (int64_t j = b_.pointers[b_row], end = b_.pointers[b_row + 1]; j < end; ++j) {
          sums[b_columns[j]] += scale * b_values[j];
        }
      });
      const IndexWriter writer = columns;
      const int64_t* const old = old_columns_.empty() ? nullptr : old_columns_.data();
      for (int64_t place = pointers[row]; const int64_t column : own.columns.TakeAscending()) {
        writer.Set(place, old == nullptr ? column : old[column]);
        values[place++] = std::exchange(sums[column], T());
      }
    });
  }

  KernelContext* context_;
  CsrBatch a_;
  CsrBatch b_;
  int64_t batch_;
  std::span<const int64_t> old_columns_;  // Empty unless renumbered.
  WordRows b_words_;
  Pointers work_;  // The result's rows, with an entry for each term.
  std::mutex mutex_;
  std::list<RowAccumulator> idle_;
};

}  // namespace

void MultiplyBatches(KernelContext& context, const CsrBatch& x1, const CsrBatch& x2) {
  SparseProduct(context, x1, x2).Run();
}

}  // namespace sporadic::cpu
