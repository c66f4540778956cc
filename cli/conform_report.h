#pragma once

#include <sporadic/conformance.h>

#include <ostream>
#include <string>
#include <vector>

namespace sporadic::cli {

using CaseResults = std::vector<CaseResult>;

int64_t CountOf(const CaseResults& results, CaseResult::Verdict verdict);

/// A few lines: what was skipped, what the kit could not judge, and the counts.
std::string SummaryOf(const CaseResults& results, const ConformOptions& options);
std::string JsonReportOf(const CaseResults& results, const ConformOptions& options);
/// A test suite for each operator.
void WriteJunit(const CaseResults& results, std::ostream& out);

}  // namespace sporadic::cli
