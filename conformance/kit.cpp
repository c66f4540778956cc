#include <sporadic/conformance.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include <algorithm>
#include <map>

#include "examples.h"
#include "judges/judges.h"
#include "shrink.h"

namespace sporadic {
namespace kit {
namespace {

using Verdict = CaseResult::Verdict;
using Kind = CaseResult::Kind;
using Report = std::function<void(const CaseResult&)>;

constexpr int kHangsToGiveUp = 3;

CaseResult ResultOf(const FiledCase& filed, const Finding& finding) {
  const Verdict verdict = finding.verdict == Finding::Verdict::kPassed   ? Verdict::kPassed
                          : finding.verdict == Finding::Verdict::kFailed ? Verdict::kFailed
                                                                         : Verdict::kSkipped;
  return {.file = filed.file,
          .name = filed.name,
          .verdict = verdict,
          .reason = finding.reason,
          .op = filed.op,
          .elements = finding.elements,
          .held_against = finding.held_against,
          .seconds = finding.seconds};
}

std::string CaseFileOf(const std::string& op, const Json& one) {
  return Json{{"op", op}, {"cases", Json::array({one})}}.dump(-1, ' ', true);
}

/// The cases of one operator: those of the files, and those made from them.
class OperatorExam {
 public:
  OperatorExam(std::string op, RemoteExaminer& examiner, const Report& report)
      : op_(std::move(op)), examiner_(&examiner), report_(&report) {}

  void Add(const FiledCase& filed) { filed_.push_back(&filed); }
  bool has_examples() const { return !examples_.empty(); }
  bool has_failed() const { return has_failed_; }

  void RunRecorded() {
    examiner_->StartAfresh();
    bool has_kernel = false;
    for (const FiledCase* filed : filed_) {
      CaseResult result = ResultOf(*filed, Judge(filed->json));
      if (result.verdict == Verdict::kFailed) result.case_file = CaseFileOf(op_, filed->json);
      Tell(result);
      if (!IsExample(*filed)) continue;
      examples_.push_back(filed);
      has_kernel = has_kernel || result.verdict != Verdict::kSkipped;
    }
    if (!has_kernel) examples_.clear();
  }

  void RunLarge(uint64_t seed, int rounds) {
    if (rounds == 0) return;
    examiner_->StartAfresh();
    for (const FiledCase* example : BestOfEachKind(examples_)) {
      if (hangs_ >= kHangsToGiveUp) return;
      const RemoteExaminer::Judged judged = examiner_->Survey(op_, example->json);
      if (judged.verdict == Finding::Verdict::kPassed) {
        surveyed_.push_back(example);
        continue;
      }
      // Any case that is drawn from this example surveys it first.
      const Json drawn = Drawn(*example, Check::kAgreement, {});
      TellFailure(*example, Kind::kLarge,
                  {drawn, "while its inputs were varied: " + judged.reason});
      return surveyed_.clear();
    }
    RunPlan(Check::kAgreement, seed, rounds);
  }

  void RunGradients(uint64_t seed, int rounds) {
    if (examples_.empty() || !IsDifferentiable(*FindPrimitive(op_))) return;
    examiner_->StartAfresh();
    for (const FiledCase* example : examples_) {
      if (!RunDrawn(*example, Check::kGradient, {.seed = seed++ % 1'000'000})) return;
    }
    // Whether rounding errors stay small depends on the point, so these are the same at any seed.
    for (size_t i = examples_.size() - std::min<size_t>(examples_.size(), 5); i < examples_.size();
         ++i) {
      if (!RunDrawn(*examples_[i], Check::kGradient, {.seed = i, .values = Values::kPositive}))
        return;
      for (const DType floats : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
        if (!RunDrawn(*examples_[i], Check::kGradient, {.seed = i, .floats = floats})) return;
      }
    }
    RunPlan(Check::kGradient, seed, rounds);
  }

 private:
  RemoteExaminer::Judged Judge(const Json& json) {
    if (hangs_ >= kHangsToGiveUp)
      return {{Finding::Verdict::kSkipped, fmt::format("{} other cases have hung", hangs_)}};
    RemoteExaminer::Judged judged = examiner_->Judge(op_, json);
    hangs_ += judged.has_hung ? 1 : 0;
    return judged;
  }

  void Tell(const CaseResult& result) {
    has_failed_ = has_failed_ || result.verdict == Verdict::kFailed;
    (*report_)(result);
  }

  void TellFailure(const FiledCase& example, Kind kind, const Failure& failure) {
    Tell({.file = example.file,
          .name = failure.failing_case["name"],
          .verdict = Verdict::kFailed,
          .reason = failure.reason,
          .op = op_,
          .kind = kind,
          .case_file = CaseFileOf(op_, failure.failing_case)});
  }

  Json Drawn(const FiledCase& example, Check check, const Recipe& recipe) {
    const bool is_gradient = check == Check::kGradient;
    Json drawn{{"name", fmt::format("{}_{}_like_{}", is_gradient ? "gradient" : "large", ++drawn_,
                                    example.name)},
               {"check", is_gradient ? "gradient" : "agreement"},
               {"draw", RecipeToJson(recipe)}};
    if (example.json.contains("attrs")) drawn["attrs"] = example.json["attrs"];
    drawn["inputs"] = example.json["inputs"];
    return drawn;
  }

  /// Nothing if it failed.
  std::optional<RemoteExaminer::Judged> RunDrawn(const FiledCase& example, Check check,
                                                 const Recipe& recipe) {
    const Kind kind = check == Check::kGradient ? Kind::kGradient : Kind::kLarge;
    const Json drawn = Drawn(example, check, recipe);
    RemoteExaminer::Judged judged = Judge(drawn);
    if (judged.verdict == Finding::Verdict::kFailed) {
      TellFailure(example, kind, Shrink(*examiner_, op_, {drawn, judged.reason}));
      return std::nullopt;
    }
    CaseResult result = ResultOf(example, judged);
    result.name = drawn["name"];
    result.kind = kind;
    if (judged.verdict != Finding::Verdict::kInvalid) Tell(result);
    return judged;
  }

  /// It stops at the first failure, as the rest would mostly repeat it.
  void RunPlan(Check check, uint64_t seed, int rounds) {
    if (surveyed_.empty() || hangs_ >= kHangsToGiveUp) return;
    Json examples = Json::array();
    for (const FiledCase* example : surveyed_) examples.push_back(example->json);
    const Kind kind = check == Check::kGradient ? Kind::kGradient : Kind::kLarge;
    std::vector<RemoteExaminer::Planned> plan;
    try {
      plan = examiner_->Plan(op_, examples, check, seed, rounds);
    } catch (const Error& failure) {
      return Tell({surveyed_[0]->file, "large", Verdict::kFailed, failure.what(), op_, kind});
    }
    // A kernel that is right but takes quadratic time must not be taken for one that hangs.
    double affordable = HUGE_VAL;
    for (const auto& [example, recipe, cost] : plan) {
      if (static_cast<double>(cost) > affordable) {
        Tell({surveyed_[example]->file, Drawn(*surveyed_[example], check, recipe)["name"],
              Verdict::kSkipped, "smaller cases were too slow", op_, kind});
        continue;
      }
      const auto judged = RunDrawn(*surveyed_[example], check, recipe);
      if (!judged) return;
      const double share = Seconds(judged->seconds) / examiner_->limit();
      if (share < (judged->elements < 10'000 ? 0.15 : 0.03) || judged->elements == 0) continue;
      const auto size = static_cast<double>(std::max(cost, judged->elements));
      affordable = std::min(affordable, size / std::sqrt(2 * share));
    }
  }

  std::string op_;
  RemoteExaminer* examiner_;
  const Report* report_;
  std::vector<const FiledCase*> filed_;
  std::vector<const FiledCase*> examples_;
  std::vector<const FiledCase*> surveyed_;
  int drawn_ = 0;
  int hangs_ = 0;
  bool has_failed_ = false;
};

std::vector<FiledCase> SelectedCases(const ConformOptions& options) {
  for (const std::string& op : options.ops) FindPrimitive(op);
  std::vector<FiledCase> cases;
  for (const auto& path : options.paths.empty() ? std::vector{InstalledCases()} : options.paths)
    std::ranges::move(ReadCases(path), std::back_inserter(cases));
  std::erase_if(cases, [&](const FiledCase& filed) {
    return filed.fault.empty() && !options.ops.empty() &&
           std::ranges::count(options.ops, filed.op) == 0;
  });
  for (const std::string& op : options.ops) {
    if (std::ranges::count(cases, op, &FiledCase::op) == 0)
      Fail("there are no cases of {}; name a file or a folder that has some", op);
  }
  return cases;
}

/// An operator's cases depend on no other's.
uint64_t SeedOf(const std::string& op, uint64_t seed) {
  for (const char letter : op) seed = seed * 131 + static_cast<unsigned char>(letter);
  return seed;
}

/// The time of one round of all built-in operators is shared among those that are judged. A kernel
/// that a plugin has put in the place of another gets as much as if it were alone.
int RoundsFor(const std::string& op, int64_t judged_ops, const ConformOptions& options) {
  constexpr int kMostRounds = 4;
  if (options.rounds) return *options.rounds;
  if (IsReplaced(FindPrimitive(op), options.session.device)) return kMostRounds;
  return static_cast<int>(std::clamp<int64_t>(80 / judged_ops, 1, kMostRounds));
}

}  // namespace
}  // namespace kit

std::vector<CaseResult> RunCases(const std::filesystem::path& path, const SessionOptions& options) {
  kit::Examiner examiner(options);
  std::vector<CaseResult> results;
  for (const kit::FiledCase& filed : kit::ReadCases(path)) {
    const kit::Finding broken{kit::Finding::Verdict::kFailed, filed.fault};
    results.push_back(
        kit::ResultOf(filed, filed.fault.empty() ? examiner.Judge(filed.op, filed.json) : broken));
  }
  return results;
}

void Conform(const ConformOptions& options, const std::function<void(const CaseResult&)>& report) {
  using kit::OperatorExam;
  const std::vector<kit::FiledCase> cases = kit::SelectedCases(options);
  kit::RemoteExaminer examiner(options.session, options.timeout);
  std::map<std::string, OperatorExam> exams;
  for (const kit::FiledCase& filed : cases) {
    if (filed.fault.empty()) {
      exams.try_emplace(filed.op, filed.op, examiner, report).first->second.Add(filed);
    } else {
      report({filed.file, "", CaseResult::Verdict::kFailed, filed.fault});
    }
  }
  for (auto& [op, exam] : exams) exam.RunRecorded();
  std::erase_if(exams, [](const auto& named) { return !named.second.has_examples(); });
  for (auto& [op, exam] : exams)
    exam.RunLarge(kit::SeedOf(op, options.seed), kit::RoundsFor(op, std::ssize(exams), options));
  // A wrong kernel would also fail every operator whose gradient rule uses it.
  if (std::ranges::any_of(exams, [](const auto& named) { return named.second.has_failed(); }))
    examiner.DistrustKernels();
  for (auto& [op, exam] : exams)
    exam.RunGradients(kit::SeedOf(op, options.seed),
                      kit::RoundsFor(op, std::ssize(exams), options));
}

}  // namespace sporadic
