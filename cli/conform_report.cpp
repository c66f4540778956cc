#include "conform_report.h"

#include <fmt/format.h>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "summary.h"

namespace sporadic::cli {
namespace {

using Verdict = CaseResult::Verdict;
using ReportJson = nlohmann::ordered_json;

constexpr std::array kKindNames{"recorded", "large", "gradient"};
constexpr std::array kVerdictNames{"passed", "failed", "skipped"};

/// How far one operator was tried.
struct Coverage {
  int64_t cases(CaseResult::Kind kind) const { return by_kind[static_cast<size_t>(kind)]; }

  std::array<int64_t, kKindNames.size()> by_kind = {};
  int64_t most_elements = 0;
  std::set<std::string> held_against;
  bool has_failed = false;
};

std::map<std::string, Coverage> CoverageOf(const CaseResults& results) {
  std::map<std::string, Coverage> by_op;
  for (const CaseResult& result : results) {
    if (result.verdict == Verdict::kSkipped || result.op.empty()) continue;
    Coverage& coverage = by_op[result.op];
    ++coverage.by_kind[static_cast<size_t>(result.kind)];
    coverage.most_elements = std::max(coverage.most_elements, result.elements);
    coverage.has_failed = coverage.has_failed || result.verdict == Verdict::kFailed;
    if (!result.held_against.empty()) coverage.held_against.insert(result.held_against);
  }
  return by_op;
}

std::string FirstFew(const std::set<std::string>& names) {
  constexpr int64_t kMostNames = 6;
  const int64_t shown = std::min(std::ssize(names), kMostNames);
  const std::string first =
      fmt::format("{}", fmt::join(names.begin(), std::next(names.begin(), shown), ", "));
  return shown == std::ssize(names)
             ? first
             : fmt::format("{} and {} more", first, std::ssize(names) - shown);
}

std::string SkipsOf(const CaseResults& results) {
  std::map<std::string, std::set<std::string>> ops_by_reason;
  for (const CaseResult& result : results) {
    if (result.verdict == Verdict::kSkipped)
      ops_by_reason[result.reason].insert(Printable(result.op));
  }
  std::string line;
  for (const auto& [reason, ops] : ops_by_reason)
    line +=
        fmt::format("{}{} ({})", line.empty() ? "Skipped cases: " : "; ", reason, FirstFew(ops));
  return line.empty() ? line : line + '\n';
}

}  // namespace

int64_t CountOf(const CaseResults& results, Verdict verdict) {
  return std::ranges::count(results, verdict, &CaseResult::verdict);
}

std::string SummaryOf(const CaseResults& results, const ConformOptions& options) {
  std::set<std::string> not_grown;
  std::set<std::string> not_compared;
  for (const auto& [op, coverage] : CoverageOf(results)) {
    if (coverage.has_failed) continue;
    if (coverage.cases(CaseResult::Kind::kLarge) == 0) {
      not_grown.insert(op);
    } else if (coverage.held_against.empty()) {
      not_compared.insert(op);
    }
  }
  std::string text = SkipsOf(results);
  if (!not_grown.empty() && options.rounds != 0)
    text += fmt::format("No large cases: {}\n", FirstFew(not_grown));
  if (!not_compared.empty())
    text += fmt::format("Large cases were only checked to repeat: {}\n", FirstFew(not_compared));
  return text + fmt::format("{} passed, {} failed, {} skipped\n",
                            CountOf(results, Verdict::kPassed), CountOf(results, Verdict::kFailed),
                            CountOf(results, Verdict::kSkipped));
}

std::string JsonReportOf(const CaseResults& results, const ConformOptions& options) {
  ReportJson report{{"device", options.session.device}, {"seed", options.seed}};
  for (size_t v = 0; v < kVerdictNames.size(); ++v)
    report[kVerdictNames[v]] = CountOf(results, static_cast<Verdict>(v));
  report["failures"] = ReportJson::array();
  report["operators"] = ReportJson::object();
  for (const CaseResult& result : results) {
    if (result.verdict != Verdict::kFailed) continue;
    report["failures"].push_back(
        {{"op", result.op},
         {"file", result.file.string()},
         {"name", result.name},
         {"kind", kKindNames[static_cast<size_t>(result.kind)]},
         {"reason", result.reason},
         {"case", result.case_file.empty() ? ReportJson() : ReportJson::parse(result.case_file)}});
  }
  for (const auto& [op, coverage] : CoverageOf(results)) {
    ReportJson& entry = report["operators"][op];
    for (size_t k = 0; k < kKindNames.size(); ++k) entry[kKindNames[k]] = coverage.by_kind[k];
    entry["most_elements"] = coverage.most_elements;
    entry["held_against"] = coverage.held_against;
  }
  return report.dump(-1, ' ', false, ReportJson::error_handler_t::replace) + '\n';
}

void WriteJunit(const CaseResults& results, std::ostream& out) {
  using boost::property_tree::ptree;
  // XML has no way to write control characters, or bytes that are not UTF-8.
  const auto ascii = [](std::string text) {
    std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
    return text;
  };
  const auto put_counts = [](ptree& element, const CaseResults& counted) {
    element.put("<xmlattr>.tests", counted.size());
    element.put("<xmlattr>.failures", CountOf(counted, Verdict::kFailed));
    element.put("<xmlattr>.skipped", CountOf(counted, Verdict::kSkipped));
  };
  std::map<std::string, CaseResults> by_op;
  for (const CaseResult& result : results)
    by_op[ascii(result.op.empty() ? result.file.string() : result.op)].push_back(result);
  ptree document;
  ptree& suites = document.add_child("testsuites", {});
  put_counts(suites, results);
  for (const auto& [op, own] : by_op) {
    ptree& suite = suites.add_child("testsuite", {});
    suite.put("<xmlattr>.name", op);
    put_counts(suite, own);
    for (const CaseResult& result : own) {
      ptree& test = suite.add_child("testcase", {});
      test.put("<xmlattr>.classname", op);
      test.put("<xmlattr>.name", ascii(result.name));
      test.put("<xmlattr>.file", ascii(result.file.string()));
      test.put("<xmlattr>.time", fmt::format("{:.6f}", result.seconds));
      if (result.verdict == Verdict::kPassed) continue;
      test.put(result.verdict == Verdict::kFailed ? "failure" : "skipped", result.case_file)
          .put("<xmlattr>.message", ascii(result.reason));
    }
  }
  write_xml(out, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 1));
}

}  // namespace sporadic::cli
