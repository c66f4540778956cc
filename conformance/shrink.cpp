#include "shrink.h"

#include <algorithm>

#include "judges/judges.h"

namespace sporadic::kit {
namespace {

constexpr int64_t kMostSpelledElements = 5000;
constexpr int kMostHangs = 4;
constexpr Seconds kTimeToShrink{8};

class Shrinker {
 public:
  Shrinker(RemoteExaminer& examiner, const std::string& op, Failure failure)
      : examiner_(&examiner),
        op_(&op),
        best_(std::move(failure)),
        recipe_(RecipeFromJson(best_.failing_case["draw"])) {}

  Failure Run() {
    for (Ints before; before != recipe_.sizes;) {
      before = recipe_.sizes;
      // First those that do not matter, which makes the search for the others cheap.
      for (size_t e = 0; e < before.size(); ++e) TrySize(e, 1) || TrySize(e, 2);
      for (size_t e = 0; e < before.size(); ++e) Bisect(e);
    }
    Recipe plainer = recipe_;
    plainer.values = Values::kWhole;
    if (best_.failing_case["check"] == "agreement" && HasTime()) Try(plainer);
    SpellOut();
    return std::move(best_);
  }

 private:
  bool HasTime() const {
    return hangs_ < kMostHangs && std::chrono::steady_clock::now() - start_ < kTimeToShrink;
  }

  bool Fails(const Json& candidate) {
    const RemoteExaminer::Judged judged = examiner_->Judge(*op_, candidate);
    if (judged.verdict != Finding::Verdict::kFailed) return false;
    hangs_ += judged.has_hung ? 1 : 0;
    best_ = {candidate, judged.reason};
    return true;
  }

  Json CaseOf(const Recipe& recipe) const {
    Json candidate = best_.failing_case;
    candidate["draw"] = RecipeToJson(recipe);
    return candidate;
  }

  bool Try(const Recipe& recipe) {
    if (!Fails(CaseOf(recipe))) return false;
    recipe_ = recipe;
    return true;
  }

  /// Other sizes give other positions, so it takes a few draws to meet the fault again.
  bool TrySize(size_t extent, int64_t size) {
    Recipe smaller = recipe_;
    if (size >= std::exchange(smaller.sizes[extent], size)) return false;
    for (int draws = 0; draws < 3 && HasTime(); ++draws, ++smaller.seed) {
      if (Try(smaller)) return true;
    }
    return false;
  }

  void Bisect(size_t extent) {
    for (int64_t passes = 2; recipe_.sizes[extent] - passes > 1;) {
      const int64_t middle = (passes + recipe_.sizes[extent]) / 2;
      if (!TrySize(extent, middle)) passes = middle;
    }
  }

  /// The judge may have fallen back on tamer values than the recipe's.
  void SpellOut() {
    Recipe recipe = recipe_;
    for (const Values values : {recipe_.values, Values::kPositive, Values::kExample}) {
      recipe.values = values;
      Json spelled = CaseOf(recipe);
      const std::optional<Json> inputs = examiner_->Spell(*op_, spelled, kMostSpelledElements);
      if (!inputs) return;
      spelled["inputs"] = *inputs;
      spelled.erase("draw");
      if (Fails(spelled)) return;
    }
  }

  RemoteExaminer* examiner_;
  const std::string* op_;
  Failure best_;
  Recipe recipe_;
  int hangs_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

Failure Shrink(RemoteExaminer& examiner, const std::string& op, Failure failure) {
  // Shorter runs overlap only by luck, so a smaller case would seldom fail again.
  if (failure.reason.starts_with(kBesideAnotherRun)) return failure;
  return Shrinker(examiner, op, std::move(failure)).Run();
}

}  // namespace sporadic::kit
