#pragma once

#include <sporadic/conformance.h>

#include <map>

#include "case.h"
#include "growth/form.h"
#include "trial.h"

namespace sporadic::kit {

struct Finding {
  enum class Verdict : uint8_t {
    kPassed,
    kFailed,
    kSkipped,
    kInvalid,  ///< What was drawn is no valid call, so there is no case.
  };

  Verdict verdict = Verdict::kPassed;
  std::string reason = {};
  std::string held_against = {};
  int64_t elements = 0;  ///< In the call's inputs and results, if it has no recorded ones.
  double seconds = 0;    ///< Of processor time, if it was measured.
};

/// Does all that runs a kernel, in this process. Cases are given as in their files.
class Examiner {
 public:
  /// Refuses options that no session accepts, which must not pass for a case's refusal.
  explicit Examiner(SessionOptions tested);

  /// With `on_original_kernels`, the CPU as it was built is judged rather than the device.
  Finding Judge(const std::string& op, const Json& json, bool on_original_kernels = false);
  /// The inputs that a case's "draw" stands for, unless they have over `most_elements`.
  std::optional<Json> Spell(const std::string& op, const Json& json, int64_t most_elements);
  /// The form of a case's own inputs.
  const Form& FormOf(PrimitivePtr primitive, const Json& json);

  const SessionOptions& tested() const { return tested_; }

 private:
  Finding JudgeAgreementOf(const Case& read, const Json& json);
  Finding JudgeGradientOf(const Case& read, const Json& json, const SessionOptions& options);
  /// The case's call, with what its "draw" says. Nothing if that is invalid.
  std::optional<Call> CallOf(const Case& read, const Json& json);

  SessionOptions tested_;
  std::map<std::string, Form> forms_;
  std::map<const Form*, std::optional<bool>> is_symmetric_;
};

}  // namespace sporadic::kit
