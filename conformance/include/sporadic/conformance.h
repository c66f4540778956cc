#pragma once

#include <sporadic/session.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sporadic {

struct CaseResult {
  enum class Verdict : uint8_t { kPassed, kFailed, kSkipped };

  std::filesystem::path file;
  std::string name;  ///< Empty if the file as a whole is at fault.
  Verdict verdict = Verdict::kPassed;
  std::string reason = {};
};

/// Judges `options.device` on a case file, or on all the .json files under a folder. Nothing falls
/// back: a case that the device has no kernel for is skipped. Refuses an absent path or device.
SPORADIC_API std::vector<CaseResult> RunCases(const std::filesystem::path& path,
                                              const SessionOptions& options = {});

/// How `got` differs from `want` beyond the tolerance of its dtype, if it does.
SPORADIC_API std::optional<std::string> Mismatch(const Tensor& got, const Tensor& want);

}  // namespace sporadic
