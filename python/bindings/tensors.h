#pragma once

#include <sporadic/sparse.h>

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>
#include <vector>

// Tensors of any layout, as Python has them: an array, or a `Coo` or `Csr` of arrays.

namespace sporadic::python {

namespace nb = nanobind;

/// Strings that pass through Python on their way to a run, without an object for each.
struct Strings {
  Tensor tensor;
};

/// Must precede the other functions.
void ImportSparseClasses();

/// As `BorrowArray`. A refusal names the tensor, such as the `role` "input" of the `name` "x".
std::optional<AnyTensor> BorrowTensor(nb::handle tensor, std::string_view role,
                                      std::string_view name);

/// The value of a `std::optional` from a borrowing function, for callers that have prepared theirs.
template <class Borrowed>
Borrowed OrTypeError(std::optional<Borrowed> borrowed) {
  if (!borrowed) throw nb::type_error("expected contiguous NumPy arrays");
  return *std::move(borrowed);
}

/// The tensors of a dict, which stay valid if another thread changes the dict.
struct BorrowedTensors {
  TensorMap tensors;
  std::vector<nb::object> owners;
};
/// Nothing, unless `named` is a dict from names to what `BorrowTensor` takes.
std::optional<BorrowedTensors> BorrowTensors(nb::handle named, std::string_view role);

/// `device` has the tensors that the host has not.
nb::object ToPython(const AnyTensor& tensor, std::string_view device = {});
nb::dict ToDict(const TensorMap& tensors, std::string_view device = {});

}  // namespace sporadic::python
