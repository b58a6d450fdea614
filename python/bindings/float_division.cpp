#include "bindings/float_division.h"

#include <cmath>

#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/control.h>
#include <lanewise/dsl/vector.h>
#include <lanewise/tiles.h>

namespace lanewise::python {
namespace {

/// C's `fmod` of magnitudes. With q = trunc(r / m), fma(-q, m, r) is exact even if the quotient was
/// rounded, and removes a mantissa's worth of its bits. One round is therefore usual.
Val exact_remainder(const Val& dividend, const Val& modulus) {
  // Two factors of this make any quotient finite.
  const double scale = dividend.dtype() == f64 ? 0x1p1000 : 0x1p100;
  Var rest(select(is_finite(dividend) & (modulus > 0), dividend, NAN));
  const bool is_tile = tiles::shape_of(rest) != tiles::Shape{};
  loop([&] {
    const Val now = rest.get();
    const Val is_left = abs(now) >= modulus;
    break_if(
        !(is_tile ? tiles::reduce(is_left, Combine::bit_or) : reduce(is_left, Combine::bit_or)));
    const auto raised = [&](const Val& m) { return select(is_inf(now / m), m * scale, m); };
    const Val multiple = raised(raised(modulus));
    rest = select(is_left, fma(-trunc(now / multiple), multiple, now), now);
  });
  return select(rest < 0, rest + modulus, abs(rest));
}

/// The steps of CPython's `float_divmod`, in f32 or f64.
struct Division {
  DType dtype;
  Val dividend;
  Val divisor;
  Val truncated = copy_sign(exact_remainder(abs(dividend), abs(divisor)), dividend);
  Val signs_differ = (truncated != 0) & ((truncated < 0) != (divisor < 0));

  Val remainder() const {
    return cast(copy_sign(select(signs_differ, truncated + divisor, truncated), divisor), dtype);
  }

  Val quotient() const {
    const Val near = (dividend - truncated) / divisor - cast(signs_differ, divisor.dtype());
    const Val whole = select(near - floor(near) > 0.5, floor(near) + 1, floor(near));
    const Val plain = dividend / divisor;
    return cast(select(divisor == 0, plain, copy_sign(whole, plain)), dtype);
  }
};

Division division_of(const Operand& a, const Operand& b) {
  const Val dividend = select(true, a, b);  // It has the type that both share.
  const DType wide = dividend.dtype() == f64 ? f64 : f32;
  return {dividend.dtype(), cast(dividend, wide), cast(select(false, a, b), wide)};
}

}  // namespace

Val floor_div_of_floats(const Operand& a, const Operand& b) {
  const CalledFrom called(a.where());
  return division_of(a, b).quotient();
}

Val floor_mod_of_floats(const Operand& a, const Operand& b) {
  const CalledFrom called(a.where());
  return division_of(a, b).remainder();
}

}  // namespace lanewise::python
