#pragma once

#include <sporadic/internal/refusals.h>

#include "algorithms/loops.h"
#include "algorithms/numbers.h"

// What the unified kernels in plugin/common are written in, together with the loops and elements
// of `algorithms/`. The CPU has the same functions.

#define SPORADIC_DEVICE gpu

namespace sporadic::gpu {

/// For every form of `primitive` without strings. A kernel is a plain function, as nvcc restricts
/// the lambdas of methods.
inline KernelRegistration OnDevice(PrimitivePtr primitive,
                                   std::function<void(KernelContext&)> launch) {
  return {primitive,
          backend::kName,
          MakeKernel(std::move(launch)),
          {TypeRule{dtypes::kAll - DType::kString}}};
}

/// What `FindFirst` gives. The position is on the device, so it is true unless nothing was
/// searched.
struct Finding {
  explicit operator bool() const { return is_possible; }

  bool is_possible = false;
};

/// The first i in [first, count) that `matches`, which may also do the work. `RefuseAt` must follow
/// before the next search.
template <class Matches>
Finding FindFirst(KernelContext& context, int64_t first, int64_t count, Matches matches) {
  FaultRecord* const record = QueueOf(context).record();
  ForEach(context, count - first, [=] __device__(int64_t i) {
    if (matches(first + i)) AtomicMin(&record->first_bad, first + i);
  });
  return {first < count};
}

/// Takes the numbers of a message.
struct Numbers {
  template <class... Values>
  __device__ void operator()(Values... values) const {
    for (const int64_t value : {static_cast<int64_t>(values)...}) {
      if (record->count < FaultRecord::kMostNumbers) record->numbers[record->count++] = value;
    }
  }

  FaultRecord* record;
};

/// Refuses the run for the i that was found, if any. `describe(i, numbers)` gives a number for each
/// "{}" of `message`.
template <class Describe>
void RefuseAt(KernelContext& context, Finding finding, std::string_view message,
              Describe describe) {
  if (!finding) return;
  FaultRecord* const record = QueueOf(context).record();
  const int check = QueueOf(context).Expect(context.node(), std::string(message));
  ForEach(context, 1, [=] __device__(int64_t) {
    if (record->first_bad == FaultRecord::kNone) return;
    describe(record->first_bad, Numbers{record});
    record->check = check;
  });
}

/// Fills an int32 or int64 tensor with `element(i)`, which is not negative. Refuses one that does
/// not fit.
template <class Element>
void WriteIndices(KernelContext& context, std::string_view name, Tensor& tensor, Element element) {
  if (tensor.dtype() == DType::kInt64) return Generate(context, Out<int64_t>(tensor), element);
  const Span<int32_t> out = Out<int32_t>(tensor);
  const Finding too_wide = FindFirst(context, 0, out.size(), [=] __device__(int64_t i) {
    const int64_t value = element(i);
    out[i] = static_cast<int32_t>(value);
    return value > INT32_MAX;
  });
  RefuseAt(context, too_wide, TooWideMessage(name),
           [=] __device__(int64_t i, Numbers numbers) { numbers(element(i)); });
}

}  // namespace sporadic::gpu
