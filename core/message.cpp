#include <sporadic/internal/message.h>

#include <array>

namespace sporadic {
namespace {

constexpr size_t kLongestExcerpt = 60;

}  // namespace

std::string ToString(ErrorKind kind) {
  static constexpr std::array kNames{"bad_input", "limit", "cancelled", "internal"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string Quote(std::string_view text) { return fmt::format("{:?}", text); }

std::string Excerpt(std::string_view text) {
  return Quote(text.substr(0, kLongestExcerpt)) + (text.size() > kLongestExcerpt ? "..." : "");
}

std::string Alternatives(const std::vector<std::string>& words) {
  if (words.size() < 2) return words.empty() ? "" : words[0];
  return fmt::format("{} or {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back());
}

}  // namespace sporadic
