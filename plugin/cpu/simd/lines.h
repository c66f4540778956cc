#pragma once

#include <sporadic/internal/reduction.h>

#include <cstdint>
#include <span>

// Loops over short lines of float32, which are often no longer than a few vectors.

namespace sporadic::cpu {

/// Lines that start `step` elements apart.
template <class T>
struct Lines {
  T* operator[](int64_t line) const { return data + line * step; }

  T* data;
  int64_t step;
};

struct NormOfLines {
  const float* scale;  ///< Either may be null.
  const float* bias;
  float epsilon;
};

/// Rough copies of so many items, side by side: this, and then a line of codes for each element.
inline constexpr int64_t kSketchedItems = 64;
struct alignas(64) SketchHead {
  float steps[kSketchedItems];
  /// What a product with an item may exceed that with its copy by, for a query of length 1.
  float margins[kSketchedItems];
};

struct LineRoutines {
  /// Takes `width` elements of each line, which are `stride` apart.
  void (*copy)(Lines<const float> from, int64_t stride, Lines<float> to, int64_t lines,
               int64_t width);
  /// Line i gets row `*ids[i]` of the table. False if that is none of its `rows`.
  bool (*take)(Lines<const float> table, int64_t rows, Lines<const int64_t> ids, Lines<float> to,
               int64_t lines);
  /// Reduces the middle dim by a sum, a maximum or a minimum.
  void (*fold)(Function function, const float* in, AxisSplit split, float* out);
  /// A layer norm of each line.
  void (*normalize)(const NormOfLines& norm, const float* in, int64_t lines, int64_t width,
                    float* out);
  /// `a` where `truths` are not 0, and else `b`.
  void (*choose)(const float* truths, const float* a, const float* b, float* out, int64_t count);
  /// The first i from `begin` on for which `x[i] <= bars[i % period]` fails, or else `count`.
  /// `period` is a multiple of 16, and both arrays can be read that far past their ends.
  int64_t (*find_above)(const float* x, const float* bars, int64_t period, int64_t begin,
                        int64_t count);
  /// For each item of a sketch, what its product with a query of that `length` cannot exceed.
  void (*bound)(const SketchHead& sketch, std::span<const float> query, float length, float* out);
};

/// Those for the best instruction set of this machine.
LineRoutines ChooseLineRoutines();

}  // namespace sporadic::cpu
