#pragma once

#include "algorithms/row_gather.h"

// Cuts rows of any lengths into tiles of about equal work. An entry counts as one unit of that, and
// a row as a few. Only a long row is cut, so the others are reduced in one piece.

namespace sporadic::gpu {

struct alignas(16) TileStart {
  int64_t row;
  int64_t entry;
};

struct RowTiles {
  __host__ __device__ int64_t count() const { return starts.size() - 1; }
  /// The tile in which a row that is cut starts.
  __device__ int64_t FirstOf(int64_t row, int64_t first_entry) const {
    return (row * tiling.row_cost + first_entry) / tiling.size;
  }

  Span<const TileStart> starts;  ///< And the end of the last.
  Tiling tiling;
  bool splits_rows;  ///< False if it is known that none is cut.
};

/// Checks the pointers too, if `gather` says so. They have rows.
RowTiles CutIntoTiles(KernelContext& context, const RowGather& gather, int64_t entries,
                      Tiling tiling);

}  // namespace sporadic::gpu
