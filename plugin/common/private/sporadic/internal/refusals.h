#pragma once

#include <sporadic/internal/elementwise.h>
#include <sporadic/kernel.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// The wording of the refusals that kernels of several devices make. A GPU finds the numbers long
// after the host has chosen the words, so a message has "{}" for each, or "{u}" for an unsigned
// one.

namespace sporadic {

/// Numbers that are missing become "...".
SPORADIC_API std::string FillIn(std::string_view message, std::span<const int64_t> numbers);
/// `text` as part of a message, where a brace would start a number.
SPORADIC_API std::string Verbatim(std::string_view text);
/// "{}, {}" for two numbers.
SPORADIC_API std::string Placeholders(int64_t count);

/// Refuses with numbers that the host has.
template <class... Numbers>
[[noreturn]] void Refuse(std::string_view message, Numbers... numbers) {
  const int64_t list[] = {static_cast<int64_t>(numbers)...};
  throw Error(FillIn(message, list));
}

/// An exclusive upper limit for indices, and what it is, such as "the rows of x".
struct Bound {
  int64_t limit;
  std::string_view meaning;
};

inline constexpr std::string_view kMatrixColumns = "the columns of the matrix";
inline constexpr std::string_view kParamsRows = "the rows of params";
inline constexpr std::string_view kVarRows = "the rows of var";

inline std::string ElementName(std::string_view list, size_t k) {
  return std::string(list) + "[" + std::to_string(k) + "]";
}

/// Starts with an element of `name`, for which it takes a position and a value.
inline std::string AboutElement(std::string_view name, std::string_view fault) {
  return std::string(name).append("[{}] = {}").append(fault);
}

inline std::string OutsideMessage(std::string_view name, Bound bound) {
  return AboutElement(name, " is outside [0, " + std::to_string(bound.limit) + "), ")
      .append(bound.meaning);
}
/// Takes an entry, an axis, the coordinate, the dim and the axis again.
inline std::string OutsideShapeMessage(std::string_view name) {
  return std::string(name) + "[{}, {}] = {} is outside [0, {}), dim {} of the shape";
}
/// Takes an element, and then the one before it.
inline std::string DecreaseMessage(std::string_view name) {
  return AboutElement(name, " is below " + AboutElement(name, "; they must never decrease"));
}
inline std::string MatrixStartMessage(std::string_view name) {
  return AboutElement(name, "; expected 0, as matrix {} starts there");
}
inline std::string MatrixEndMessage(std::string_view name) {
  return AboutElement(name, "; expected {}, the number of entries in matrix {}");
}
inline std::string TooWideMessage(std::string_view name) {
  return std::string(name) + " would hold {}, which does not fit int32";
}
inline std::string AssertionMessage(const CNode& node) {
  return "element {} of condition is false" + Verbatim(AssertionRemark(node));
}

inline constexpr const char* kBadStepMessage = "step = {} is outside [0, 2^63 - 1)";
inline constexpr const char* kTooManyCrossesMessage =
    "row {} has more crosses than int64 can count";
inline constexpr const char* kUnmatchedRowMessage =
    "new_indices[{}] + start matches no row of indices after the previous match";

[[noreturn]] SPORADIC_API void RefuseTooManyEntries();

}  // namespace sporadic
