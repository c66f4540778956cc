#pragma once

#include <sporadic/internal/element.h>
#include <sporadic/ops/embedding.h>
#include <sporadic/quantize.h>

#include <cstdint>
#include <optional>

namespace sporadic {

/// One row of a quantised table. The reference of `QuantizedRows` describes it.
struct RowFormat {
  /// An element is `lowest + step * code`.
  struct Grid {
    float step = 1;
    float lowest = 0;
  };

  /// The bytes of codes, or the float16 numbers.
  constexpr int64_t cells() const { return bits == 4 ? width - width / 2 : width; }
  constexpr int64_t row_bytes() const { return bits == 16 ? 2 * width : cells() + 8; }

  /// Byte by byte, since a row has no alignment. A CPU's compiler makes that one load.
  constexpr Grid GridOf(const uint8_t* row) const {
    if (bits == 16) return {};
    const auto number_at = [&](int64_t at) {
      return __builtin_bit_cast(float, uint32_t{row[at]} | uint32_t{row[at + 1]} << 8 |
                                           uint32_t{row[at + 2]} << 16 |
                                           uint32_t{row[at + 3]} << 24);
    };
    return {number_at(cells()), number_at(cells() + 4)};
  }
  constexpr float Element(const uint8_t* row, Grid grid, int64_t column) const {
    if (bits == 16)
      return Float16::FromBits(static_cast<uint16_t>(row[2 * column] | row[2 * column + 1] << 8));
    const int code = bits == 8          ? row[column]
                     : column < cells() ? row[column] & 15
                                        : row[column - width / 2] >> 4;
    return static_cast<float>(grid.lowest + double{grid.step} * code);  // Exact, with FMA or not.
  }

  int64_t bits;
  int64_t width;
};

inline RowFormat FormatOf(const Attrs& attrs) {
  return {std::get<int64_t>(attrs.find("bits")->second),
          std::get<int64_t>(attrs.find("width")->second)};
}

/// The input that has the ids, if the node pools rows of its first input.
SPORADIC_API std::optional<size_t> IdsInputOfBags(const CNode& node);

/// The `QuantizedRows` of which a pooled lookup takes both outputs, so that the two together are
/// that lookup in the quantised table; or null.
SPORADIC_API const CNode* QuantizedTableOf(const CNode& lookup);

/// `Quantize`, for a graph whose idioms have been raised.
Quantized QuantizeTables(const FuncGraph& graph, int bits);

}  // namespace sporadic
