#pragma once

#include <sporadic/io.h>

// Conversions between dense, COO and CSR. They take nothing on trust.

namespace sporadic {

/// Refuses a tensor with a part that is undefined, or in a device's memory.
void ExpectOnHost(const AnyTensor& tensor);

/// See `ConvertTensor`.
AnyTensor Convert(const AnyTensor& tensor, const PartialSpec& wanted);
/// Converts only the dtypes of the parts, if `tensor` has the layout of `spec`.
AnyTensor ConvertKeepingOrder(const AnyTensor& tensor, const TensorSpec& spec);

/// The stored entries, checked, in the order they have; of a dense tensor, those that are not zero.
CooTensor ToCoo(const AnyTensor& tensor);
/// One entry for each element, zero or not.
CooTensor EveryElement(const Tensor& dense);
Tensor ToDense(const AnyTensor& tensor);

/// Refuses a matrix, or a batch of them, that is not valid. Tells whether it is canonical.
bool CheckCsr(const CsrTensor& csr);
/// `csr` has passed `CheckCsr`.
CooTensor CsrToCoo(const CsrTensor& csr);
/// `coo` is canonical. The index parts are int64.
CsrTensor CooToCsr(const CooTensor& coo);

/// Puts checked entries in row-major order, and sums those at one position.
CooTensor Canonical(const CooTensor& coo);

}  // namespace sporadic
