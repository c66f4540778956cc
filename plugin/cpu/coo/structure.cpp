#include <sporadic/ops/coo.h>

#include <ranges>
#include <vector>

#include "algorithms/divider.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// Gives an output: some rows of `x`, counted from `origin`.
void SetRows(KernelContext& context, OutputId output, const Coordinates& x, Order order,
             int64_t count, const int64_t* origin = nullptr) {
  Tensor& indices = context.AllocateOutput(output, {count, x.rank});
  CopyRows(context, x, order, count, MutableData<int64_t>(indices), origin);
}

void Reorder(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Order order = SortedOrder(context, x, x.rank);
  if (order.is_identity()) {
    context.SetOutput(0, context.input(0));
  } else {
    SetRows(context, 0, x, order, x.size);
  }
  PermuteOutput(context, 1, context.input(1), order);
}

void Reshape(KernelContext& context) {
  const auto [indices, shape] = context.inputs<2>();
  const Coordinates x = CheckedCoordinates(context, "indices", indices, DimsIn(shape));
  const Shape new_dims = DimsIn(context.output(1));
  if (new_dims == x.dims) return context.SetOutput(0, indices);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  const std::vector<Divider> dividers(new_dims.begin(), new_dims.end());
  const Shape strides = BroadcastStrides(x.dims, x.rank);
  ForEach(context, x.size, [&, out = MutableData<int64_t>(y), rank = new_dims.rank()](int64_t n) {
    uint64_t offset = 0;
    for (int64_t d = 0; d < x.rank; ++d) offset += x[n][d] * strides[d];
    for (int64_t d = rank - 1; d > 0; --d) {
      const auto [quotient, remainder] = dividers[d](offset);
      out[n * rank + d] = remainder;
      offset = quotient;
    }
    out[n * rank] = static_cast<int64_t>(offset);
  });
}

class Concat final : public KernelMod {
 public:
  void Init(const InitContext& context) override { axis_ = context.attr<int64_t>("concat_dim"); }

  void Launch(KernelContext& context) const override {
    const Coordinates joined = JoinIndices(context);
    const Order order = SortedOrder(context, joined, joined.rank);
    SetRows(context, 0, joined, order, joined.size);
    DispatchElement(context.output_dtype(1), [&]<class Element>() {
      Element* const values = context.Scratch<Element>(joined.size).data();
      Element* next = values;
      for (size_t k = 0; k < context.list_size(1); ++k) {
        const Tensor& piece = context.input(1, k);
        ForEach(context, piece.size(),
                [next, in = ElementsOf<Element>(context, piece)](int64_t n) { next[n] = in[n]; });
        next += piece.size();
      }
      WriteElements<Element>(context, 1, {joined.size}, [&](Element* out) {
        ForEach(context, joined.size, [=](int64_t i) { out[i] = values[order[i]]; });
      });
    });
  }

 private:
  Coordinates JoinIndices(KernelContext& context) const {
    const Shape& shape = context.output_shape(0);
    int64_t* next = context.Scratch<int64_t>(shape.size()).data();
    Coordinates joined{next, shape[0], shape[1], DimsIn(context.output(2))};
    const int64_t axis = axis_ < 0 ? axis_ + joined.rank : axis_;
    std::vector<int64_t> origin(joined.rank);
    for (size_t k = 0; k < context.list_size(0); ++k) {
      const Coordinates piece =
          CheckedCoordinates(context, fmt::format("sp_input_indices[{}]", k), context.input(0, k),
                             DimsIn(context.input(2, k)));
      CopyRows(context, piece, {}, piece.size, next, origin.data());
      next += piece.size * piece.rank;
      origin[axis] -= piece.dims[axis];
    }
    return joined;
  }

  int64_t axis_ = 0;
};

void Split(KernelContext& context) {
  const Coordinates x = CheckedCoo(context, 1);
  const int64_t axis = (context.input(0).integer(0) + x.rank) % x.rank;
  const int64_t count = std::ssize(context.node().outputs[0]);
  const int64_t length = x.dims[axis] / count;
  const int64_t longer = x.dims[axis] % count;  // So many pieces, the first ones, have one more.
  const int64_t boundary = longer * length + longer;
  const auto piece_of = [=, data = x.data + axis, rank = x.rank, by_short = Divider(length),
                         by_long = Divider(longer > 0 ? length + 1 : 1)](int64_t n) {
    const int64_t position = data[n * rank];
    return static_cast<int64_t>(position < boundary ? by_long(position).quotient
                                                    : by_short(position - longer).quotient);
  };
  const Groups pieces = GroupByKey(context, Tabulate<int64_t>(context, x.size, piece_of), count);
  const std::span<const int64_t> entries = pieces.order.Spelled(context, x.size);

  std::vector<int64_t> origin(x.rank);
  for (int64_t k = 0; k < count; ++k) {
    const auto own =
        entries.subspan(pieces.pointers[k], pieces.pointers[k + 1] - pieces.pointers[k]);
    origin[axis] = k * length + std::min(k, longer);
    SetRows(context, OutputId(0, k), x, {own}, std::ssize(own), origin.data());
    TakeOutput(context, OutputId(1, k), context.input(2), own);
  }
}

void Slice(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const auto* start = Data<int64_t>(context.input(3));
  const std::span<int64_t> kept = WithRank(x.rank, [&](auto rank) {
    return Select(context, x.size,
                  [=, data = x.data, size = Data<int64_t>(context.output(2))](int64_t n) {
                    bool is_inside = true;
                    for (int64_t d = 0; d < rank; ++d) {
                      is_inside &= static_cast<uint64_t>(data[n * rank + d] - start[d]) <
                                   static_cast<uint64_t>(size[d]);
                    }
                    return is_inside;
                  });
  });
  SetRows(context, 0, x, {kept}, std::ssize(kept), start);
  TakeOutput(context, 1, context.input(1), kept);
}

/// For each row of `window`, the entry of `x` that it came from.
std::span<int64_t> MatchWindow(KernelContext& context, const Coordinates& x,
                               const Coordinates& window, const int64_t* start) {
  // Subtracting cannot overflow, where adding `start` could.
  const auto compare = [&](int64_t n, int64_t j) {
    int64_t d = 0;
    while (d + 1 < x.rank && x[n][d] - start[d] == window[j][d]) ++d;
    return x[n][d] - start[d] <=> window[j][d];
  };
  const std::span<int64_t> sources = context.Scratch<int64_t>(window.size);
  const auto match = [&](int64_t n, int64_t begin, int64_t end) {
    for (int64_t j = begin; j < end; ++j) {
      while (n < x.size && std::is_neq(compare(n, j))) ++n;
      if (n == x.size) {
        Fail("new_indices[{}] + start matches no row of indices after the previous match", j);
      }
      sources[j] = n++;
    }
  };
  if (window.size <= kChunkSize || !IsCanonical(context, x) || !IsCanonical(context, window)) {
    match(0, 0, window.size);  // Each match depends on the one before.
    return sources;
  }
  ForEachChunk(context, window.size, [&](int64_t begin, int64_t end) {
    const auto is_before = [&](int64_t n) { return std::is_lt(compare(n, begin)); };
    const auto entries = std::views::iota(int64_t{0}, x.size);
    match(*std::ranges::partition_point(entries, is_before), begin, end);
  });
  return sources;
}

void SliceGrad(KernelContext& context) {
  const auto [gradient, indices, start, new_indices] = context.inputs<4>();
  const Coordinates x = CheckedCoordinates(context, "indices", indices, Shape::Unknown());
  const Coordinates window =
      CheckedCoordinates(context, "new_indices", new_indices, Shape::Unknown());
  const std::span<int64_t> sources = MatchWindow(context, x, window, Data<int64_t>(start));
  Tensor& y = context.AllocateOutput(0);
  Clear(context, y);
  Put(context, gradient, sources, y);
}

const KernelRegistration kCooStructureKernels[] = {
    {kPrimSparseReorder, kCpu, MakeKernel(Reorder)},
    {kPrimSparseReshape, kCpu, MakeKernel(Reshape)},
    {kPrimSparseConcat, kCpu, MakeKernel<Concat>()},
    {kPrimSparseSplit, kCpu, MakeKernel(Split)},
    {kPrimSparseSlice, kCpu, MakeKernel(Slice)},
    {kPrimSparseSliceGrad, kCpu, MakeKernel(SliceGrad)},
};

}  // namespace
}  // namespace sporadic::cpu
