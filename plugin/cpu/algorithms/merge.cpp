#include "algorithms/merge.h"

#include <ranges>
#include <utility>

namespace sporadic::cpu {

int64_t Merge::Record(const Coordinates& left, const Coordinates& right, const Part& from,
                      const Part& to) const {
  return DispatchRank(left.rank, [&](auto rank) {
    const int64_t* a = left[from.left];
    const int64_t* b = right[from.right];
    const int64_t* const a_end = left[to.left];
    const int64_t* const b_end = right[to.right];
    uint8_t* const first = BytesOf(from).data();
    uint8_t* next = first;
    while (a < a_end && b < b_end) {
      // Which side is next cannot be predicted, so nothing branches on it.
      const int64_t takes_left = IsBefore(a, b, rank, true);
      const int64_t takes_right = IsBefore(b, a, rank, true);
      *next++ = static_cast<uint8_t>(takes_left * kLeft + takes_right * kRight);
      a += takes_left * rank;
      b += takes_right * rank;
    }
    return std::fill_n(next, (a_end - a + (b_end - b)) / rank, a < a_end ? kLeft : kRight) - first;
  });
}

Merge::Merge(KernelContext& context, const Coordinates& left, const Coordinates& right)
    : sides_(context.Scratch<uint8_t>(left.size + right.size)),
      parts_(CeilDiv(left.size + right.size, kChunkSize) + 1) {
  // Merge path: where the first `taken` entries of the merged order end, on each side.
  const auto cut = [&](int64_t taken) {
    const auto candidates =
        std::views::iota(std::max<int64_t>(taken - right.size, 0), std::min(taken, left.size));
    const int64_t i = *std::ranges::partition_point(candidates, [&](int64_t candidate) {
      return !IsBefore(right[taken - candidate - 1], left[candidate], left.rank);
    });
    const int64_t j = taken - i;
    const bool parts_equals =
        i > 0 && j < right.size && !IsBefore(left[i - 1], right[j], left.rank);
    return Part{.left = i, .right = parts_equals ? j + 1 : j};
  };
  context.ParallelFor(std::ssize(parts_) - 1, [&](int64_t index) {
    Part& part = parts_[index] = cut(index * kChunkSize);
    const Part next = cut(std::min((index + 1) * kChunkSize, left.size + right.size));
    part.steps = Record(left, right, part, next);
  });
  AssignPlaces();
}

void Merge::AssignPlaces() {
  int64_t place = 0;
  for (Part& part : parts_) part.place = std::exchange(place, place + part.steps - part.dropped);
}

}  // namespace sporadic::cpu
