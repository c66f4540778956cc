#include "algorithms/merge.h"

#include <ranges>
#include <utility>

namespace sporadic::cpu {

/// `compare` says of each side whether it has the least position. That cannot be predicted, so
/// nothing branches on it. Returns the number of bytes written.
template <class CompareAt>
int64_t Merge::Record(int64_t left, int64_t left_end, int64_t right, int64_t right_end,
                      uint8_t* sides, const CompareAt& compare) {
  uint8_t* next = sides;
  while (left < left_end && right < right_end) {
    const auto [takes_left, takes_right] = compare(left, right);
    *next++ = static_cast<uint8_t>(takes_left * kLeft + takes_right * kRight);
    left += takes_left;
    right += takes_right;
  }
  return std::fill_n(next, left_end - left + right_end - right, left < left_end ? kLeft : kRight) -
         sides;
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
    part.steps = WithRank(left.rank, [&](auto rank) {
      return Record(part.left, next.left, part.right, next.right, BytesOf(part).data(),
                    [rank, a = left.data, b = right.data](int64_t i, int64_t j) {
                      return std::pair(IsBefore(a + i * rank, b + j * rank, rank, true),
                                       IsBefore(b + j * rank, a + i * rank, rank, true));
                    });
    });
  });
  AssignPlaces();
}

Merge::Merge(KernelContext& context, const Rows& left, const Rows& right,
             std::span<int64_t> lengths)
    : sides_(context.Scratch<uint8_t>(left.columns.size() + right.columns.size())) {
  const Pointers a = left.pointers;
  const Pointers b = right.pointers;
  const RowTasks tasks(
      Tabulate<int64_t>(context, std::ssize(a), [=](int64_t row) { return a[row] + b[row]; }));
  parts_.resize(tasks.count() + 1);
  const auto record_rows = [&](int64_t index, const auto* a_columns, const auto* b_columns) {
    const auto compare = [=](int64_t i, int64_t j) {
      return std::pair(a_columns[i] <= b_columns[j], b_columns[j] <= a_columns[i]);
    };
    int64_t row = tasks.first_row(index);
    Part part{.left = a[row], .right = b[row]};
    uint8_t* const sides = BytesOf(part).data();
    for (const int64_t end_row = tasks.first_row(index + 1); row < end_row; ++row) {
      lengths[row] = Record(a[row], a[row + 1], b[row], b[row + 1], sides + part.steps, compare);
      part.steps += lengths[row];
    }
    parts_[index] = part;
  };
  context.ParallelFor(tasks.count(), [&](int64_t index) {
    left.columns.Visit([&](const auto* a_columns) {
      right.columns.Visit([&](const auto* b_columns) { record_rows(index, a_columns, b_columns); });
    });
  });
  AssignPlaces();
}

void Merge::AssignPlaces() {
  int64_t place = 0;
  for (Part& part : parts_) part.place = std::exchange(place, place + part.steps - part.dropped);
}

}  // namespace sporadic::cpu
