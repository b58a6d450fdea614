#include "bindings/operand.h"

#include <set>

#include <nanobind/stl/string.h>

#include "base/lasting.h"

namespace lanewise::python {
namespace {

DType own_dtype(nb::handle object, Scalar number) {
  if (PyBool_Check(object.ptr())) return boolean;
  if (number.is_float()) return f32;
  if (number.bits_as(i32)) return i32;
  return number.bits_as(i64) ? i64 : u64;
}

bool caller_has(const char* global, const char* text) {
  PyObject* value = PyDict_GetItemString(PyEval_GetGlobals(), global);
  return value != nullptr && PyUnicode_Check(value) &&
         PyUnicode_CompareWithASCIIString(value, text) == 0;
}

}  // namespace

SourceLocation python_location(nb::handle file, int line) {
  // `SourceLocation` does not own its file name, so names are interned here. The GIL guards the
  // set.
  static auto& files = lasting<std::set<std::string>>();
  const nb::object bytes = file.attr("encode")("utf-8", "replace");
  return {files.emplace(nb::bytes(bytes).c_str()).first->c_str(), line};
}

SourceLocation python_line() {
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr) return {};
  // These two trace on an author's behalf.
  const bool is_in_jit = caller_has("__package__", "lanewise._jit");
  if (is_in_jit || caller_has("__name__", "lanewise._mod_values")) {
    const char* module = is_in_jit ? "lanewise._jit.passes" : "lanewise._mod_values";
    const nb::object place = nb::module_::import_(module).attr("authors_line")();
    return python_location(place[0], nb::cast<int>(place[1]));
  }
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  return python_location(code.attr("co_filename"), PyFrame_GetLineNumber(frame));
}

bool OperandLike::accepts(nb::handle candidate) noexcept {
  try {
    return nb::isinstance<Val>(candidate) || nb::isinstance<Var>(candidate) ||
           PyLong_Check(candidate.ptr()) || number_of(candidate).has_value();
  } catch (const std::exception&) {
    return false;
  }
}

OperandLike::operator Operand() const {
  if (nb::isinstance<Val>(object)) return {nb::cast<const Val&>(object), python_line()};
  if (nb::isinstance<Var>(object)) return {nb::cast<const Var&>(object), python_line()};
  const Scalar number = *number_of(object);
  return {number, own_dtype(object, number), python_line()};
}

Val OperandLike::value() const {
  if (nb::isinstance<Val>(object)) return nb::cast<const Val&>(object);
  if (nb::isinstance<Var>(object)) return nb::cast<const Var&>(object).get(python_line());
  const Scalar number = *number_of(object);
  return {own_dtype(object, number), number, python_line()};
}

std::vector<Val> values_of(const std::vector<OperandLike>& operands) {
  std::vector<Val> values;
  for (const OperandLike& operand : operands) values.push_back(operand.value());
  return values;
}

}  // namespace lanewise::python
