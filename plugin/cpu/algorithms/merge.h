#pragma once

#include <array>
#include <vector>

#include "algorithms/coordinates.h"

namespace sporadic::cpu {

/// The union of two canonical lists of positions. Comparing them once leaves a byte for
/// each entry of the union, which any number of passes then follow without comparing again.
class Merge {
 public:
  /// An entry of the union.
  struct Step {
    uint8_t sides;
    int64_t left;   ///< Valid if `in_left`.
    int64_t right;  ///< Valid if `in_right`.
    int64_t place;

    bool in_left() const { return (sides & kLeft) != 0; }
    bool in_right() const { return (sides & kRight) != 0; }
    bool in_both() const { return sides == (kLeft | kRight); }
    /// Its item of `width` elements, from the left side if it is in both. An index picks the side,
    /// as a branch on it would be mispredicted.
    template <class T>
    const T* Pick(const T* left_items, const T* right_items, int64_t width = 1) const {
      const std::array items{right_items + right * width, left_items + left * width};
      return items[sides & kLeft];
    }
  };

  Merge(KernelContext& context, const Coordinates& left, const Coordinates& right);

  int64_t size() const { return parts_.back().place; }

  template <class Visit>
  void ForEach(const KernelContext& context, const Visit& visit) const {
    Replay(context, [visit](const Step& step, uint8_t& /*sides*/) { visit(step); });
  }

  /// Takes out of the union the entries of both sides that `is_dropped(left, right)`.
  template <class IsDropped>
  void DropCommon(const KernelContext& context, const IsDropped& is_dropped) {
    Replay(context, [&](const Step& step, uint8_t& sides) {
      if (step.in_both() && is_dropped(step.left, step.right)) sides |= kDropped;
    });
    context.ParallelFor(std::ssize(parts_) - 1, [this](int64_t index) {
      parts_[index].dropped = std::ranges::count(BytesOf(parts_[index]), kLeft | kRight | kDropped);
    });
    AssignPlaces();
  }

 private:
  static constexpr uint8_t kLeft = 1;
  static constexpr uint8_t kRight = 2;
  static constexpr uint8_t kDropped = 4;

  /// One task's share. Its bytes start at `left + right`, and a last part marks the end.
  struct Part {
    int64_t left = 0;
    int64_t right = 0;
    int64_t steps = 0;
    int64_t dropped = 0;
    int64_t place = 0;
  };

  template <class Visit>
  void Replay(const KernelContext& context, const Visit& visit) const {
    context.ParallelFor(std::ssize(parts_) - 1, [&](int64_t index) {
      const Visit local = visit;
      Step step{0, parts_[index].left, parts_[index].right, parts_[index].place};
      for (uint8_t& sides : BytesOf(parts_[index])) {
        step.sides = sides;
        if (step.sides < kDropped) {
          local(step, sides);
          ++step.place;
        }
        step.left += step.sides & kLeft;
        step.right += step.sides >> 1 & 1;
      }
    });
  }

  /// Writes the bytes of the entries from `from` up to `to`, and returns their number.
  int64_t Record(const Coordinates& left, const Coordinates& right, const Part& from,
                 const Part& to) const;
  std::span<uint8_t> BytesOf(const Part& part) const {
    return sides_.subspan(part.left + part.right, part.steps);
  }
  void AssignPlaces();

  std::span<uint8_t> sides_;
  std::vector<Part> parts_;
};

}  // namespace sporadic::cpu
