#include <sporadic/internal/divider.h>
#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

/// A scalar `values` serves every entry. Of duplicates, only the last is written. Without a
/// `filler`, other elements are zero or empty.
template <class Element>
void Densify(KernelContext& context, Coordinates x, const Tensor& values, const Tensor* filler) {
  const Shape& shape = context.output_shape(0);
  WriteElements<Element>(context, 0, shape, [&](Buffer<Element> out) {
    FillWith<Element>(context, out, shape.size(), filler);
    const Sorted sorted =
        SortKeys(context, RowMajorOffsets(context, x, shape), BitsBelow(shape.size()));
    const Buffer<const Element> in = ElementsOf<Element>(context, values);
    const int64_t step = values.rank();
    ForEach(context, x.size, [=] __device__(int64_t i) {
      if (i + 1 == x.size || sorted.keys[i + 1] != sorted.keys[i])
        out[sorted.keys[i]] = in[sorted.order[i] * step];
    });
  });
}

void CooToDense(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  DispatchElement(context.output_dtype(0), [&]<class Element>() {
    Densify<Element>(context, x, context.input(1), nullptr);
  });
}

void CooToDenseV2(KernelContext& context) {
  const Coordinates x =
      CheckedCoordinates(context, "indices", context.input(0), DimsIn(context.input(1)));
  if (AttrOf<bool>(context, "validate_indices")) CheckCanonical(context, "indices", x);
  DispatchElement(context.output_dtype(0), [&]<class Element>() {
    Densify<Element>(context, x, context.input(2), &context.input(3));
  });
}

void CheckDivisors(KernelContext& context, const Tensor& divisors, const Shape& shape,
                   Ints offsets) {
  const Finding zero = FindZero(context, divisors);
  if (!zero) return;
  const Ints dims = Upload(context, shape);
  RefuseAt(context, zero,
           "x2[" + Placeholders(shape.rank()) + "] is zero, and would divide entry {}",
           [=] __device__(int64_t n, Numbers numbers) {
             NotePosition(numbers, dims, offsets[n]);
             numbers(n);
           });
}

template <Operation kOperation>
void Cwise(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Tensor& dense = context.input(3);
  const Ints offsets = Offsets(context, x, BroadcastStrides(dense.shape(), x.rank));
  Tensor& y = context.AllocateOutput(0);
  Take(context, dense, offsets, y);
  if (kOperation == Operation::kDivide) CheckDivisors(context, y, dense.shape(), offsets);
  Combine(context, kOperation, context.input(1), y);
}

void DenseAdd(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  Tensor& y = context.AllocateOutput(0);
  Permute(context, context.input(3), {}, y);
  AddAt(context, RowMajorOffsets(context, x, y.shape()), context.input(1), y);
}

template <Function kFunction>
void ReduceEntries(KernelContext& context) {
  static_assert(IsFold(kFunction));
  const Coordinates x = CheckedCoo(context);
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Shape kept = KeptDims(context.node().attrs, DimsIn(context.input(2)));
  const Groups groups = GroupByKey(context, RowMajorOffsets(context, x, kept), result.size());
  FoldGroups(context, kFunction, groups, context.input(1), result, Start::kFirstOrZero);
}

void SparseSoftmax(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Groups groups = FindPaddedRuns(context, x, Leading(DimsIn(context.input(2)), x.rank - 1));
  Tensor& y = context.AllocateOutput(0);
  if (groups.order.is_identity()) return Softmax(context, groups.pointers, context.input(1), y);
  Tensor sorted = Permuted(context, context.input(1), groups.order);
  Softmax(context, groups.pointers, sorted, sorted);
  Put(context, sorted, groups.order.positions, y);
}

void Reorder(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Order order = SortedOrder(context, x, DimsIn(context.input(2)));
  if (order.is_identity()) {
    context.SetOutput(0, context.input(0));
  } else {
    SetRows(context, 0, x, order, x.size);
  }
  PermuteOutput(context, 1, context.input(1), order);
}

void ReshapeCoo(KernelContext& context) {
  const Shape dims = DimsIn(context.input(1));
  const Coordinates x = CheckedCoordinates(context, "indices", context.input(0), dims);
  const Shape new_dims = DimsIn(context.output(1));
  if (new_dims == dims) return context.SetOutput(0, context.input(0));
  const Span<int64_t> out = Out<int64_t>(context.AllocateOutput(0));
  // A GPU has yet to refuse the entries of a shape without elements.
  if (out.empty() || std::find(new_dims.begin(), new_dims.end(), 0) != new_dims.end()) return;
  const Shape old_strides = BroadcastStrides(dims, x.rank);
  const std::vector<Divider> by_new_dims(new_dims.begin(), new_dims.end());
  const Ints strides = Upload(context, old_strides);
  const Span<const Divider> dividers = Upload(context, by_new_dims);
  const int64_t rank = new_dims.rank();
  ForEach(context, x.size, [=] __device__(int64_t n) {
    uint64_t offset = 0;
    for (int64_t d = 0; d < x.rank; ++d) offset += x(n, d) * strides[d];
    for (int64_t d = rank - 1; d > 0; --d) {
      const auto [quotient, remainder] = dividers[d](offset);
      out[n * rank + d] = remainder;
      offset = quotient;
    }
    out[n * rank] = static_cast<int64_t>(offset);
  });
}

template <class Element>
void SetJoinedValues(KernelContext& context, Order order, int64_t count) {
  const Span<Element> values = Scratch<Element>(context, count);
  int64_t first = 0;
  for (size_t k = 0; k < context.list_size(1); first += context.input(1, k++).size()) {
    const Buffer<const Element> piece = ElementsOf<Element>(context, context.input(1, k));
    Generate(context, values.subspan(first, context.input(1, k).size()),
             [=] __device__(int64_t n) { return piece[n]; });
  }
  WriteElements<Element>(context, 1, {count}, [&](Buffer<Element> out) {
    ForEach(context, count, [=] __device__(int64_t i) { out[i] = values[order[i]]; });
  });
}

void ConcatCoo(KernelContext& context) {
  const Shape dims = DimsIn(context.output(2));
  const int64_t rank = dims.rank();
  const int64_t axis = (AttrOf<int64_t>(context, "concat_dim") + rank) % rank;
  const Span<int64_t> indices = Scratch<int64_t>(context, context.output_shape(0).size());
  Coordinates joined{indices, 0, rank};
  Shape origin = BroadcastStrides({}, rank);  // All zero.
  for (size_t k = 0; k < context.list_size(0); ++k) {
    const Shape own = DimsIn(context.input(2, k));
    const Coordinates piece =
        CheckedCoordinates(context, ElementName("sp_input_indices", k), context.input(0, k), own);
    CopyRows(context, piece, {}, piece.size, indices.subspan(joined.size * rank, piece.size * rank),
             origin);
    joined.size += piece.size;
    origin[axis] -= own[axis];
  }
  const Order order = SortedOrder(context, joined, dims);
  SetRows(context, 0, joined, order, joined.size);
  DispatchElement(context.output_dtype(1),
                  [&]<class Element>() { SetJoinedValues<Element>(context, order, joined.size); });
}

void SplitCoo(KernelContext& context) {
  const Coordinates x = CheckedCoo(context, 1);
  const int64_t axis = (context.input(0).integer(0) + x.rank) % x.rank;
  const int64_t dim = context.input(3).integer(axis);
  const int64_t count = std::ssize(context.node().outputs[0]);
  const int64_t length = dim / count;
  const int64_t longer = dim % count;  // So many pieces, the first ones, have one more.
  const int64_t boundary = longer * length + longer;
  const Divider by_short(length);
  const Divider by_long(longer > 0 ? length + 1 : 1);
  const Span<int64_t> piece_of = Tabulate(context, x.size, [=] __device__(int64_t n) {
    const int64_t position = x(n, axis);
    return static_cast<int64_t>(position < boundary ? by_long(position).quotient
                                                    : by_short(position - longer).quotient);
  });
  const Groups pieces = GroupByKey(context, piece_of, count);
  const Ints entries = pieces.order.Spelled(context, x.size);
  const auto pointers = Download(context, pieces.pointers);
  Shape origin = BroadcastStrides({}, x.rank);  // All zero.
  for (int64_t k = 0; k < count; ++k) {
    const Ints own = entries.subspan(pointers[k], pointers[k + 1] - pointers[k]);
    origin[axis] = k * length + std::min(k, longer);
    SetRows(context, OutputId(0, k), x, {own}, std::ssize(own), origin);
    TakeOutput(context, OutputId(1, k), context.input(2), own);
  }
}

template <class Rank>
Ints EntriesInside(KernelContext& context, Coordinates x, Rank rank, Ints start, Ints size) {
  return Select(context, x.size, [=] __device__(int64_t n) {
    bool is_inside = true;
    for (int64_t d = 0; d < rank; ++d)
      is_inside &= !IsOutside(x.elements[n * rank + d] - start[d], size[d]);
    return is_inside;
  });
}

void SliceCoo(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Shape start = DimsIn(context.input(3));
  const Shape size = DimsIn(context.output(2));
  const Ints kept = DispatchRank(x.rank, [&](auto rank) {
    return EntriesInside(context, x, rank, Upload(context, start), Upload(context, size));
  });
  SetRows(context, 0, x, {kept}, std::ssize(kept), start);
  TakeOutput(context, 1, context.input(1), kept);
}

void FillEmptyRowsGrad(KernelContext& context) {
  const Tensor& gradient = context.input(1);
  CheckInRange(context, IndexInput(context, 0), {gradient.size(), "the length of grad_values"});
  const Ints places = In<int64_t>(context.input(0));
  TakeOutput(context, 0, gradient, places);

  const Span<bool> is_named =
      Tabulate<bool>(context, gradient.size(), [] __device__(int64_t) { return false; });
  ForEach(context, std::ssize(places), [=] __device__(int64_t n) { SetFlag(is_named[places[n]]); });
  const Ints added =
      Select(context, gradient.size(), [=] __device__(int64_t i) { return !is_named[i]; });
  const int64_t count = std::ssize(added);
  Tensor& total = context.AllocateOutput(1);
  if (gradient.dtype() == DType::kBool) {
    const Span<const bool> flags = In<bool>(gradient);
    const Span<bool> any = Out<bool>(total);
    Clear(context, total);
    return ForEach(context, count, [=] __device__(int64_t i) {
      if (flags[added[i]]) SetFlag(any[0]);
    });
  }
  const Pointers one_group = Tabulate(context, 2, [=] __device__(int64_t i) { return i * count; });
  Tensor sum = TensorAt(total.mutable_data(), total.dtype(), {1});
  SumGroups(context, {one_group, {added}}, gradient, sum);
}

const KernelRegistration kUnifiedCooKernels[] = {
    OnDevice(kPrimSparseToDense, CooToDense),
    OnDevice(kPrimSparseToDenseV2, CooToDenseV2),
    OnDevice(kPrimSparseDenseCwiseAdd, Cwise<Operation::kAdd>),
    OnDevice(kPrimSparseDenseCwiseMul, Cwise<Operation::kMultiply>),
    OnDevice(kPrimSparseDenseCwiseDiv, Cwise<Operation::kDivide>),
    OnDevice(kPrimSparseTensorDenseAdd, DenseAdd),
    OnDevice(kPrimSparseReduceSum, ReduceEntries<Function::kAdd>),
    OnDevice(kPrimSparseReduceMax, ReduceEntries<Function::kMaximum>),
    OnDevice(kPrimSparseSoftmax, SparseSoftmax),
    OnDevice(kPrimSparseReorder, Reorder),
    OnDevice(kPrimSparseReshape, ReshapeCoo),
    OnDevice(kPrimSparseConcat, ConcatCoo),
    OnDevice(kPrimSparseSplit, SplitCoo),
    OnDevice(kPrimSparseSlice, SliceCoo),
    OnDevice(kPrimSparseFillEmptyRowsGrad, FillEmptyRowsGrad),
};

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
