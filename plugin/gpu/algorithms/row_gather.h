#pragma once

#include <sporadic/internal/prepared.h>

#include "algorithms/indices.h"
#include "unified/arithmetic.h"

namespace sporadic::gpu {

/// How row_tiles.h cuts the work.
struct Tiling {
  bool operator==(const Tiling&) const = default;

  int64_t size;           ///< In units of work.
  int64_t row_cost;       ///< At most `size`.
  int64_t longest_whole;  ///< A tile may have so many entries more than its size.
};

/// How the work on constant pointers was cut, in the first launch.
struct KeptTiles {
  Tensor starts;
  Tiling tiling;
  int64_t entries;
  bool splits_rows;
};

/// Row r of the output is the sum of `weights[k] * table[sources[k]]` for k from `pointers[r]` up
/// to `pointers[r + 1]`, divided by `divisor`. A row is a slice along dim 0.
struct RowGather {
  Indices pointers = {};               ///< Unused for an empty output, unless they are checked.
  Indices sources = {};                ///< Checked as they are used.
  bool takes_all = false;              ///< Without `sources`: entry k is row k of the table.
  std::string_view source_bound = {};  ///< What a message calls the number of the table's rows.
  const void* weights = nullptr;       ///< Of the table's `Accumulator` type; null for ones.
  int64_t heads = 1;  ///< An entry has so many weights, each for an equal part of its row.
  Divisor divisor = Divisor::kOne;
  bool checks_pointers = false;                     ///< Otherwise the caller has.
  const Prepared<KeptTiles>* kept_tiles = nullptr;  ///< If the pointers are constant.
};

inline RowGather RowsInGroups(const Groups& groups) {
  return {.pointers = groups.pointers,
          .sources = groups.order.positions,
          .takes_all = groups.order.is_identity()};
}

/// Fills `output`, which has the dtype and row size of `table`. The order of each sum follows from
/// the pointers and shapes alone.
void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output);

/// The same with a maximum or a minimum for the sum, and 0 for an empty row. The table has working
/// floats, both tensors have elements, and the sources have been checked.
void GatherExtremes(KernelContext& context, Function function, const RowGather& gather,
                    const Tensor& table, Tensor& output);

}  // namespace sporadic::gpu
