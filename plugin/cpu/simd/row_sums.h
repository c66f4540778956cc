#pragma once

#include <sporadic/dtype.h>
#include <sporadic/internal/accumulator.h>

#include <cstdint>
#include <span>

namespace sporadic::cpu {

enum class Store : uint8_t {
  kElements,
  kPastCaches,    ///< As `kElements`, with streaming stores where whole cache lines are written.
  kAccumulators,  ///< Unrounded, for a sum that has further terms.
};

/// One task of a `RowGather`: some columns of some consecutive rows.
struct RowSums {
  const void* sources = nullptr;
  int64_t source_count = 0;
  const void* weights = nullptr;
  const void* table = nullptr;
  int64_t table_rows = 0;
  int64_t width = 0;  ///< Of the table.

  std::span<const int64_t> pointers = {};
  int64_t first_column = 0;
  int64_t end_column = 0;
  Divisor divisor = Divisor::kOne;
  void* output = nullptr;   ///< Column 0 of the task's first row.
  int64_t output_step = 0;  ///< From one of its rows to the next.
  Store store = Store::kElements;
};

/// False if a source is outside the table. Such a source is never followed.
using SumRowsFunction = bool (*)(const RowSums&);

/// The routine for the best instruction set of this machine. `element` is in `kSummedDTypes`.
SumRowsFunction ChooseSumRows(DType element, DType source);
/// That for a quantised table, int64 sources, float32 weights and all columns.
SumRowsFunction ChooseSumQuantizedRows(int64_t bits);

}  // namespace sporadic::cpu
