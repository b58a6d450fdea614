#include <array>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/math.h>

#include "base/fail.h"
#include "bindings/definitions.h"
#include "bindings/float_division.h"
#include "bindings/operand.h"
#include "dsl/trace.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;
using Binary = Val (*)(const Operand&, const Operand&);

Val true_divide(const Operand& a, const Operand& b) {
  const Val quotient = a / b;
  if (is_float(quotient.dtype())) return quotient;
  dsl::Trace::at(a).reject("/ takes floats; for integers use //, or cast() them first");
}

template <Binary OfIntegers, Binary OfFloats>
Val by_dtype(const Operand& a, const Operand& b) {
  return is_float((a / b).dtype()) ? OfFloats(a, b) : OfIntegers(a, b);
}

struct Operator {
  const char* name;
  Binary apply;
};

const std::array<Operator, 12> arithmetic{
    {{"add", operator+ },
      {"sub", operator- },
       {"mul", operator* }, {"truediv", true_divide},
        {"floordiv", by_dtype<floor_div, floor_div_of_floats>},
        {"mod", by_dtype<floor_mod, floor_mod_of_floats>}, {"pow", pow},
        {"and", operator& },
         {"or", operator| },
          {"xor", operator^ }, {"lshift", operator<< }, {"rshift", operator>> } } };

const std::array<Operator, 6> comparisons{
    {{"eq", operator== },
      {"ne", operator!= },
       {"lt", operator<}, {"le", operator<= }, {"gt", operator> }, {"ge", operator>= } } };

template <class T>
void add_operators(nb::class_<T>& type) {
  const auto add = [&](const std::string& name, Binary apply, bool is_reflected) {
    type.def(
        name.c_str(),
        [=](OperandLike self, OperandLike other) {
          return is_reflected ? apply(other, self) : apply(self, other);
        },
        nb::is_operator());
  };
  for (const auto& [name, apply] : arithmetic) {
    add(fmt::format("__{}__", name), apply, false);
    add(fmt::format("__r{}__", name), apply, true);
  }
  for (const auto& [name, apply] : comparisons) add(fmt::format("__{}__", name), apply, false);
  type.def("__neg__", [](OperandLike self) { return -Operand(self); })
      .def("__abs__", [](OperandLike self) { return abs(self); })
      .def("__invert__",
           [](OperandLike self) {
             return self.value().dtype() == boolean ? !Operand(self) : ~Operand(self);
           })
      .def("__bool__", [](const T& /*self*/) -> bool {
        raise_type_error(
            "only the device will know this value: branch with when(), and combine conditions "
            "with &, | and ~");
      });
  type.def("__index__", [](const T& /*self*/) -> int {  // For type checkers, which see range(n).
    raise_type_error("only the device will know this value, so it cannot be a Python number");
  });
  type.attr("__array_ufunc__") = nb::none();  // NumPy's scalars then leave the operators to us.
}

template <class T>
void add_properties(nb::class_<T>& type, const char* name) {
  type.def_prop_ro("dtype", &T::dtype)
      .def_prop_ro("width", &T::width, "The number of elements: 1 for a scalar.")
      .def("__repr__", [name](const T& self) {
        return fmt::format("{}({}, width={})", name, self.dtype(), self.width());
      });
}

Val first_value(OperandLike first, std::optional<DTypeLike> dtype) {
  if (!dtype) return first.value();
  if (const std::optional<Scalar> number = number_of(first.object)) {
    return {*dtype, *number, python_line()};
  }
  raise_type_error("a dtype goes with a number; convert a value with cast()");
}

void check_write(const Var& var) { trace_check("check_write")(nb::find(var)); }

}  // namespace

void bind_values(nb::module_& dsl) {
  nb::class_<Val> val(dsl, "Val",
                      "A scalar or a vector that each thread has, and that never changes.\n\n"
                      "Operands must have one dtype, which a number takes from the others.");
  nb::class_<Var> var(dsl, "Var",
                      "A slot that each thread has, for what changes in a branch or a loop.\n\n"
                      "Change it with set(), or with += and the like. A plain = only rebinds "
                      "Python's name, so in a branch or a loop it is refused.");

  val.def(
         "__init__",
         [](Val* self, OperandLike number, std::optional<DTypeLike> dtype) {
           std::construct_at(self, first_value(number, dtype));
         },
         "number"_a, "dtype"_a = nb::none(), "A constant. An int is an i32, and a float an f32.")
      .def(
          "element",
          [](const Val& self, int index) {
            reject_in_formula("element");
            if (dsl::Trace& trace = dsl::Trace::at(python_line()); trace.shape_of(self).is_tile())
              trace.reject(
                  "element() is for a thread's vector; pick from a tile with select() and "
                  "tiles.sum()");
            return self.element(index, python_line());
          },
          "index"_a, "One element of a vector.");
  add_properties(val, "Val");
  add_operators(val);

  var.def(
         "__init__",
         [](Var* self, OperandLike first, std::optional<DTypeLike> dtype) {
           std::construct_at(self, first_value(first, dtype), python_line());
         },
         "first"_a, "dtype"_a = nb::none())
      .def(
          "get", [](const Var& self) { return self.get(python_line()); }, "The value now.")
      .def(
          "set",
          [](Var& self, OperandLike value) {
            check_write(self);
            self = Operand(value);
          },
          "value"_a);
  add_properties(var, "Var");
  add_operators(var);
  for (const Operator& each : arithmetic) {
    var.def(
        fmt::format("__i{}__", each.name).c_str(),
        [apply = each.apply](Var& self, OperandLike other) -> Var& {
          check_write(self);
          const SourceLocation line = python_line();
          return self = Operand(apply({self, line}, other), line);
        },
        nb::is_operator(), nb::rv_policy::none);
  }
}

}  // namespace lanewise::python
