#include "regex_engine.h"

#include <re2/re2.h>

#include <array>
#include <atomic>
#include <memory>

namespace sporadic::cpu {
namespace {

/// In later versions of RE2 it is Abseil's view, which need not be the standard one.
re2::StringPiece Piece(std::string_view text) { return {text.data(), text.size()}; }

/// Later versions of RE2 finish an object lazily, and wait for ever on a step that ran out of
/// memory. So one that has thrown hands over to a successor, and stays only for the threads still
/// in it.
class Matcher {
 public:
  explicit Matcher(const std::string& pattern) : regex_(new RE2(pattern, RE2::Quiet)) {}
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;
  ~Matcher() {
    if (!has_thrown_) delete regex_;  // Abseil cannot free a hash table that has failed to grow.
    delete successor_.load();
  }

  const RE2& regex() const { return *regex_; }

  bool Match(std::string_view text, size_t start, RE2::Anchor anchor,
             std::span<re2::StringPiece> groups) const {
    const Matcher* sound = this;
    while (sound->has_thrown_) sound = sound->Successor();
    try {
      return sound->regex_->Match(Piece(text), start, text.size(), anchor, groups.data(),
                                  static_cast<int>(groups.size()));
    } catch (...) {
      sound->has_thrown_ = true;
      throw;
    }
  }

 private:
  const Matcher* Successor() const {
    if (const Matcher* known = successor_) return known;
    auto made = std::make_unique<const Matcher>(regex_->pattern());
    const Matcher* rival = nullptr;
    return successor_.compare_exchange_strong(rival, made.get()) ? made.release() : rival;
  }

  const RE2* regex_;
  mutable std::atomic<bool> has_thrown_ = false;
  mutable std::atomic<const Matcher*> successor_ = nullptr;
};

class Re2Regex final : public Regex {
 public:
  explicit Re2Regex(const std::string& pattern) : matcher_(pattern) {}

  std::string Fault() const override { return matcher_.regex().error(); }

  std::string FaultOfRewrite(std::string_view rewrite) const override {
    std::string fault;
    matcher_.regex().CheckRewriteString(Piece(rewrite), &fault);
    return fault;
  }

  int LastGroupOf(std::string_view rewrite) const override {
    return RE2::MaxSubmatch(Piece(rewrite));
  }

  bool MatchesAll(std::string_view text) const override {
    return matcher_.Match(text, 0, RE2::ANCHOR_BOTH, {});
  }

  bool Find(std::string_view text, size_t start,
            std::span<std::string_view> groups) const override {
    std::array<re2::StringPiece, kMostGroups> found;
    const bool is_found =
        matcher_.Match(text, start, RE2::UNANCHORED, std::span(found).first(groups.size()));
    for (size_t i = 0; i < groups.size(); ++i) groups[i] = {found[i].data(), found[i].size()};
    return is_found;
  }

 private:
  Matcher matcher_;
};

}  // namespace

const Regex* SporadicNewRegex(const std::string& pattern) { return new Re2Regex(pattern); }

}  // namespace sporadic::cpu
