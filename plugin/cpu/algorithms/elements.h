#pragma once

#include <sporadic/kernel.h>

#include <array>
#include <string_view>

#include "unified/arithmetic.h"

// Moving values without looking at them: once for each element size, with a string as a view.

namespace sporadic::cpu {

/// As `Dispatch`, with a type that has the size of `dtype`'s elements and no stricter alignment.
template <class Function>
void DispatchBySize(DType dtype, const Function& function) {
  switch (SizeOf(dtype)) {
    case 1: return function.template operator()<uint8_t>();
    case 2: return function.template operator()<uint16_t>();
    case 4: return function.template operator()<uint32_t>();
    case 8: return function.template operator()<std::array<uint32_t, 2>>();
    default: return function.template operator()<std::array<uint64_t, 2>>();
  }
}

/// The same, and `std::string_view` for strings. A value-initialised element is zero or empty.
template <class Function>
void DispatchElement(DType dtype, const Function& function) {
  if (dtype == DType::kString) return function.template operator()<std::string_view>();
  DispatchBySize(dtype, function);
}

template <class T>
const T* Data(const Tensor& tensor) {
  return static_cast<const T*>(tensor.data());
}
template <class T>
T* MutableData(Tensor& tensor) {
  return static_cast<T*>(tensor.mutable_data());
}

/// The elements of a string tensor, unchecked.
class Strings {
 public:
  explicit Strings(const Tensor& tensor)
      : offsets_(Data<int64_t>(tensor)),
        bytes_(reinterpret_cast<const char*>(offsets_ + tensor.size() + 1)) {}

  std::string_view operator[](int64_t i) const {
    return {bytes_ + offsets_[i], bytes_ + offsets_[i + 1]};
  }

 private:
  const int64_t* offsets_;
  const char* bytes_;
};

/// Views of the strings, in scratch memory.
std::span<std::string_view> StringsOf(KernelContext& context, const Tensor& tensor);
/// Gives a string output whose element i has the bytes from `offsets[i]` up to `offsets[i + 1]`.
/// Returns those bytes, to be filled.
char* AllocateStrings(KernelContext& context, OutputId output, const Shape& shape,
                      Pointers offsets);
void SetStrings(KernelContext& context, OutputId output, const Shape& shape,
                std::span<const std::string_view> strings);

/// How the functions below pass elements.
template <class Element>
using Buffer = Element*;

template <class Element>
const Element* ElementsOf(KernelContext& context, const Tensor& tensor) {
  if constexpr (std::is_same_v<Element, std::string_view>) {
    return StringsOf(context, tensor).data();
  } else {
    return Data<Element>(tensor);
  }
}

/// Gives an output of `shape`, whose elements `fill(Element*)` writes.
template <class Element, class Fill>
void WriteElements(KernelContext& context, OutputId output, const Shape& shape, const Fill& fill) {
  if constexpr (std::is_same_v<Element, std::string_view>) {
    const std::span<Element> strings = context.Scratch<Element>(shape.size());
    fill(strings.data());
    SetStrings(context, output, shape, strings);
  } else {
    fill(MutableData<Element>(context.AllocateOutput(output, shape)));
  }
}

/// Fills `out` with the element of `filler`, or without one with zeros or empty strings.
template <class Element>
void FillWith(KernelContext& context, Element* out, int64_t count, const Tensor* filler) {
  Fill(context, out, count, filler ? *ElementsOf<Element>(context, *filler) : Element());
}

template <class Element>
void CopyElements(const Element* in, int64_t from, int64_t count, Element* out, int64_t to) {
  std::copy_n(in + from, count, out + to);
}

}  // namespace sporadic::cpu
