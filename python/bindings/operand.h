#pragma once

#include <concepts>
#include <type_traits>
#include <vector>

#include <lanewise/dsl/val.h>

#include "bindings/conversions.h"

namespace lanewise::python {

SourceLocation python_location(nb::handle file, int line);
/// The line of Python that this thread is running, or that `@lw.jit` is interpreting.
SourceLocation python_line();

/// A parameter that takes a `Val`, a `Var` or a number. By itself, an int is the first of i32, i64
/// and u64 that holds it, and a float is an f32.
struct OperandLike {
  nb::handle object;

  static bool accepts(nb::handle candidate) noexcept;

  operator Operand() const;  // NOLINT(google-explicit-constructor)
  Val value() const;
};

std::vector<Val> values_of(const std::vector<OperandLike>& operands);

/// The type in which Python passes a parameter of the language.
template <class T>
using FromPython = std::conditional_t<std::same_as<T, const Operand&>, OperandLike, T>;

/// The argument of a Python kernel function. It has no state, so it may safely outlive the trace.
struct CurrentKernel {};

}  // namespace lanewise::python

template <>
struct nanobind::detail::type_caster<lanewise::python::OperandLike> {
  NB_TYPE_CASTER(lanewise::python::OperandLike,
                 const_name("lanewise.dsl.Val | lanewise.dsl.Var | float"))

  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = object;
    return Value::accepts(object);
  }
};
