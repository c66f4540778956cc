#pragma once

#include <optional>

#include "growth/form.h"

namespace sporadic::kit {

/// Positions that are sure to show whether an operator takes their like.
enum class Probe : uint8_t { kNone, kLimits, kRepeats, kDescends };

struct DrawOptions {
  Probe probe = Probe::kNone;
  /// Reverses every dim of the data and of the positions.
  bool mirrored = false;
};

/// The call's dtypes, shapes and sizes, with other elements left uninitialised. Nothing if a size
/// does not fit its dtype, or the inputs would be far larger than any case is.
std::optional<Call> Outline(const Form& form, const Recipe& recipe);

/// Nothing if there is no outline, or no room for distinct positions. The oracle may refuse it.
std::optional<Call> Draw(const Form& form, const Recipe& recipe, const DrawOptions& options = {});

/// Whether the positions of each pattern fit within its limits.
bool HasRoom(const Form& form, const Ints& sizes);

/// Gives the parts of `pattern` their elements.
void DrawPattern(const Form& form, const Pattern& pattern, const Recipe& recipe,
                 const DrawOptions& options, Random& random, Call& call);

/// Data with the dtype and shape of `outline`.
Tensor DrawData(const Tensor& outline, const Tensor& example, Values values, Random& random);

/// All its elements in the opposite order.
Tensor Reversed(const Tensor& tensor);

}  // namespace sporadic::kit
