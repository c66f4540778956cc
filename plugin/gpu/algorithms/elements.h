#pragma once

#include "unified/arithmetic.h"

// Moving values without looking at them.

namespace sporadic::gpu {

/// Element i of `to` becomes `from[position(i)]`, or zero if that is negative.
template <class Position>
void TakeInto(KernelContext& context, const Tensor& from, Tensor& to, Position position) {
  const Elements in(from);
  const Elements out(to);
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    const int64_t source = position(i);
    source < 0 ? out.SetZero(i) : out.Set(i, in, source);
  });
}

/// As `Dispatch`, with a type of so many `bytes`.
template <class Function>
void DispatchWord(int64_t bytes, const Function& function) {
  switch (bytes) {
    case 1: return function.template operator()<uint8_t>();
    case 2: return function.template operator()<uint16_t>();
    case 4: return function.template operator()<uint32_t>();
    case 8: return function.template operator()<uint64_t>();
    default: return function.template operator()<WideElement>();
  }
}

template <class Function>
void DispatchBySize(DType dtype, const Function& function) {
  DispatchWord(SizeOf(dtype), function);
}

/// The bytes of the widest word in which runs of so many elements can be moved. For several
/// lengths, give their bitwise or.
inline int64_t WordBytes(DType dtype, int64_t elements) {
  return std::min<int64_t>(SizeOf(dtype) << std::countr_zero<uint64_t>(elements | 16), 16);
}

/// Word i of `out` becomes `in[source(i)]`. A thread finds several words, then loads them all, and
/// then stores them, so that enough loads are under way to keep the memory busy.
template <class Word, class Source>
void MoveWords(KernelContext& context, Span<const Word> in, Span<Word> out, Source source) {
  constexpr int kEach = 4;
  const int64_t threads = CeilDiv(out.size(), kEach);
  ForEach(context, threads, [=] __device__(int64_t first) {
    int64_t sources[kEach];
    Word words[kEach];
    SPORADIC_UNROLL
    for (int k = 0; k < kEach; ++k)
      sources[k] = source(std::min(first + k * threads, out.size() - 1));
    SPORADIC_UNROLL
    for (int k = 0; k < kEach; ++k) words[k] = in[sources[k]];
    SPORADIC_UNROLL
    for (int k = 0; k < kEach; ++k) {
      if (first + k * threads < out.size()) out[first + k * threads] = words[k];
    }
  });
}

/// A copy that a kernel may keep, for any run. It waits, so no check that was queued has failed.
Tensor Lasting(KernelContext& context, const Tensor& tensor);
Tensor Lasting(KernelContext& context, Indices indices);

// The rest is for unified kernels, which on the CPU also move strings with it.

template <class Function>
void DispatchElement(DType dtype, const Function& function) {
  DispatchBySize(dtype, function);
}

template <class Element>
using Buffer = Span<Element>;

template <class Element>
Span<const Element> ElementsOf(KernelContext& /*context*/, const Tensor& tensor) {
  return In<Element>(tensor);
}

template <class Element, class Fill>
void WriteElements(KernelContext& context, OutputId output, const Shape& shape, const Fill& fill) {
  fill(Out<Element>(context.AllocateOutput(output, shape)));
}

template <class Element>
void FillWith(KernelContext& context, Span<Element> out, int64_t count, const Tensor* filler) {
  const Span<const Element> value = filler ? In<Element>(*filler) : Span<const Element>();
  ForEach(context, count,
          [=] __device__(int64_t i) { out[i] = value.empty() ? Element() : value[0]; });
}

template <class Element>
__device__ void CopyElements(Span<const Element> in, int64_t from, int64_t count, Span<Element> out,
                             int64_t to) {
  for (int64_t i = 0; i < count; ++i) out[to + i] = in[from + i];
}

}  // namespace sporadic::gpu
