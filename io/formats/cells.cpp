#include "formats/cells.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <array>

namespace sporadic {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool HasAnyOf(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

bool IsBoolWord(std::string_view text) {
  return text.size() <= 5 && (Lowercase(text) == "true" || Lowercase(text) == "false");
}

/// What R, pandas, databases and spreadsheets write for a missing number.
bool MarksMissing(std::string_view text) {
  constexpr std::array<std::string_view, 9> kMarks{"na",   "n/a", "<na>", "#n/a", "null",
                                                   "none", "\\n", "-",    "?"};
  return std::ranges::count(kMarks, Lowercase(text)) > 0 ||
         (text.starts_with('#') && text.ends_with('!'));
}

bool IsName(const Cell& cell) {
  const std::string_view text = Trimmed(cell.text);
  if (text.empty() || IsNumber(text) || IsBoolWord(text) || MarksMissing(text)) return false;
  // A digit that no letter precedes is part of a number, as in $5, 5 kg or '5.
  const size_t digit = text.find_first_of(kDigits);
  return digit == std::string_view::npos ||
         HasAnyOf(Lowercase(text.substr(0, digit)), "abcdefghijklmnopqrstuvwxyz_");
}

std::string_view WhyNoNumber(std::string_view text, DType dtype) {
  if (text.empty() || MarksMissing(text)) {
    return dtypes::kFloat.contains(dtype) ? "; write nan for a missing value" : "";
  }
  if (text.find_first_not_of("0123456789+-.,eE \t|;") != std::string_view::npos) return "";
  if (HasAnyOf(text, " \t|;") || std::ranges::count(text, ',') > 1) {
    return "; a cell holds one number, so check the separator, and write none for thousands";
  }
  return HasAnyOf(text, ",") ? "; write a point for a decimal comma, and no thousands separators"
                             : "";
}

}  // namespace

std::string ReadCellText(Source& source) {
  std::string text = ReadText(source);
  if (const size_t at = text.find('\0'); at != std::string::npos) {
    Fail("byte {} is zero, as in UTF-16 or a binary file; save it as UTF-8 text", at);
  }
  return text;
}

bool AreNames(const Record& record) { return std::ranges::all_of(record, IsName); }

void DTypeFinder::Show(const Cell& cell) {
  const std::string_view text = Trimmed(cell.text);
  if (!IsNumber(text)) {
    has_bools_ |= IsBoolWord(text);
    has_words_ = has_words_ || IsName(cell);
  } else if (text.find_first_not_of(kDigits, 1) != std::string_view::npos || text[0] == '.') {
    has_reals_ = true;
  } else {
    has_integers_ = true;
    if (text.size() < 16) return;
    const Number number = ParseNumber(text, DType::kInt64);
    has_unsigned_ |= std::holds_alternative<uint64_t>(number);
    if (has_unsigned_ || std::abs(FromNumber<double>(number)) >= 0x1p53) long_integer_ = text;
  }
}

std::optional<DType> DTypeFinder::Found() const {
  if (has_reals_ && !long_integer_.empty()) {
    Fail("float64 may round {}, and no integer holds the other numbers; declare a dtype",
         long_integer_);
  }
  if (has_reals_) return DType::kFloat64;
  if (has_integers_) return has_unsigned_ ? DType::kUInt64 : DType::kInt64;
  if (has_words_) return DType::kString;
  return has_bools_ ? std::optional(DType::kBool) : std::nullopt;
}

Number ParseCellNumber(const Cell& cell, DType dtype) {
  const std::string_view text = Trimmed(cell.text);
  if (text.empty()) Fail("the cell is empty{}", WhyNoNumber(text, dtype));
  try {
    return ParseNumber(text, dtype);
  } catch (const Error& error) {
    Fail("{}{}", error.what(), WhyNoNumber(text, dtype));
  }
}

StoreCell CellStorer(DType dtype) {
  return Dispatch<kFixedSizeDTypes>(dtype, []<class T>() -> StoreCell {
    return [](void* elements, int64_t i, const Cell& cell) {
      static_cast<T*>(elements)[i] = ParseCell<T>(cell);
    };
  });
}

}  // namespace sporadic
