#pragma once

#include <sporadic/internal/accumulator.h>
#include <sporadic/internal/quantized.h>
#include <sporadic/kernel.h>

#include <optional>
#include <span>

namespace sporadic::gpu {

/// What gives a part of each row of a result.
struct ResultColumn {
  enum class Kind : uint8_t {
    kCopy,      ///< `table` itself.
    kRows,      ///< Its row for each id.
    kBags,      ///< An `EmbeddingBag`, where `bags` are the splits.
    kSafeBags,  ///< A `SafeEmbeddingLookup`, where `bags` are the indices.
  };

  Kind kind;
  Tensor table;
  Tensor ids = {};
  std::optional<int64_t> id_column = {};  ///< Of `kRows`, if `ids` is a matrix.
  Tensor bags = {};
  Tensor weights = {};
  Divisor divisor = Divisor::kOne;
  // Of `kSafeBags`.
  Shape dense_shape = {};
  std::optional<int64_t> default_id = {};
  bool validates = true;
  std::optional<RowFormat> format = {};  ///< If `table` is quantised.
};

/// Fills each row of `result` with the columns, side by side. For float32 and bags of the usual
/// kind, which are short and in order, that is one kernel.
void PoolColumns(KernelContext& context, std::span<const ResultColumn> columns, Tensor& result);

}  // namespace sporadic::gpu
