#pragma once

#include <sporadic/internal/text.h>

#include <functional>
#include <string>

#include "algorithms/counted.h"
#include "kernels.h"

// Loops over strings, and outputs of strings whose lengths are not known beforehand.

namespace sporadic::cpu {

/// As many elements as a short string is worth, in the terms of `ForEach`.
inline constexpr int64_t kStringCost = 16;

/// Where each string of a tensor starts, as the pointers of rows of bytes.
inline Pointers OffsetsOf(const Tensor& strings) {
  return {Data<int64_t>(strings), static_cast<size_t>(strings.size() + 1)};
}

/// What an average one of these strings costs, if a byte is worth an element.
inline int64_t StringCostOf(const Tensor& strings) {
  return kStringCost + OffsetsOf(strings).back() / std::max<int64_t>(strings.size(), 1);
}

/// Such as `x[3, 0]`.
inline std::string NameAtPosition(std::string_view name, const Shape& shape, int64_t i) {
  return fmt::format("{}{}", name, shape.rank() == 0 ? "" : PositionToString(shape, i));
}

/// Collects one task's strings, in memory that counts, and notices a cancelled run.
class TextWriter {
 public:
  explicit TextWriter(const KernelContext& context)
      : text_(context.working_memory()), beat_(context) {}

  void operator()(std::string_view piece) {
    Beat(1 + std::ssize(piece));
    text_.append(piece);
  }
  /// Counts work that writes nothing.
  void Beat(int64_t work) { beat_(work); }
  std::string_view text() const { return text_; }

 private:
  std::basic_string<char, std::char_traits<char>, Counted<char>> text_;
  Heartbeat<> beat_;
};

/// Gives the first output, whose element i is what `write(i, writer)` writes.
void WriteStrings(KernelContext& context, const Shape& shape, int64_t cost,
                  const std::function<void(int64_t, TextWriter&)>& write);

/// For each element of `shape`, the position in an operand that is broadcast to it.
Order BroadcastSources(KernelContext& context, const Tensor& operand, const Shape& shape);

}  // namespace sporadic::cpu
