#include "text.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <utility>

#include "file.h"

namespace sporadic {
namespace {

constexpr std::string_view kBase64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool IsBlank(char letter) { return letter == ' ' || letter == '\t'; }

/// Removes and returns the start of `text`, up to the first letter that `stops` it.
template <class Stops>
std::string_view TakeUntil(std::string_view& text, const Stops& stops) {
  const std::string_view taken(text.begin(), std::ranges::find_if(text, stops));
  text.remove_prefix(taken.size());
  return taken;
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
  thread_local Transcoder from_utf8("UTF-8", "UTF-32LE");
  return bytes.find('\0') == std::string_view::npos && from_utf8(bytes).has_value();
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

Transcoder::Transcoder(const char* from, const char* to) : converter_(iconv_open(to, from)) {
  if (reinterpret_cast<intptr_t>(converter_) == -1) FailWithErrno("convert text");
}

std::optional<std::string> Transcoder::operator()(std::string_view text) {
  std::string result(4 * text.size(), '\0');
  char* in = const_cast<char*>(text.data());
  char* out = result.data();
  size_t in_left = text.size();
  size_t out_left = result.size();
  iconv(converter_, &in, &in_left, &out, &out_left);
  if (in_left > 0) return std::nullopt;
  result.resize(result.size() - out_left);
  return result;
}

std::string EncodeBase64(std::string_view bytes) {
  std::string text;
  uint32_t pending = 0;
  int bits = 0;
  for (const unsigned char byte : bytes) {
    pending = pending << 8 | byte;
    for (bits += 8; bits >= 6; bits -= 6) text += kBase64[pending >> (bits - 6) & 63];
  }
  if (bits > 0) text += kBase64[pending << (6 - bits) & 63];
  return text.append(-text.size() % 4, '=');
}

std::string DecodeBase64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  if (digits.size() % 4 == 1 || digits.find_first_not_of(kBase64) != std::string_view::npos) {
    Fail("{} is not base64", Excerpt(text));
  }
  std::string bytes;
  uint32_t pending = 0;
  int bits = 0;
  for (const char digit : digits) {
    pending = pending << 6 | kBase64.find(digit);
    for (bits += 6; bits >= 8; bits -= 8) bytes += static_cast<char>(pending >> (bits - 8));
  }
  return bytes;
}

}  // namespace sporadic
