#include <sporadic/internal/refusals.h>

namespace sporadic {

std::string FillIn(std::string_view message, std::span<const int64_t> numbers) {
  std::string text;
  for (size_t at = 0, used = 0; at < message.size(); ++at) {
    const bool is_brace = message[at] == '{';
    if (is_brace) ++at;
    if (!is_brace || message[at] == '{') {
      text += message[at];
      continue;
    }
    const bool is_unsigned = message[at] == 'u';
    if (is_unsigned) ++at;
    if (used == numbers.size()) {
      text += "...";
      continue;
    }
    const int64_t number = numbers[used++];
    text += is_unsigned ? std::to_string(static_cast<uint64_t>(number)) : std::to_string(number);
  }
  return text;
}

std::string Verbatim(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '{' ? 2 : 1, letter);
  return escaped;
}

std::string Placeholders(int64_t count) {
  std::string text;
  for (int64_t i = 0; i < count; ++i) text += i == 0 ? "{}" : ", {}";
  return text;
}

void RefuseTooManyEntries() {
  throw Error("the result has more entries than int64 can count", ErrorKind::kLimit);
}

}  // namespace sporadic
