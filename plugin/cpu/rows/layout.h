#pragma once

#include <sporadic/shape.h>

#include <optional>

namespace sporadic::cpu {

/// Stands for a batch size that is not known. It is a prime beyond any other dim, so a dim that
/// depends on the batch is a multiple of it, and inference holds for it only if it does for all.
inline constexpr int64_t kAnyBatch = 2147483659;
/// The most elements that one row of the batch may have in a tensor.
inline constexpr int64_t kLargestRow = int64_t{1} << 18;

/// The product of the dims from `first` on, which wraps.
inline int64_t SizeFrom(const Shape& shape, int64_t first) {
  uint64_t size = 1;
  for (int64_t d = first; d < shape.rank(); ++d) size *= shape[d];
  return static_cast<int64_t>(size);
}

/// Where a tensor has its batch. In `[50, 4 * batch, 16]`, as attention makes it, `axis` is 1, and
/// `inner` is 4 if a row's heads are adjacent.
struct RowLayout {
  /// With the batch as dim 0. A batch of 1 is always taken to be there.
  static RowLayout Leading(Shape shape, int64_t batch) { return {std::move(shape), batch, 0, 1}; }

  /// That in which `after` elements follow the batch, if one dim holds it.
  static std::optional<RowLayout> Before(int64_t after, const Shape& shape, int64_t batch) {
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      const int64_t later = SizeFrom(shape, axis + 1);
      if (after % later == 0 && shape[axis] % (after / later * batch) == 0)
        return RowLayout{shape, batch, axis, after / later};
    }
    return std::nullopt;
  }

  /// That of a result whose dim `to` is this one's `axis`.
  std::optional<RowLayout> MovedTo(const Shape& result, int64_t to) const {
    if (to < 0 || to >= result.rank() || result[to] != shape[axis]) return std::nullopt;
    return RowLayout{result, batch, to, inner};
  }

  /// The shape for a batch of 1.
  Shape row() const {
    Shape dims = shape;
    if (batch > 1) dims[axis] /= batch;
    return dims;
  }
  /// How many elements of a row are adjacent.
  int64_t after() const { return batch == 1 ? shape.size() : inner * SizeFrom(shape, axis + 1); }
  bool operator==(const RowLayout&) const = default;

  Shape shape;
  int64_t batch;
  int64_t axis;
  int64_t inner;
};

}  // namespace sporadic::cpu
