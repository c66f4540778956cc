#pragma once

#include <sporadic/primitive.h>
#include <sporadic/tensor.h>

#include <vector>

#include "numbers.h"

namespace sporadic::kit {

using Tensors = std::vector<Tensor>;

/// One application of an operator.
struct Call {
  PrimitivePtr primitive;
  Attrs attrs = {};
  /// For each declared input one tensor, a list of them, or none if it is left out.
  std::vector<Tensors> inputs = {};
};

inline int64_t ElementsIn(const Tensors& tensors) {
  int64_t elements = 0;
  for (const Tensor& tensor : tensors) elements += tensor.size();
  return elements;
}

inline int64_t ElementsIn(const Call& call) {
  int64_t elements = 0;
  for (const Tensors& tensors : call.inputs) elements += ElementsIn(tensors);
  return elements;
}

/// Whether the input can only hold indices, pointers or sizes.
inline bool TakesIndices(const InputDef& def) {
  return (def.type.allowed - dtypes::kIndex).size() == 0;
}

/// `call`, with `change(tensor)` in the place of each tensor that has one of `dtypes`.
template <class Change>
Call WithEach(Call call, DTypeSet dtypes, const Change& change) {
  for (Tensors& tensors : call.inputs) {
    for (Tensor& tensor : tensors) {
      if (dtypes.contains(tensor.dtype())) tensor = change(tensor);
    }
  }
  return call;
}

inline Call Converted(const Call& call, DTypeSet from, DType to) {
  return WithEach(call, from, [&](const Tensor& x) { return Converted(x, to); });
}

}  // namespace sporadic::kit
