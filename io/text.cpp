#include "text.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <utility>

namespace sporadic {
namespace {

namespace base64 = boost::beast::detail::base64;

bool IsBlank(char letter) { return letter == ' ' || letter == '\t'; }

/// Removes and returns the start of `text`, up to the first letter that `stops` it.
template <class Stops>
std::string_view TakeUntil(std::string_view& text, const Stops& stops) {
  const std::string_view taken(text.begin(), std::ranges::find_if(text, stops));
  text.remove_prefix(taken.size());
  return taken;
}

/// Not iconv, which loads a module for UTF-32 that a slim container may lack.
template <class To, class From>
std::optional<std::basic_string<To>> Transcode(std::basic_string_view<From> text) {
  namespace conv = boost::locale::conv;
  try {
    return conv::utf_to_utf<To>(text.data(), text.data() + text.size(), conv::stop);
  } catch (const conv::conversion_error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string_view> Lines::Next() {
  if (rest_.empty()) return std::nullopt;
  ++number_;
  const auto line = TakeUntil(rest_, [](char letter) { return letter == '\n' || letter == '\r'; });
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (rest_.starts_with('\n')) rest_.remove_prefix(1);
  return line;
}

void Fields::SkipBlanks() {
  TakeUntil(rest_, [](char letter) { return !IsBlank(letter); });
}

std::string_view Fields::Next(std::string_view what) {
  if (empty()) Fail("{} is missing", what);
  const std::string_view field = TakeUntil(rest_, IsBlank);
  SkipBlanks();
  return field;
}

std::string_view Fields::NextBeforeSign(std::string_view what) {
  for (size_t at = 1; at < rest_.size() && !IsBlank(rest_[at]); ++at) {
    if (rest_[at] != '-' || !EndsNumber(rest_[at - 1])) continue;
    return std::exchange(rest_, rest_.substr(at)).substr(0, at);
  }
  return Next(what);
}

void Fields::ExpectEnd() const {
  if (!empty()) Fail("expected the end of the line, not {}", Excerpt(rest_));
}

bool IsText(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](signed char letter) { return letter > 0; })) return true;
  return bytes.find('\0') == std::string_view::npos && ToUtf32(bytes).has_value();
}

std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string Escaped(std::string_view text) {
  const std::string quoted = Quote(text);
  return quoted.substr(1, quoted.size() - 2);
}

std::optional<std::u32string> ToUtf32(std::string_view text) { return Transcode<char32_t>(text); }

std::optional<std::string> ToUtf8(std::u32string_view text) { return Transcode<char>(text); }

std::string EncodeBase64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::string DecodeBase64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  std::string bytes(digits.size(), '\0');
  const auto [written, read] = base64::decode(bytes.data(), digits.data(), digits.size());
  if (read < digits.size() || read % 4 == 1) Fail("{} is not base64", Excerpt(text));
  bytes.resize(written);
  return bytes;
}

}  // namespace sporadic
