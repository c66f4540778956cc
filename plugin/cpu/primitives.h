#pragma once

#include <sporadic/internal/refusals.h>
#include <sporadic/internal/registry.h>

#include <atomic>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "algorithms/counted.h"
#include "algorithms/indices.h"
#include "algorithms/rows.h"
#include "algorithms/scan.h"

// What the unified kernels in plugin/common are written in, together with the loops and elements
// of `algorithms/`. The GPU has the same functions.

#define SPORADIC_DEVICE cpu
#define __host__
#define __device__

namespace sporadic::cpu {

inline const Memory& TheMemory() { return HostMemory(); }

inline KernelRegistration OnDevice(PrimitivePtr primitive, KernelFactory factory) {
  return {primitive, kCpu, std::move(factory)};
}
inline KernelRegistration OnDevice(PrimitivePtr primitive,
                                   std::function<void(KernelContext&)> launch) {
  return OnDevice(primitive, MakeKernel(std::move(launch)));
}

template <class T>
using Span = std::span<T>;
using Ints = Span<const int64_t>;

template <class T>
Span<T> SpanAt(T* data, int64_t size) {
  return {data, static_cast<size_t>(size)};
}
template <class T>
Span<const T> In(const Tensor& tensor) {
  return SpanAt(static_cast<const T*>(tensor.data()), tensor.size());
}
template <class T>
Span<T> Out(Tensor& tensor) {
  return SpanAt(static_cast<T*>(tensor.mutable_data()), tensor.size());
}
template <class T>
Span<T> Scratch(KernelContext& context, int64_t count) {
  return context.Scratch<T>(count);
}

/// Host values where a loop can read them. Here that is where they are, so they must outlive it.
template <class Range>
auto Upload(KernelContext& /*context*/, Range& values) {
  return SpanAt(std::to_address(std::as_const(values).begin()), values.end() - values.begin());
}

/// These three give the host what loops have written.
inline Ints Download(KernelContext& /*context*/, Ints numbers) { return numbers; }
inline int64_t ReadIndex(KernelContext& /*context*/, const Indices& indices, int64_t i) {
  return indices[i];
}
inline int64_t Total(KernelContext& /*context*/, Pointers pointers) { return pointers.back(); }

/// As `Dispatch`, with the type that loops use.
template <DTypeSet kSet, class Function>
void DispatchNumber(DType dtype, const Function& function) {
  Dispatch<kSet>(dtype, function);
}

template <class T, class Element>
void Generate(const KernelContext& context, Span<T> out, const Element& element, int64_t cost = 1) {
  ForEach(context, std::ssize(out), [=](int64_t i) { out[i] = element(i); }, cost);
}

/// Calls `body(row, column)` for each cell of a table.
template <class Body>
void ForEachCell(const KernelContext& context, int64_t rows, int64_t width, const Body& body) {
  const auto visit_row = [=](int64_t row) {
    for (int64_t column = 0; column < width; ++column) body(row, column);
  };
  ForEach(context, rows, visit_row, width);
}

/// With the number of entries, which a GPU's host cannot read from the pointers.
template <class Body>
void ForEachEntry(const KernelContext& context, Pointers pointers, int64_t /*entries*/,
                  const Body& body) {
  ForEachEntry(context, pointers, body);
}

/// For `entries` of `width` elements each, calls `body(row, begin, end)` on runs of elements, never
/// empty ones, that cover all rows.
template <class Body>
void ForEachElementRun(const KernelContext& context, Pointers pointers, int64_t /*entries*/,
                       int64_t width, const Body& body) {
  const auto run = [=](int64_t row, int64_t begin, int64_t end) {
    body(row, begin * width, end * width);
  };
  ForEachRun(context, pointers, run, width);
}

/// Sets a flag that other threads may be setting too.
inline void SetFlag(bool& flag) { std::atomic_ref(flag).store(true, std::memory_order_relaxed); }

/// Fills an int32 or int64 tensor with `element(i)`, which is not negative. Refuses one that does
/// not fit.
template <class Element>
void WriteIndices(const KernelContext& context, std::string_view name, Tensor& tensor,
                  const Element& element) {
  ForEach(context, tensor.size(),
          [=, out = IndexWriter(name, tensor)](int64_t i) { out.Set(i, element(i)); });
}

/// Whether a search need only notice a fault, as the run is then repeated with care.
constexpr bool IsHasty(const KernelContext& /*context*/) { return false; }

/// What `FindFirst` gives. It is false if nothing was found.
using Finding = std::optional<int64_t>;

/// Takes the numbers of a message.
struct Numbers {
  template <class... Values>
  void operator()(Values... values) const {
    list->insert(list->end(), {static_cast<int64_t>(values)...});
  }

  std::vector<int64_t>* list;
};

/// Refuses the run for the i that was found, if any. `describe(i, numbers)` gives a number for each
/// "{}" of `message`.
template <class Describe>
void RefuseAt(const KernelContext& /*context*/, Finding finding, std::string_view message,
              const Describe& describe) {
  if (!finding) return;
  std::vector<int64_t> list;
  describe(*finding, Numbers{&list});
  throw Error(FillIn(message, list));
}

}  // namespace sporadic::cpu
