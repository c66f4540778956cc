#pragma once

#include <sporadic/error.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace sporadic {

/// A dim or rank that is not known yet, or that may be anything.
inline constexpr int64_t kUnknown = -1;

/// The dims of a tensor. In a graph some of them, or the rank itself, may be `kUnknown`.
class SPORADIC_API Shape {
 public:
  /// More dims are refused: shapes are copied freely, and no memory limit counts them.
  static constexpr int64_t kMaxRank = 256;

  /// A scalar's.
  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const int64_t> dims) {
    for (const int64_t dim : dims) push_back(dim);
  }
  Shape(const Shape& other) { *this = other; }
  Shape& operator=(const Shape& other) {  // NOLINT(*-self-assignment): each member allows it.
    if (!spilled_.empty() || !other.spilled_.empty()) spilled_ = other.spilled_;
    rank_ = other.rank_;
    local_ = other.local_;
    return *this;
  }
  /// These leave a scalar's shape behind.
  Shape(Shape&& other) noexcept { *this = std::move(other); }
  Shape& operator=(Shape&& other) noexcept {
    rank_ = std::exchange(other.rank_, 0);
    local_ = other.local_;
    if (!spilled_.empty() || !other.spilled_.empty()) spilled_ = std::exchange(other.spilled_, {});
    return *this;
  }
  ~Shape() = default;

  /// `rank` unknown dims; by default, the rank is unknown too.
  static Shape Unknown(int64_t rank = kUnknown);

  int64_t rank() const { return rank_; }
  bool has_rank() const { return rank_ != kUnknown; }
  bool is_known() const { return has_rank() && std::find(begin(), end(), kUnknown) == end(); }

  /// A negative axis counts from the end. One that the shape lacks is refused.
  int64_t operator[](int64_t axis) const { return begin()[PositionOf(axis)]; }
  int64_t& operator[](int64_t axis) {
    return (spilled_.empty() ? local_.data() : spilled_.data())[PositionOf(axis)];
  }
  const int64_t* begin() const { return spilled_.empty() ? local_.data() : spilled_.data(); }
  const int64_t* end() const { return begin() + std::max<int64_t>(rank_, 0); }
  /// The rank must be known.
  void push_back(int64_t dim) {
    if (rank_ < 0 || rank_ >= std::ssize(local_)) return Spill(dim);
    local_[rank_++] = dim;
  }

  /// The product of the dims. Refuses an unknown dim, and a product beyond int64.
  int64_t size() const;
  /// Whether `other` agrees with all that is known of this shape.
  bool Admits(const Shape& other) const;

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(begin(), end(), other.begin());
  }

 private:
  int64_t PositionOf(int64_t axis) const {
    if (axis >= rank_ || axis < -rank_) RefuseAxis(axis);
    return axis < 0 ? axis + rank_ : axis;
  }
  [[noreturn]] void RefuseAxis(int64_t axis) const;
  void Spill(int64_t dim);

  int64_t rank_ = 0;
  std::array<int64_t, 4> local_{};  // Common ranks cost no allocation.
  std::vector<int64_t> spilled_;
};

/// Such as "[?, 64]"; "[...]" for an unknown rank.
SPORADIC_API std::string ToString(const Shape& shape);

}  // namespace sporadic

/// `size()` does not count the dims, so the algorithms on ranges must not ask it.
template <>
// NOLINTNEXTLINE(*-identifier-naming)
inline constexpr bool std::ranges::disable_sized_range<sporadic::Shape> = true;
