#include "module.h"

#include <sporadic/internal/suggestion.h>
#include <sporadic/io.h>

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "gil.h"
#include "interrupts.h"
#include "tensors.h"

namespace sporadic::python {
namespace {

void TranslateError(const std::exception_ptr& thrown, void* error_class) {
  const auto raise = [&](const nb::str& message, ErrorKind kind) {
    PyErr_SetObject(static_cast<PyObject*>(error_class),
                    nb::make_tuple(message, ToString(kind).c_str()).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(ToText(error.what()), error.kind());
  } catch (const std::bad_alloc&) {
    raise(nb::str("out of memory"), ErrorKind::kLimit);
  }
}

nb::object ConvertArray(nb::handle array, std::string_view dtype) {
  const AnyTensor converted =
      ConvertTensor(OrTypeError(BorrowArray(array)), {.dtype = ParseDType(dtype)});
  const auto& tensor = std::get<Tensor>(converted);
  return tensor.is_borrowed() ? nb::borrow(array) : ToArray(tensor);
}

void DefineModule(nb::module_& module) {
  nb::set_leak_warnings(false);  // Daemon threads leave their objects behind.
  WithoutGil::AwaitAtExit();
  Interrupts::NoteMainThread();
  ImportNumPy();
  ImportSparseClasses();
  const nb::module_ errors = nb::module_::import_("sporadic._error");
  nb::register_exception_translator(TranslateError, nb::getattr(errors, "Error").release().ptr());

  module.attr("VERSION") = SPORADIC_VERSION;
  nb::list names;
  for (int i = 0; i < dtypes::kAll.size(); ++i) {
    names.append(ToString(static_cast<DType>(i)).c_str());
  }
  module.attr("DTYPES") = names;
  module.def("convert", ConvertArray);
  module.def("from_dlpack", ArrayFromDlpack);
  module.def("unknown_name", UnknownName);
  DefineOperators(module);
  DefineArrow(module);
  DefineDeviceArrays(module);
  DefineFiles(module);
  DefineGraph(module);
  DefineBodies(module);
  DefineSession(module);
  DefineTraining(module);
}

}  // namespace

nb::str ToText(const std::string& bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

}  // namespace sporadic::python

NB_MODULE(_core, module) { sporadic::python::DefineModule(module); }
