#pragma once

#include "growth/form.h"

// Large calls that are one small call over and over, so that their results follow from its.

namespace sporadic::kit {

enum class Repeat : uint8_t {
  kEachElement,  ///< a a b b: rows get longer.
  kWhole,        ///< a b a b: there are more rows, in blocks along the diagonal.
};

/// Repeats `tensor` along each dim in which `shape` is longer. Nothing unless those are multiples.
std::optional<Tensor> Repeated(const Tensor& tensor, const Shape& shape, Repeat repeat);

/// How to make `small`, which was drawn by `recipe`, longer along `extent`.
class Enlargement {
 public:
  Enlargement(const Form& form, Recipe recipe, Call small, size_t extent);

  Repeat repeat() const { return repeat_; }
  /// Nothing if the form does not allow it, or it is too large. The oracle may refuse it.
  std::optional<Call> Times(int64_t copies) const;

 private:
  bool Grows(size_t slot) const;
  /// Moves the positions of each copy past those of the one before.
  void Shift(const Pattern& pattern, int64_t copies, Call& large) const;

  const Form* form_;
  Recipe recipe_;
  Call small_;
  Repeat repeat_;
  std::vector<bool> grows_;
};

}  // namespace sporadic::kit
