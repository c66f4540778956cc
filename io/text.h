#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sporadic {

/// The lines of a text, which may end in LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// Without its ending. Empty after the last line.
  std::optional<std::string_view> Next();
  /// Such as "line 3", for the line that `Next` gave last.
  std::string Place() const { return "line " + std::to_string(std::max<int64_t>(number_, 1)); }

 private:
  std::string_view rest_;
  int64_t number_ = 0;
};

inline bool EndsNumber(char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); }

/// The fields of a line, between spaces and tabs.
class Fields {
 public:
  explicit Fields(std::string_view line) : rest_(line) { SkipBlanks(); }

  bool empty() const { return rest_.empty(); }
  bool starts_with(char letter) const { return rest_.starts_with(letter); }
  /// Refuses the end of the line, saying that `what` is missing.
  std::string_view Next(std::string_view what);
  /// As `Next`, but a minus sign may start the field after it, as in Fortran's full columns.
  std::string_view NextBeforeSign(std::string_view what);
  void ExpectEnd() const;

 private:
  void SkipBlanks();
  std::string_view rest_;
};

/// Whether it is UTF-8 without zero bytes. UTF-16 may be valid UTF-8, but has those.
bool IsText(std::string_view bytes);
/// Without the spaces and tabs around it.
std::string_view Trimmed(std::string_view text);
std::string Lowercase(std::string_view text);
/// As `Quote`, without the quotation marks.
std::string Escaped(std::string_view text);

/// Both are empty if `text` is not valid Unicode.
std::optional<std::u32string> ToUtf32(std::string_view text);
std::optional<std::string> ToUtf8(std::u32string_view text);

std::string EncodeBase64(std::string_view bytes);
std::string DecodeBase64(std::string_view text);

}  // namespace sporadic
