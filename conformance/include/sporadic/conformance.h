#pragma once

#include <sporadic/session.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sporadic {

struct CaseResult {
  enum class Verdict : uint8_t { kPassed, kFailed, kSkipped };
  /// Read from a file, or made by the kit from those that are.
  enum class Kind : uint8_t { kRecorded, kLarge, kGradient };

  std::filesystem::path file;  ///< For a case that the kit made, that of its example.
  std::string name;            ///< Empty if the file as a whole is at fault.
  Verdict verdict = Verdict::kPassed;
  std::string reason = {};
  std::string op = {};
  Kind kind = Kind::kRecorded;
  /// For a large case: the elements of its inputs and results, and what besides its own further
  /// runs it was held against: "cpu", "reference", "expansion", "steps", "laws" or "float64".
  int64_t elements = 0;
  std::string held_against = {};
  double seconds = 0;  ///< Of processor time, in `Conform`.
  /// For a failure in `Conform`, the text of a small case file that fails again.
  std::string case_file = {};
};

/// Judges `options.device` on a case file, or on all the .json files under a folder, in this
/// process and on those cases alone. Nothing falls back: a case that the device has no kernel for
/// is skipped. Refuses an absent path or device.
SPORADIC_API std::vector<CaseResult> RunCases(const std::filesystem::path& path,
                                              const SessionOptions& options = {});

struct ConformOptions {
  std::vector<std::filesystem::path> paths = {};  ///< Case files or folders; or the installed ones.
  std::vector<std::string> ops = {};              ///< Only these operators; or all.
  SessionOptions session = {};
  uint64_t seed = 0;
  /// The rounds of large cases for each operator. By default 1 to 4: more, the fewer operators.
  std::optional<int> rounds = {};
  std::chrono::duration<double> timeout = std::chrono::seconds(10);  ///< For one case.
};

/// Runs the whole kit: the cases of the files, large ones like them, and gradients. Kernels run in
/// forked processes, so call it before this one uses a GPU or a session's threads. Refuses an
/// absent path or device, and an operator that is unknown or has no cases.
SPORADIC_API void Conform(const ConformOptions& options,
                          const std::function<void(const CaseResult&)>& report);

/// How `got` differs from `want` beyond the tolerance of its dtype, if it does.
SPORADIC_API std::optional<std::string> Mismatch(const Tensor& got, const Tensor& want);

}  // namespace sporadic
