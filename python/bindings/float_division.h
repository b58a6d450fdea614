#pragma once

#include <lanewise/dsl/val.h>

// Python's `//` and `%` of floats, bit for bit. Where Python would raise, they give what NumPy
// does.

namespace lanewise::python {

Val floor_div_of_floats(const Operand& a, const Operand& b);
Val floor_mod_of_floats(const Operand& a, const Operand& b);

}  // namespace lanewise::python
