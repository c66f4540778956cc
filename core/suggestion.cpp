#include <sporadic/internal/message.h>
#include <sporadic/internal/suggestion.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "synonyms.h"

namespace sporadic {
namespace {

constexpr size_t kLongestCompared = 100;
constexpr size_t kMostSuggested = 3;
constexpr size_t kMostAlternatives = 16;

/// Without the letter case and the underscores, in which libraries differ.
std::string Plain(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name.substr(0, kLongestCompared)) {
    if (letter != '_') plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

/// Without a module, as in torch.float32, or a version, as in GatherV2.
std::string Unqualified(std::string plain) {
  plain.erase(0, plain.rfind('.') + 1);
  if (plain.ends_with("v2") || plain.ends_with("v3")) plain.resize(plain.size() - 2);
  return plain;
}

/// How many letters must be added, dropped, replaced or swapped with a neighbour.
size_t Typos(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> last = row;
  std::vector<size_t> before_last = row;
  for (size_t i = 0; i < a.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({last[j + 1] + 1, row[j] + 1, last[j] + (a[i] == b[j] ? 0 : 1)});
      if (i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j]) {
        row[j + 1] = std::min(row[j + 1], before_last[j - 1] + 1);
      }
    }
  }
  return row.back();
}

bool IsWithin(size_t typos, std::string_view a, std::string_view b) {
  const auto [shorter, longer] = std::minmax({a.size(), b.size()});
  constexpr std::array<size_t, 3> kShortestWith{0, 3, 12};  // So many typos.
  return longer >= kShortestWith.at(typos) && longer - shorter <= typos && Typos(a, b) <= typos;
}

std::vector<std::string> Meant(std::string_view name, const std::vector<std::string>& known) {
  std::vector<std::string> meant;
  const auto add_close = [&](size_t typos, const std::string& plain) {
    for (const std::string& other : known) {
      if (IsWithin(typos, plain, Plain(other))) meant.push_back(other);
    }
    return !meant.empty();
  };
  const std::string plain = Plain(name);
  const std::string word = Unqualified(plain);
  if (add_close(0, plain) || add_close(0, word)) return meant;

  for (const auto& [ours, theirs] : kSynonyms) {
    if (fmt::format(" {} ", theirs).find(" " + word + " ") == std::string::npos) continue;
    if (ours.empty()) return {};
    if (std::ranges::count(known, ours) > 0) meant.emplace_back(ours);
  }
  if (meant.empty() && !add_close(1, plain)) add_close(2, plain);
  return meant;
}

}  // namespace

std::string Suggestion(std::string_view name, const std::vector<std::string>& known) {
  std::vector<std::string> meant = Meant(name, known);
  std::erase(meant, name);
  if (meant.empty() || meant.size() > kMostSuggested) return "";
  return fmt::format("; did you mean {}?", Alternatives(NamesOf(meant, Quote)));
}

std::string UnknownName(std::string_view kind, std::string_view name,
                        const std::vector<std::string>& known) {
  std::string help = known.empty() ? "; there is none to choose from" : Suggestion(name, known);
  if (help.empty() && known.size() <= kMostAlternatives) {
    help = "; expected " + Alternatives(NamesOf(known, Quote));
  }
  return fmt::format("unknown {} {}{}", kind, Excerpt(name), help);
}

void FailUnknown(std::string_view kind, std::string_view name,
                 const std::vector<std::string>& known) {
  throw Error(UnknownName(kind, name, known));
}

size_t PlaceAmong(std::string_view kind, std::string_view name,
                  const std::vector<std::string>& known) {
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) FailUnknown(kind, name, known);
  return found - known.begin();
}

}  // namespace sporadic
