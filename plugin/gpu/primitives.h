#pragma once

#include <sporadic/internal/refusals.h>

#include "algorithms/loops.h"
#include "algorithms/numbers.h"

// What the unified kernels in plugin/common are written in, together with the loops and elements
// of `algorithms/`. The CPU has the same functions.

#define SPORADIC_DEVICE gpu

namespace sporadic::gpu {

/// For every form of `primitive` without strings.
inline KernelRegistration OnDevice(PrimitivePtr primitive, KernelFactory factory) {
  return {primitive, backend::kName, std::move(factory), {TypeRule{dtypes::kAll - DType::kString}}};
}
/// Loops stand in plain functions, as nvcc restricts the lambdas of methods.
inline KernelRegistration OnDevice(PrimitivePtr primitive,
                                   std::function<void(KernelContext&)> launch) {
  return OnDevice(primitive, MakeKernel(std::move(launch)));
}

/// Whether a search need only notice a fault, as the run is then repeated with care.
inline bool IsHasty(KernelContext& context) { return !QueueOf(context).is_careful(); }

/// What `FindFirst` gives. The position is on the device, so this says only whether one may have to
/// be described.
struct Finding {
  explicit operator bool() const { return is_possible; }

  bool is_possible = false;
};

/// The first i in [first, count) that `matches`, which may also do the work. `RefuseAt` must follow
/// before the next search.
template <class Matches>
Finding FindFirst(KernelContext& context, int64_t first, int64_t count, Matches matches) {
  const Alarm alarm(context);
  ForEach(context, count - first, [=] __device__(int64_t i) {
    if (matches(first + i)) alarm(first + i);
  });
  return {first < count && !IsHasty(context)};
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
  const int64_t check = QueueOf(context).Expect(context.node(), std::string(message));
  ForEach(context, 1, [=] __device__(int64_t) {
    if (record->first_bad == kNoFault) return;
    describe(record->first_bad, Numbers{record});
    record->check = check;
  });
}

/// Fills an int32 or int64 tensor with `element(i)`, which is not negative. Refuses one that does
/// not fit.
template <class Element>
void WriteIndices(KernelContext& context, std::string_view name, Tensor& tensor, Element element) {
  const IndexCells out(tensor);
  const Finding too_wide = FindFirst(context, 0, out.size(),
                                     [=] __device__(int64_t i) { return !out.Set(i, element(i)); });
  if (!too_wide || tensor.dtype() == DType::kInt64) return;
  RefuseAt(context, too_wide, TooWideMessage(name),
           [=] __device__(int64_t i, Numbers numbers) { numbers(element(i)); });
}

}  // namespace sporadic::gpu
