#include "regex_engine.h"

#include <re2/re2.h>

#include <array>

namespace sporadic::cpu {
namespace {

/// In later versions of RE2 it is Abseil's view, which need not be the standard one.
re2::StringPiece Piece(std::string_view text) { return {text.data(), text.size()}; }

class Re2Regex final : public Regex {
 public:
  explicit Re2Regex(const std::string& pattern) : regex_(pattern, RE2::Quiet) {}

  std::string Fault() const override { return regex_.error(); }

  std::string FaultOfRewrite(std::string_view rewrite) const override {
    std::string fault;
    regex_.CheckRewriteString(Piece(rewrite), &fault);
    return fault;
  }

  int LastGroupOf(std::string_view rewrite) const override {
    return RE2::MaxSubmatch(Piece(rewrite));
  }

  bool MatchesAll(std::string_view text) const override {
    return RE2::FullMatch(Piece(text), regex_);
  }

  bool Find(std::string_view text, size_t start,
            std::span<std::string_view> groups) const override {
    std::array<re2::StringPiece, kMostGroups> found;
    const bool is_found = regex_.Match(Piece(text), start, text.size(), RE2::UNANCHORED,
                                       found.data(), static_cast<int>(groups.size()));
    for (size_t i = 0; i < groups.size(); ++i) groups[i] = {found[i].data(), found[i].size()};
    return is_found;
  }

 private:
  RE2 regex_;
};

}  // namespace

const Regex* SporadicNewRegex(const std::string& pattern) { return new Re2Regex(pattern); }

}  // namespace sporadic::cpu
