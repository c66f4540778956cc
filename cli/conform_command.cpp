#include <fmt/format.h>

#include <cstdio>
#include <fstream>
#include <set>

#include "commands.h"
#include "conform_report.h"
#include "summary.h"

namespace sporadic::cli {

int Conform(const Arguments& arguments) {
  using enum CaseResult::Verdict;
  ConformOptions options = arguments.conform;
  options.session = arguments.session;
  const auto expect_written = [&](const std::ofstream& junit) {
    if (!arguments.junit.empty() && !junit) throw Error(arguments.junit + ": cannot write it");
  };
  // A wrong path should show now, and not after all cases have run.
  if (!arguments.junit.empty()) expect_written(std::ofstream(arguments.junit, std::ios::app));

  CaseResults results;
  std::set<std::pair<std::string, CaseResult::Kind>> has_shown_case;
  sporadic::Conform(options, [&](const CaseResult& result) {
    results.push_back(result);
    if (result.verdict != kFailed || arguments.json) return;
    fmt::print("FAILED  {}{}: {}\n", result.file.string(),
               result.name.empty()
                   ? ""
                   : fmt::format(" {} {}", Printable(result.op), Printable(result.name)),
               result.reason);
    if (!result.case_file.empty() && has_shown_case.emplace(result.op, result.kind).second)
      fmt::print("To run it again, give conform a file with this line:\n{}\n", result.case_file);
    std::fflush(stdout);
  });
  fmt::print("{}", arguments.json ? JsonReportOf(results, options) : SummaryOf(results, options));
  if (!arguments.junit.empty()) {
    std::ofstream junit(arguments.junit);
    WriteJunit(results, junit);
    junit.close();
    expect_written(junit);
  }
  return CountOf(results, kFailed) == 0 && CountOf(results, kPassed) > 0 ? 0 : 1;
}

}  // namespace sporadic::cli
