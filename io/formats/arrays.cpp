#include "formats/arrays.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/suggestion.h>

#include <algorithm>
#include <span>

namespace sporadic {

size_t ChooseArray(const std::vector<std::string>& arrays,
                   const std::optional<std::string>& chosen) {
  if (arrays.empty()) Fail("it holds no array");
  if (!chosen && arrays.size() == 1) return 0;
  const auto found = std::ranges::find(arrays, chosen);
  if (found != arrays.end()) return found - arrays.begin();

  constexpr size_t kMostListed = 40;
  const std::span listed(arrays.data(), std::min(arrays.size(), kMostListed));
  std::vector<std::string> choices = NamesOf(listed, Quote);
  if (listed.size() < arrays.size()) {
    choices.push_back(fmt::format("one of {} more", arrays.size() - listed.size()));
  }
  if (!chosen) Fail("it holds several arrays; name one as FILE:NAME, of {}", Alternatives(choices));
  Fail("unknown array {}; expected {}{}", Excerpt(*chosen), Alternatives(choices),
       Suggestion(*chosen, arrays));
}

}  // namespace sporadic
