#include <sporadic/internal/message.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace sporadic {
namespace {

constexpr size_t kLongestExcerpt = 60;
constexpr size_t kMostAlternatives = 8;

/// Levenshtein's distance between the starts of two names, ignoring letter case.
size_t EditDistance(std::string_view a, std::string_view b) {
  a = a.substr(0, kLongestExcerpt);
  b = b.substr(0, kLongestExcerpt);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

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

void FailUnknown(std::string_view kind, std::string_view name,
                 const std::vector<std::string>& known) {
  if (known.empty()) Fail("unknown {} {}; there is none to choose from", kind, Excerpt(name));
  const auto distance = [&](const std::string& other) { return EditDistance(name, other); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  const bool is_far = 2 * distance(nearest) > std::max(name.size(), nearest.size());
  if (is_far && known.size() <= kMostAlternatives) {
    Fail("unknown {} {}; expected {}", kind, Excerpt(name), Alternatives(NamesOf(known, Quote)));
  }
  Fail("unknown {} {}; did you mean {}?", kind, Excerpt(name), Quote(nearest));
}

}  // namespace sporadic
