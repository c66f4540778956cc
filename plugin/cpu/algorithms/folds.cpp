#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// Longer dims are reduced in pieces, and then the pieces: in parallel, and with less rounding.
constexpr int64_t kRowPiece = 4096;
constexpr int64_t kColumnPiece = 128;
constexpr int64_t kColumnsAtOnce = 1024;

/// Calls `body.operator()<T, kFunction>()`.
template <class Body>
void DispatchFold(DType working, Function function, const Body& body) {
  Dispatch<kWorkingDTypes>(working, [&]<class T>() {
    switch (function) {
      case Function::kAdd: return body.template operator()<T, Function::kAdd>();
      case Function::kMul: return body.template operator()<T, Function::kMul>();
      case Function::kMaximum: return body.template operator()<T, Function::kMaximum>();
      case Function::kMinimum: return body.template operator()<T, Function::kMinimum>();
      default: Fail(ErrorKind::kInternal, "function {} cannot reduce", static_cast<int>(function));
    }
  });
}

template <Function kFunction, class T>
void FoldInto(T* __restrict totals, const T* row, int64_t width) {
  for (int64_t j = 0; j < width; ++j) totals[j] = Apply(kFunction, totals[j], row[j]);
}

template <Function kFunction, class T>
T FoldRow(const T* row, int64_t length) {
  constexpr int64_t kLanes = 16;
  int64_t i = 1;
  T total = row[0];
  if (length >= 2 * kLanes) {
    T lanes[kLanes];
    std::copy_n(row, kLanes, lanes);
    for (i = kLanes; i + kLanes <= length; i += kLanes) FoldInto<kFunction>(lanes, row + i, kLanes);
    total = FoldRow<kFunction>(lanes, kLanes);
  }
  for (; i < length; ++i) total = Apply(kFunction, total, row[i]);
  return total;
}

template <Function kFunction, class T>
void FoldPieces(const KernelContext& context, const T* in, AxisSplit split, int64_t piece_length,
                T* out) {
  const int64_t pieces = CeilDiv(split.length, piece_length);
  const int64_t panels = CeilDiv(split.inner, kColumnsAtOnce);
  const auto fold_piece = [=](int64_t job) {
    const int64_t piece = panels == 1 ? job : job / panels;
    const int64_t outer = pieces == 1 ? piece : piece / pieces;
    const int64_t first = (piece - outer * pieces) * piece_length;
    const int64_t length = std::min(piece_length, split.length - first);
    const int64_t column = (job - piece * panels) * kColumnsAtOnce;
    const T* const rows = in + (outer * split.length + first) * split.inner + column;
    T* const totals = out + piece * split.inner + column;
    if (split.inner == 1) {
      *totals = FoldRow<kFunction>(rows, length);
      return;
    }
    const int64_t width = std::min(kColumnsAtOnce, split.inner - column);
    std::copy_n(rows, width, totals);
    for (int64_t i = 1; i < length; ++i) FoldInto<kFunction>(totals, rows + i * split.inner, width);
  };
  ForEach(context, split.outer * pieces * panels, fold_piece,
          std::min(split.length, piece_length) * std::min(split.inner, kColumnsAtOnce) / 2);
}

}  // namespace

Tensor FoldAxis(KernelContext& context, Function function, Tensor x, AxisSplit split) {
  const int64_t piece_length = split.inner == 1 ? kRowPiece : kColumnPiece;
  while (split.length > 1) {
    const int64_t pieces = CeilDiv(split.length, piece_length);
    Tensor totals = ScratchTensor(context, x.dtype(), {split.outer, pieces, split.inner});
    DispatchFold(x.dtype(), function, [&]<class T, Function kFunction>() {
      FoldPieces<kFunction>(context, Data<T>(x), split, piece_length, MutableData<T>(totals));
    });
    x = std::move(totals);
    split.length = pieces;
  }
  return x;
}

void FoldWidenedGroups(KernelContext& context, Function function, const Groups& groups,
                       const Tensor& rows, DType dtype, Start start, Tensor& totals) {
  const int64_t width = totals.size() / groups.size();
  const NanRule nans(context.node());
  DispatchFold(rows.dtype(), function, [&]<class T, Function kFunction>() {
    const T neutral = Neutral<T>(function, dtype, start == Start::kNeutral);
    const auto fold_group = [=, in = Data<T>(rows), out = MutableData<T>(totals)](
                                int64_t g, int64_t begin, int64_t end) {
      std::fill_n(out + g * width, width,
                  begin == end && start == Start::kFirstOrZero ? 0 : neutral);
      for (int64_t i = begin; i < end; ++i)
        FoldInto<kFunction>(out + g * width, in + groups.order[i] * width, width);
      if constexpr (std::is_floating_point_v<T>) {
        for (int64_t c = 0; !nans.spreads() && c < width; ++c) {
          const auto term = [&](int64_t k) { return in[groups.order[begin + k] * width + c]; };
          T& total = out[g * width + c];
          if (IsNaN(total)) total = nans.Refold<T>(kFunction, end - begin, c, width, term);
        }
      }
    };
    ForEachRow(context, groups.pointers, fold_group, width);
  });
}

}  // namespace sporadic::cpu
