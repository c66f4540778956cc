#pragma once

#include <optional>
#include <string>

#include "file.h"
#include "formats/records.h"
#include "number.h"

// What the cells of a table or an edge list mean.

namespace sporadic {

/// As `ReadText`, and refuses zero bytes.
std::string ReadCellText(Source& source);

/// Whether every cell is a column's name, and none could be a number, even a misspelt or missing
/// one.
bool AreNames(const Record& record);

/// Finds a dtype that keeps the cells that it is shown.
class DTypeFinder {
 public:
  void Show(const Cell& cell);
  /// bool, int64, uint64 or float64; string for words without a number; or else nothing.
  std::optional<DType> Found() const;

 private:
  bool has_words_ = false;
  bool has_bools_ = false;
  bool has_integers_ = false;
  bool has_unsigned_ = false;
  bool has_reals_ = false;
  std::string_view long_integer_;  // One that float64 would round.
};

/// As `ParseNumber`, with the likely cause in a refusal.
Number ParseCellNumber(const Cell& cell, DType dtype);

template <class T>
T ParseCell(const Cell& cell) {
  return FromNumber<T>(ParseCellNumber(cell, DTypeOf<T>()));
}

/// Parses a cell into element `i` of a buffer.
using StoreCell = void (*)(void* elements, int64_t i, const Cell&);
StoreCell CellStorer(DType dtype);

}  // namespace sporadic
