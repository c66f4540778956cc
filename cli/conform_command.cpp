#include <sporadic/conformance.h>

#include <fmt/format.h>

#include <map>

#include "commands.h"
#include "summary.h"

namespace sporadic::cli {

int Conform(const Arguments& arguments) {
  using enum CaseResult::Verdict;
  std::map<CaseResult::Verdict, int> counts;
  for (const std::string& path : arguments.case_paths) {
    for (const CaseResult& result : RunCases(path, arguments.session)) {
      ++counts[result.verdict];
      if (result.verdict == kPassed) continue;
      fmt::print("{} {}{}: {}\n", result.verdict == kFailed ? "FAILED " : "skipped",
                 result.file.string(), result.name.empty() ? "" : " " + Printable(result.name),
                 result.reason);
    }
  }
  fmt::print("{} passed, {} failed, {} skipped\n", counts[kPassed], counts[kFailed],
             counts[kSkipped]);
  return counts[kFailed] == 0 && counts[kPassed] > 0 ? 0 : 1;
}

}  // namespace sporadic::cli
