#include <sporadic/internal/array.h>
#include <sporadic/internal/reduction.h>

#include "algorithms/strided.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

void CopyView(KernelContext& context) {
  const Tensor& x = context.input(0);
  const int64_t size = context.output_shape(0).size();
  const Strided view = size > 0 ? ViewOf(context) : Strided();
  if (size == x.size() && (size == 0 || view.is_contiguous())) return Relabel(context);
  Tensor& result = context.AllocateOutput(0);
  if (size == 0) return;
  int64_t runs = view.strides[-1] == 1 ? view.offset | view.dims[-1] : 1;
  for (int64_t d = 0; d < view.dims.rank() - 1; ++d) runs |= view.strides[d];
  const int64_t bytes = WordBytes(x.dtype(), runs);
  const Walker walker(context, InPacks(view, bytes / SizeOf(x.dtype())));
  DispatchWord(bytes,
               [&]<class Word>() { MoveWords(context, In<Word>(x), Out<Word>(result), walker); });
}

/// Where the piece starts in each row of the result, in words.
template <class Word>
struct Piece {
  Span<const Word> words;
  int64_t left;
  int64_t width;
};

template <class Word>
void JoinWords(KernelContext& context, int64_t rows, Span<Word> out) {
  std::vector<Piece<Word>> listed;
  int64_t width = 0;
  for (size_t k = 0; k < context.list_size(0); ++k) {
    const Span<const Word> words = In<Word>(context.input(0, k));
    if (!words.empty()) listed.push_back({words, width, words.size() / rows});
    width += words.size() / rows;
  }
  const Span<const Piece<Word>> pieces = Upload(context, listed);
  const Divider by_row(width);
  Generate(context, out, [=] __device__(int64_t i) {
    const Divider::Result at = by_row(i);
    const Piece<Word>& piece =
        pieces[PartitionPoint(1, pieces.size(),
                              [&](int64_t k) { return pieces[k].left <= at.remainder; }) -
               1];
    return piece.words[static_cast<int64_t>(at.quotient) * piece.width + at.remainder - piece.left];
  });
}

/// Concat and Stack.
void JoinPieces(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const int64_t rows = SplitAtAxis(result.shape(), context.node().attrs).outer;
  int64_t widths = 0;
  for (size_t k = 0; k < context.list_size(0); ++k) widths |= context.input(0, k).size() / rows;
  DispatchWord(WordBytes(result.dtype(), widths),
               [&]<class Word>() { JoinWords(context, rows, Out<Word>(result)); });
}

/// The word of `params` for each word of a gather's result. It reports an index that is outside.
struct GatheredWord {
  __device__ int64_t operator()(int64_t i) const {
    const Divider::Result at = by_row(i);
    auto position = static_cast<int64_t>(at.quotient);
    int64_t first_row = 0;
    if (has_outer) {
      const Divider::Result outer = by_count(position);
      first_row = static_cast<int64_t>(outer.quotient) * length;
      position = static_cast<int64_t>(by_batch(outer.quotient).quotient) * count + outer.remainder;
    }
    int64_t index = indices[position];
    if (IsOutside(index, length)) {
      alarm(position);
      index = 0;
    }
    return (first_row + index) * width + at.remainder;
  }

  Indices indices;
  Alarm alarm;
  int64_t length;
  int64_t width;
  Divider by_row{width};
  bool has_outer = false;
  int64_t count = 0;
  Divider by_count = {};
  Divider by_batch = {};
};

/// The layout has rows, and the first input elements.
void GatherWords(KernelContext& context, const Indices& indices, const GatherLayout& layout) {
  Tensor& result = context.AllocateOutput(0);
  const int64_t bytes = WordBytes(result.dtype(), result.size() / layout.rows());
  const GatheredWord source{.indices = indices,
                            .alarm = Alarm(context),
                            .length = layout.length,
                            .width = result.byte_size() / bytes / layout.rows(),
                            .has_outer = layout.outer > 1,
                            .count = layout.count,
                            .by_count = Divider(layout.count),
                            .by_batch = Divider(layout.outer_per_batch)};
  DispatchWord(bytes, [&]<class Word>() {
    MoveWords(context, In<Word>(context.input(0)), Out<Word>(result), source);
  });
}

void GatherSlices(KernelContext& context) {
  const auto [params, given] = context.inputs<2>();
  const Indices indices = IndexInput(context, 1);
  const GatherLayout layout(params.shape(), given.shape(), context.node().attrs);
  const bool moves = params.size() > 0 && given.size() > 0;
  if (!moves || !IsHasty(context))
    CheckInRange(context, indices, {layout.length, "the dim axis of params"});
  if (moves) return GatherWords(context, indices, layout);
  context.AllocateOutput(0);
}

const bool kStridedKernels = [] {
  for (const PrimitivePtr* primitive : kStridedOperators) OnDevice(*primitive, CopyView);
  return true;
}();

const KernelRegistration kArrayKernels[] = {
    OnDevice(kPrimConcat, JoinPieces),
    OnDevice(kPrimStack, JoinPieces),
    OnDevice(kPrimGather, GatherSlices),
};

}  // namespace

void TakeRows(KernelContext& context, Ints rows) {
  if (context.output_shape(0).size() == 0 || context.input(0).size() == 0) {
    context.AllocateOutput(0);
    return;
  }
  const int64_t width = context.output_shape(0).size() / rows.size();
  const Attrs plain{{"axis", int64_t{0}}, {"batch_dims", int64_t{0}}};
  GatherWords(context, rows, GatherLayout({context.input(0).size() / width}, {rows.size()}, plain));
}

}  // namespace sporadic::gpu
