#include <sporadic/internal/message.h>
#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// The part of a row that a merge has not taken yet. Its columns ascend.
template <class Index>
struct RowRest {
  RowRest(const CsrBatch& x, const Index* all_columns, int64_t row)
      : columns(all_columns), next(x.pointers[row]), end(x.pointers[row + 1]) {}

  bool empty() const { return next == end; }
  int64_t size() const { return end - next; }
  Index column() const { return columns[next]; }
  /// Needs a row that is not empty. Unlike `std::binary_search`, it has no branch to mispredict.
  bool Contains(Index wanted) const {
    const Index* candidate = columns + next;
    for (int64_t left = size(); left > 1; left -= left / 2) {
      candidate += candidate[left / 2] <= wanted ? left / 2 : 0;
    }
    return *candidate == wanted;
  }

  const Index* columns;
  int64_t next;
  int64_t end;
};

template <class Index>
int64_t SizeOfUnion(RowRest<Index> a, RowRest<Index> b) {
  if (a.size() < b.size()) std::swap(a, b);
  int64_t size = 0;
  // Searches overlap, while each step of a merge waits for the one before.
  if (a.size() > 3 * b.size()) {
    for (; !b.empty(); ++b.next) size += !a.Contains(b.column());
  }
  for (; !a.empty() && !b.empty(); ++size) {
    const Index left = a.column();
    const Index right = b.column();
    a.next += left <= right;
    b.next += right <= left;
  }
  return size + a.size() + b.size();
}

template <class T>
struct Scaled {
  const T* values;
  T factor;

  T operator[](int64_t k) const { return factor * values[k]; }
};

/// Writes the sum from `place` on. What is passed by value cannot alias it, and stays in registers.
template <class Index, class T>
void AddRows(RowRest<Index> a, Scaled<T> a_values, RowRest<Index> b, Scaled<T> b_values,
             IndexWriter columns, T* values, int64_t place) {
  const auto append = [&](Index column, T value) {
    columns.Set(place, column);
    values[place++] = value;
  };
  while (!a.empty() && !b.empty()) {
    const Index left = a.column();
    const Index right = b.column();
    if (left < right) {
      append(left, a_values[a.next++]);
    } else if (right < left) {
      append(right, b_values[b.next++]);
    } else {
      append(left, a_values[a.next++] + b_values[b.next++]);
    }
  }
  for (; !a.empty(); ++a.next) append(a.column(), a_values[a.next]);
  for (; !b.empty(); ++b.next) append(b.column(), b_values[b.next]);
}

/// False, with no output given, if an operand is not canonical.
template <class Index>
bool SetSum(KernelContext& context, const CsrBatch& a, const Index* a_columns, const CsrBatch& b,
            const Index* b_columns) {
  const Pointers work = Tabulate<int64_t>(context, std::ssize(a.pointers), [&](int64_t row) {
    return a.pointers[row] + b.pointers[row];
  });
  const std::span<int64_t> pointers = context.Scratch<int64_t>(std::ssize(work));
  std::atomic<bool> are_canonical = true;
  ForEachRowRange(context, work, [&](int64_t first, Pointers rows) {
    // The check brings the columns into the cache, and so costs no pass over memory.
    const int64_t count = RowCount(rows);
    if (!AreCanonicalRows(a, first, count) || !AreCanonicalRows(b, first, count))
      are_canonical = false;
    if (!are_canonical) return;
    for (int64_t row = first; row < first + count; ++row) {
      pointers[row] = SizeOfUnion<Index>({a, a_columns, row}, {b, b_columns, row});
    }
  });
  if (!are_canonical) return false;
  ScanToPointers(context, pointers);
  SetBatchPointers(context, a.batch, a.rows, pointers);

  constexpr DTypeSet kAddends =
      DType::kUInt32 | DType::kFloat32 | DType::kFloat64 | dtypes::kComplex;
  const IndexWriter y_columns = AllocateIndices(context, 3, {pointers.back()});
  Tensor& y = context.AllocateOutput(4, {pointers.back()});
  Dispatch<kAddends>(SummedAs(y.dtype()), [&]<class T>() {
    const Scaled<T> a_values{Data<T>(a.values), *Data<T>(context.input(10))};
    const Scaled<T> b_values{Data<T>(b.values), *Data<T>(context.input(11))};
    T* const out = MutableData<T>(y);
    ForEachRow(context, pointers, [&](int64_t row, int64_t place, int64_t /*end*/) {
      AddRows<Index>({a, a_columns, row}, a_values, {b, b_columns, row}, b_values, y_columns, out,
                     place);
    });
  });
  return true;
}

void AddBatches(KernelContext& context) {
  const auto set_sum = [&](const CsrBatch& a, const CsrBatch& b) {
    if (a.col_indices.dtype() == DType::kInt32 && b.col_indices.dtype() == DType::kInt32) {
      return SetSum(context, a, Data<int32_t>(a.col_indices), b, Data<int32_t>(b.col_indices));
    }
    return SetSum(context, a, AsInt64(context, a.indices()).data(), b,
                  AsInt64(context, b.indices()).data());
  };
  const CsrBatch unchecked = BatchWithUncheckedColumns(context, 0);
  if (set_sum(unchecked, BatchWithUncheckedColumns(context, 5))) return;
  const CsrBatch a = Canonical(context, CheckedBatch(context, 0));
  if (!set_sum(a, Canonical(context, CheckedBatch(context, 5)))) {
    Fail("the columns changed while they were being read");
  }
}

const KernelRegistration kCsrAddKernel(kPrimSparseMatrixAdd, kCpu, MakeKernel(AddBatches));

}  // namespace
}  // namespace sporadic::cpu
