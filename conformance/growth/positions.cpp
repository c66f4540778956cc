#include <boost/unordered/unordered_flat_set.hpp>

#include <numeric>

#include "growth/draw.h"

// A position is drawn as its row-major offset within the limits of its pattern. Its row is all
// coordinates but the last, or the only one.

namespace sporadic::kit {
namespace {

enum class Spread : uint8_t { kEven, kOneRow, kOneLongRow, kRuns, kBand, kCount };

class OffsetSource {
 public:
  OffsetSource(int64_t rows, int64_t columns, int64_t count, bool is_even, Random& random)
      : random_(&random),
        spread_(is_even ? Spread::kEven
                        : static_cast<Spread>(random.Below(static_cast<int64_t>(Spread::kCount)))),
        rows_(rows),
        columns_(columns),
        per_row_(count / rows + 1),
        row_(AnyBelow(rows)) {}

  int64_t Next() {
    switch (spread_) {
      case Spread::kOneRow: return InRow(row_);
      case Spread::kOneLongRow:  // The first and the last rows are empty.
        return InRow(random_->OneIn(2) ? rows_ / 2 : rows_ / 4 + random_->Below((rows_ + 1) / 2));
      case Spread::kRuns:
        if (left_in_run_-- == 0) {
          row_ = AnyBelow(rows_);
          left_in_run_ = int64_t{2} << random_->Below(8);
          left_in_run_ -= random_->Below(3);
        }
        return InRow(row_);
      case Spread::kBand: {
        const int64_t row = drawn_ / per_row_;
        return row * columns_ + (row + drawn_++ % per_row_) % columns_;
      }
      default: return InRow(AnyBelow(rows_));
    }
  }

 private:
  /// The ends are the likeliest to be handled wrongly.
  int64_t AnyBelow(int64_t limit) {
    return random_->OneIn(16) ? random_->Below(2) * (limit - 1) : random_->Below(limit);
  }
  int64_t InRow(int64_t row) { return row * columns_ + AnyBelow(columns_); }

  Random* random_;
  Spread spread_;
  int64_t rows_;
  int64_t columns_;
  int64_t per_row_;
  int64_t row_;
  int64_t left_in_run_ = 0;
  int64_t drawn_ = 0;
};

Ints DrawOffsets(const Pattern& pattern, int64_t count, int64_t room, int64_t columns, Probe probe,
                 bool is_even, Random& random) {
  if (count == 0) return {};
  const bool are_distinct =
      !pattern.may_repeat || (probe == Probe::kNone && random.OneIn(4) && count <= room / 2);
  OffsetSource source(room / columns, columns, count, is_even, random);
  const bool reaches_limits = probe != Probe::kNone || random.OneIn(3);
  boost::unordered_flat_set<int64_t> taken;
  Ints offsets;
  while (std::ssize(offsets) < count) {
    int64_t offset = probe == Probe::kNone ? source.Next() : random.Below(room);
    if (reaches_limits && offsets.empty()) offset = room - 1;
    if (probe != Probe::kNone && offsets.size() == 1)
      offset = probe == Probe::kRepeats ? room - 1 : 0;
    while (are_distinct && !taken.insert(offset).second) offset = random.Below(room);
    offsets.push_back(offset);
  }

  const bool is_unsorted = pattern.may_be_unsorted &&
                           (probe == Probe::kNone ? !random.OneIn(3) : probe == Probe::kDescends);
  if (!is_unsorted) {
    std::ranges::sort(offsets);
  } else {
    if (probe == Probe::kDescends) std::ranges::sort(offsets, std::greater());
    if (pattern.pointers)
      std::ranges::stable_sort(offsets, {}, [&](int64_t offset) { return offset / columns; });
  }
  return offsets;
}

Ints IndicesOf(const Pattern& pattern, const Ints& offsets, const Ints& limits) {
  const int64_t count = std::ssize(offsets);
  const int64_t rank = pattern.pointers ? 1 : std::ssize(limits);  // CSR keeps only the columns.
  Ints indices(count * rank);
  for (int64_t k = 0; k < count; ++k) {
    int64_t rest = offsets[k];
    for (int64_t d = rank - 1; d >= 0; --d) {
      const int64_t limit = limits[limits.size() - rank + d];
      indices[pattern.is_transposed ? d * count + k : k * rank + d] = rest % limit;
      rest /= limit;
    }
  }
  return indices;
}

/// For each of `groups` in turn, where its `size` runs of `stride` offsets start, counted from 0.
Ints PointersOf(const Ints& offsets, int64_t groups, int64_t size, int64_t stride) {
  Ints pointers(groups * (size + 1));
  for (const int64_t offset : offsets) ++pointers[offset / stride + offset / stride / size + 1];
  for (auto first = pointers.begin(); first != pointers.end(); first += size + 1)
    std::partial_sum(first, first + size + 1, first);
  return pointers;
}

}  // namespace

bool HasRoom(const Form& form, const Ints& sizes) {
  return std::ranges::all_of(form.patterns, [&](const Pattern& pattern) {
    const int64_t count = form.ProductOf(pattern.count, sizes);
    const int64_t room = form.ProductOf(pattern.limits, sizes);
    return room < INT64_MAX && count <= (int64_t{1} << 23) &&
           room >= (pattern.may_repeat ? std::min<int64_t>(count, 1) : count);
  });
}

void DrawPattern(const Form& form, const Pattern& pattern, const Recipe& recipe,
                 const DrawOptions& options, Random& random, Call& call) {
  Ints limits;
  for (const size_t slot : pattern.limits) limits.push_back(form.ValueOf(slot, recipe.sizes));
  const int64_t room = form.ProductOf(pattern.limits, recipe.sizes);
  const int64_t columns = pattern.indices && limits.size() > 1 ? limits.back() : 1;
  Ints offsets = DrawOffsets(pattern, form.ProductOf(pattern.count, recipe.sizes), room, columns,
                             options.probe, recipe.even, random);
  if (options.mirrored) {
    std::ranges::reverse(offsets);
    for (int64_t& offset : offsets) offset = room - 1 - offset;
  }

  const auto give = [&](size_t p, const Ints& ints) {
    Tensor& tensor = call.inputs[form.parts[p].input][form.parts[p].element];
    tensor = TensorOf(ints, tensor.dtype(), tensor.shape());
  };
  if (pattern.indices) {
    Ints indices = IndicesOf(pattern, offsets, limits);
    if (pattern.lowest < 0 && pattern.may_be_unsorted) {
      for (int64_t& index : indices) index = random.OneIn(8) ? pattern.lowest : index;
    }
    give(*pattern.indices, indices);
  }
  if (!pattern.pointers) return;
  const int64_t batch = pattern.batch_pointers ? limits[0] : 1;
  const int64_t rows = limits[pattern.batch_pointers ? 1 : 0];
  give(*pattern.pointers, PointersOf(offsets, batch, rows, columns));
  if (pattern.batch_pointers)
    give(*pattern.batch_pointers, PointersOf(offsets, 1, batch, rows * columns));
}

}  // namespace sporadic::kit
