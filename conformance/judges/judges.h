#pragma once

#include <sporadic/session.h>

#include <functional>
#include <optional>

#include "case.h"
#include "growth/form.h"
#include "trial.h"

// Each judge throws an `Error` that says how the tested device has failed.

namespace sporadic::kit {

/// False if the device has no kernel for the case.
bool JudgeRecorded(const Case& recorded, const SessionOptions& tested);

/// Refuses a refusal of `call` that does not name the input at fault: one of `at_fault`, or else
/// one that the oracle names.
void ExpectNamesTheFault(const Call& call, const Error& refusal,
                         const std::vector<std::string>& at_fault, const SessionOptions& tested);

/// Runs `call` again and again: with one thread and with several, in memory that holds garbage,
/// after the `others`, and beside another run. Each run must give the same bits, and leave the
/// inputs as they were.
Tensors RunRepeatedly(const Call& call, const std::vector<Call>& others,
                      const SessionOptions& tested);

/// How the reason starts if only overlapping runs have shown a fault.
inline constexpr const char* kBesideAnotherRun = "beside another run of its session";

/// Gives the results that a call should have, in its dtypes or in wider ones.
using Standard = std::function<Tensors(const Call&)>;

inline Standard OracleOf(const std::string& tested_device) {
  return [tested_device](const Call& call) { return RunOracle(call, tested_device); };
}

/// Refuses results of `call` that differ from `want` by more than any order of summing explains.
/// `standard` gave `want`. If `rounds_each_step`, 16-bit floats may be rounded more than once.
void ExpectClose(const Call& call, const Tensors& got, const Tensors& want,
                 const Standard& standard, bool rounds_each_step);

/// What the judge may use if a call was drawn from a form.
struct Drawing {
  const Form* form = nullptr;
  Recipe recipe;
  /// Shared by the calls of the form: whether reversing every dim of the inputs reverses those of
  /// the results, if that has been tried.
  std::optional<bool>* is_symmetric = nullptr;
};

/// Judges the device's results for `call` against the oracle's `answer`, and the CPU's against
/// whatever else there is. Returns what they were held against.
std::string JudgeAgreement(const Call& call, const Answer& answer,
                           const std::optional<Drawing>& drawing, const SessionOptions& tested);

/// Whether the operator should have a gradient.
bool IsDifferentiable(const Primitive& primitive);
/// `call` with fresh numbers wherever floats may be, which are at a kink only by design. Nothing if
/// the oracle refuses all that are tried, or gives no floats.
std::optional<Call> AtRandomPoint(const Call& call, const Recipe& recipe,
                                  const std::string& device);
/// False if the gradient is that of an expansion which has none.
bool JudgeGradient(const Call& call, const SessionOptions& tested);

}  // namespace sporadic::kit
