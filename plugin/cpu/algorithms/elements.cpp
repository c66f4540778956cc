#include "algorithms/elements.h"

namespace sporadic::cpu {

std::span<std::string_view> StringsOf(KernelContext& context, const Tensor& tensor) {
  return Tabulate<std::string_view>(context, tensor.size(),
                                    [strings = Strings(tensor)](int64_t i) { return strings[i]; });
}

char* AllocateStrings(KernelContext& context, OutputId output, const Shape& shape,
                      Pointers offsets) {
  auto* own = MutableData<int64_t>(context.AllocateOutput(output, shape, offsets.back()));
  ForEach(context, std::ssize(offsets), [=](int64_t i) { own[i] = offsets[i]; });
  return reinterpret_cast<char*>(own + offsets.size());
}

void SetStrings(KernelContext& context, OutputId output, const Shape& shape,
                std::span<const std::string_view> strings) {
  const Pointers offsets = PointersOfLengths(context, std::ssize(strings),
                                             [=](int64_t i) { return std::ssize(strings[i]); });
  char* const bytes = AllocateStrings(context, output, shape, offsets);
  ForEachRow(context, offsets, [=](int64_t i, int64_t begin, int64_t) {
    std::ranges::copy(strings[i], bytes + begin);
  });
}

void Take(KernelContext& context, const Tensor& from, std::span<const int64_t> positions,
          Tensor& to) {
  DispatchBySize(from.dtype(), [&]<class Element>() {
    ForEach(context, std::ssize(positions),
            [=, in = Data<Element>(from), out = MutableData<Element>(to)](int64_t i) {
              if (i + kLookahead < std::ssize(positions))
                __builtin_prefetch(in + positions[i + kLookahead]);
              out[i] = in[positions[i]];
            });
  });
}

void Put(KernelContext& context, const Tensor& from, std::span<const int64_t> positions,
         Tensor& to) {
  DispatchBySize(from.dtype(), [&]<class Element>() {
    ForEach(context, std::ssize(positions),
            [=, in = Data<Element>(from), out = MutableData<Element>(to)](int64_t i) {
              out[positions[i]] = in[i];
            });
  });
}

void Clear(KernelContext& context, Tensor& tensor) {
  DispatchBySize(tensor.dtype(), [&]<class Element>() {
    Fill(context, MutableData<Element>(tensor), tensor.size(), Element());
  });
}

void Permute(KernelContext& context, const Tensor& from, Order order, Tensor& to) {
  if (!order.is_identity()) return Take(context, from, order.positions, to);
  ForEachChunk(context, from.size(),
               [size = SizeOf(from.dtype()), in = Data<char>(from), out = MutableData<char>(to)](
                   int64_t begin, int64_t end) {
                 std::copy(in + begin * size, in + end * size, out + begin * size);
               });
}

void TakeOutput(KernelContext& context, OutputId output, const Tensor& from,
                std::span<const int64_t> positions) {
  const Shape shape{std::ssize(positions)};
  if (from.dtype() != DType::kString) {
    return Take(context, from, positions, context.AllocateOutput(output, shape));
  }
  const auto string_at = [=, strings = Strings(from)](int64_t i) { return strings[positions[i]]; };
  SetStrings(context, output, shape, Tabulate<std::string_view>(context, shape[0], string_at));
}

void TransposeDense(KernelContext& context, const Tensor& from, Tensor& to) {
  if (from.size() == 0) return;
  constexpr int64_t kTile = 32;
  const int64_t rows = from.dim(from.rank() - 2);
  const int64_t columns = from.dim(from.rank() - 1);
  const int64_t across = CeilDiv(columns, kTile);
  const int64_t tiles = CeilDiv(rows, kTile) * across;
  DispatchBySize(from.dtype(), [&]<class Element>() {
    const auto transpose_tile = [=, in = Data<Element>(from),
                                 out = MutableData<Element>(to)](int64_t tile) {
      const int64_t matrix = tile / tiles * rows * columns;
      const int64_t top = tile % tiles / across * kTile;
      const int64_t left = tile % across * kTile;
      for (int64_t c = left; c < std::min(columns, left + kTile); ++c) {
        for (int64_t r = top; r < std::min(rows, top + kTile); ++r) {
          out[matrix + c * rows + r] = in[matrix + r * columns + c];
        }
      }
    };
    ForEach(context, from.size() / (rows * columns) * tiles, transpose_tile,
            std::min(rows, kTile) * std::min(columns, kTile));
  });
}

}  // namespace sporadic::cpu
