#include "algorithms/sliced_matrix.h"

#include <bit>
#include <cstring>

#include "algorithms/elements.h"
#include "algorithms/radix_sort.h"

namespace sporadic::cpu {
namespace {

/// Each length of piece leaves a block one slice that is not full, so there are few lengths.
constexpr int64_t kLongestPiece = 32;
/// The error of a sum grows with its number of pieces.
constexpr int64_t kLongestInFloat32 = 64 * kLongestPiece;
constexpr int64_t kBlockEntries = int64_t{1} << 16;
/// A smaller vector is near enough to the core in any order.
constexpr int64_t kFewestRenumbered = int64_t{1} << 15;

struct Piece {
  int64_t length;
  int64_t skipped;  ///< Of its row's entries.
  int32_t row;      ///< In its block.

  auto operator<=>(const Piece&) const = default;
};

/// In an order that keeps a band's pieces together.
CountedVector<Piece> PiecesOf(Pointers rows, const Memory& memory) {
  CountedVector<Piece> pieces(memory);
  pieces.reserve(RowCount(rows) + (rows.back() - rows.front()) / kLongestPiece);
  for (int32_t row = 0; row < RowCount(rows); ++row) {
    const int64_t length = rows[row + 1] - rows[row];
    for (int64_t skipped = 0; skipped < length; skipped += kLongestPiece) {
      pieces.push_back({std::min(kLongestPiece, length - skipped), skipped, row});
    }
  }
  std::ranges::sort(pieces);
  return pieces;
}

/// Column c of `columns` is column `numbers[c]` of this, unless there are no numbers.
struct Pattern {
  Pointers rows;
  Indices columns;
  std::span<const int32_t> numbers;

  int64_t entry(const Piece& piece, int64_t step) const {
    return rows[piece.row] + piece.skipped + step;
  }
  int32_t column(const Piece& piece, int64_t step) const {
    const int64_t given = columns[entry(piece, step)];
    return numbers.empty() ? static_cast<int32_t>(given) : numbers[given];
  }
};

/// Whether `next` is `piece` moved one row down and one column right.
bool ContinuesBand(const Pattern& pattern, const Piece& piece, const Piece& next) {
  if (next.length != piece.length || next.row != piece.row + 1) return false;
  for (int64_t j = 0; j < piece.length; ++j) {
    if (pattern.column(next, j) - pattern.column(piece, j) != 1) return false;
  }
  return true;
}

/// Also puts `pieces` into the order of those slices.
std::vector<Slice> CutSlices(const Pattern& pattern, std::span<Piece> pieces) {
  std::vector<Slice> slices;
  std::vector<Piece> others;
  size_t placed = 0;
  size_t band = 0;  // Where the latest starts.
  for (size_t end = 1; end <= pieces.size(); ++end) {
    if (end - band == Slice::kLanes) {
      slices.push_back({static_cast<uint8_t>(pieces[band].length), Slice::kLanes, true});
      while (band < end) pieces[placed++] = pieces[band++];
    } else if (end == pieces.size() || !ContinuesBand(pattern, pieces[end - 1], pieces[end])) {
      while (band < end) others.push_back(pieces[band++]);
    }
  }
  for (const Piece& piece : others) {
    if (slices.empty() || slices.back().pieces == Slice::kLanes ||
        slices.back().steps != piece.length) {
      slices.push_back({static_cast<uint8_t>(piece.length), 0, false});
    }
    ++slices.back().pieces;
    pieces[placed++] = piece;
  }
  return slices;
}

template <class Element>
void WriteSlices(const Pattern& pattern, const Element* given, std::span<const Slice> slices,
                 const Piece* pieces, int32_t* indices, Element* values) {
  for (const Slice slice : slices) {
    const int64_t kept = slice.is_banded ? 1 : Slice::kLanes;
    for (int64_t lane = 0; lane < Slice::kLanes; ++lane) {
      const Piece& piece = pieces[std::min<int64_t>(lane, slice.pieces - 1)];
      if (lane < kept) indices[lane] = piece.row;
      for (int64_t j = 0; j < slice.steps; ++j) {
        if (lane < kept) indices[(1 + j) * kept + lane] = pattern.column(piece, j);
        values[j * Slice::kLanes + lane] = given[pattern.entry(piece, j)];
      }
    }
    pieces += slice.pieces;
    indices += slice.index_count();
    values += slice.value_count();
  }
}

/// The columns in use, the fullest first, if an eighth of all has most entries; else nothing.
CountedVector<int64_t> ColumnsByUse(KernelContext& context, const Indices& columns, int64_t width) {
  CountedVector<int64_t> used(context.lasting_memory());
  if (width < kFewestRenumbered || width > columns.size() / 4) return used;
  CountedVector<uint64_t> counts(width, context.working_memory());
  Heartbeat beat(context);
  for (int64_t k = 0; k < columns.size(); ++k, beat()) ++counts[columns[k]];
  // Roughly equal ones keep their order, so the vector is permuted in a few passes from its start.
  const auto emptiness = [&](int64_t column) { return std::countl_zero(counts[column]); };
  const Order order = SortKeys(context, Tabulate<int64_t>(context, width, emptiness), 7).order;
  uint64_t in_fullest = 0;
  for (int64_t i = 0; i < width / 8; ++i) in_fullest += counts[order[i]];
  if (2 * static_cast<int64_t>(in_fullest) <= columns.size()) return used;
  used.resize(width - std::ranges::count(counts, 0));
  for (int64_t i = 0; i < std::ssize(used); ++i) used[i] = order[i];
  return used;
}

}  // namespace

SlicedMatrix::SlicedMatrix(KernelContext& context, Pointers rows, const Indices& columns,
                           int64_t width, const Tensor& values)
    : old_columns_(ColumnsByUse(context, columns, width)) {
  CountedVector<int32_t> numbers(old_columns_.empty() ? 0 : width, context.working_memory());
  for (int32_t i = 0; i < std::ssize(old_columns_); ++i) numbers[old_columns_[i]] = i;
  const auto pattern_of = [&](const Block& block) {
    return Pattern{rows.subspan(block.first_row, block.rows + 1), columns, numbers};
  };

  // An even number of equal blocks, or a small matrix would leave one of two threads idle.
  const int64_t work = rows.back() + RowCount(rows);
  const RowTasks tasks(
      rows, std::max(kBlockEntries / 8, CeilDiv(work, 2 * CeilDiv(work, 2 * kBlockEntries))));
  blocks_.resize(tasks.count(), {CountedVector<Slice>(context.lasting_memory())});
  std::vector pieces(blocks_.size(), CountedVector<Piece>(context.working_memory()));
  context.ParallelFor(tasks.count(), [&](int64_t task) {
    Block& block = blocks_[task];
    block.first_row = tasks.first_row(task);
    block.rows = tasks.first_row(task + 1) - block.first_row;
    pieces[task] = PiecesOf(pattern_of(block).rows, context.working_memory());
    const std::vector<Slice> slices = CutSlices(pattern_of(block), pieces[task]);
    block.slices.assign(slices.begin(), slices.end());
  });

  int64_t index_count = 0;
  int64_t value_count = 0;
  for (Block& block : blocks_) {
    if (values.dtype() == DType::kFloat32 &&
        LongestRow(context, pattern_of(block).rows) > kLongestInFloat32) {
      block.first_total = std::exchange(total_count_, total_count_ + block.rows);
    }
    block.first_index = index_count;
    block.first_value = value_count;
    for (const Slice slice : block.slices) {
      index_count += slice.index_count();
      value_count += slice.value_count();
    }
  }
  indices_ = LastingTensor(context, DType::kInt32, index_count);
  values_ = LastingTensor(context, values.dtype(), value_count);
  Dispatch<DType::kFloat32 | DType::kFloat64>(values.dtype(), [&]<class T>() {
    context.ParallelFor(tasks.count(), [&, indices = MutableData<int32_t>(indices_),
                                        out = MutableData<T>(values_)](int64_t task) {
      const Block& block = blocks_[task];
      WriteSlices(pattern_of(block), Data<T>(values), block.slices, pieces[task].data(),
                  indices + block.first_index, out + block.first_value);
    });
  });
}

void SlicedMatrix::Multiply(KernelContext& context, const Tensor& vector, Tensor& output) const {
  const void* elements = vector.data();
  if (!old_columns_.empty()) {
    Tensor renumbered = ScratchTensor(context, vector.dtype(), {std::ssize(old_columns_)});
    Take(context, vector, old_columns_, renumbered);
    elements = renumbered.data();
  }
  const DType dtype = values_.dtype();
  const int64_t size = SizeOf(dtype);
  double* const totals = context.Scratch<double>(total_count_).data();
  context.ParallelFor(std::ssize(blocks_), [&, out = MutableData<char>(output)](int64_t task) {
    const Block& block = blocks_[task];
    char* const rows = out + block.first_row * size;
    double* const wide = block.first_total ? totals + *block.first_total : nullptr;
    void* const sums = wide != nullptr ? static_cast<void*>(wide) : rows;
    const DType summed = wide != nullptr ? DType::kFloat64 : dtype;
    std::memset(sums, 0, block.rows * SizeOf(summed));
    ChooseMultiplySlices(dtype,
                         summed)({block.slices, Data<int32_t>(indices_) + block.first_index,
                                  Data<char>(values_) + block.first_value * size, elements, sums});
    if (wide != nullptr) std::copy_n(wide, block.rows, reinterpret_cast<float*>(rows));
  });
}

}  // namespace sporadic::cpu
