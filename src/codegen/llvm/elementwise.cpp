#include "codegen/llvm/elementwise.h"

#include <cmath>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/float_bits.h"

namespace lanewise::codegen::llvm {
namespace {

using ir::Op;

Value intrinsic(Assembler& out, std::string_view name, const std::vector<Value>& in) {
  return out.call(fmt::format("llvm.{}.{}", name, in[0].shape.suffix()), in[0].shape, in);
}

/// LLVM's own saturating conversion is not vectorised.
Value float_to_integer(Assembler& out, const Value& x, DType from, DType to) {
  const int count = x.shape.count;
  const bool is_signed = is_signed_integer(to);
  const double limit = std::ldexp(1, bits_of(to) - (is_signed ? 1 : 0));
  const auto is = [&](std::string_view test, double bound) {
    return out.compare(test, x, out.constant(from, encode_float(from, bound), count));
  };
  // A number that does not fit is never converted. LLVM does not always confine the poison.
  const Value fits =
      out.binary("and", is("fcmp olt", limit), is("fcmp ogt", is_signed ? -limit : 0));
  const Value fitting = out.select(fits, x, out.constant(from, 0, count));
  Value result = out.convert(is_signed ? "fptosi" : "fptoui", fitting, x.shape.of(element_of(to)));
  result = out.select(is("fcmp oge", limit), out.constant(to, highest_bits(to), count), result);
  if (!is_signed) return result;
  return out.select(is("fcmp ole", -limit), out.constant(to, lowest_bits(to), count), result);
}

Value convert(Assembler& out, const Value& x, DType from, DType to) {
  const Shape result = x.shape.of(element_of(to));
  const Shape halves = x.shape.of("half");
  const Value zero{"zeroinitializer"};
  if (from == f16) return out.convert("fpext", out.convert("bitcast", x, halves), result);
  if (to == f16) return out.convert("bitcast", out.convert("fptrunc", x, halves), result);
  if (to == boolean) return out.compare(is_float(from) ? "fcmp une" : "icmp ne", x, zero);
  if (is_float(from) && is_float(to))
    return out.convert(to == f64 ? "fpext" : "fptrunc", x, result);
  if (is_float(from)) return float_to_integer(out, x, from, to);
  const bool is_signed = is_signed_integer(from);
  if (is_float(to)) return out.convert(is_signed ? "sitofp" : "uitofp", x, result);
  if (size_of(to) < size_of(from)) return out.convert("trunc", x, result);
  return out.convert(is_signed ? "sext" : "zext", x, result);
}

/// LLVM's minnum leaves the sign of a zero open.
Value float_extreme(Assembler& out, Op op, DType dtype, const Value& a, const Value& b) {
  const bool least = op == Op::min;
  const Shape bits = a.shape.of(element_of(signed_of_size(size_of(dtype))));
  const Value a_bits = out.convert("bitcast", a, bits);
  const Value merged = out.binary(least ? "or" : "and", a_bits, out.convert("bitcast", b, bits));
  const Value tied = out.convert("bitcast", merged, a.shape);
  Value result = out.select(out.compare(least ? "fcmp olt" : "fcmp ogt", a, b), a, b);
  result = out.select(out.compare("fcmp oeq", a, b), tied, result);
  return out.select(out.compare("fcmp uno", b, b), a, result);
}

Value compute_float(Assembler& out, Op op, DType dtype, const std::vector<Value>& in) {
  const std::string_view name = ir::info(op).name;
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div: return out.binary(fmt::format("f{}", name), in[0], in[1]);
    case Op::neg: return out.assign(in[0].shape, "fneg {}", in[0].typed());
    case Op::abs: return intrinsic(out, "fabs", in);
    case Op::min:
    case Op::max: return float_extreme(out, op, dtype, in[0], in[1]);
    case Op::eq:
    case Op::lt:
    case Op::le: return out.compare(fmt::format("fcmp o{}", name), in[0], in[1]);
    case Op::ne: return out.compare("fcmp une", in[0], in[1]);
    case Op::round: return intrinsic(out, "nearbyint", in);
    default: return intrinsic(out, name, in);
  }
}

Value multiply_high(Assembler& out, DType dtype, const Value& a, const Value& b) {
  const Shape wide = a.shape.of(size_of(dtype) == 8 ? "i128" : "i64");
  const std::string_view extend = is_signed_integer(dtype) ? "sext" : "zext";
  const Value wide_a = out.convert(extend, a, wide);
  const Value product = out.binary("mul", wide_a, out.convert(extend, b, wide));
  const Value shift = out.repeat({std::to_string(bits_of(dtype)), {wide.element}}, wide.count);
  return out.convert("trunc", out.binary("lshr", product, shift), a.shape);
}

Value compute_integer(Assembler& out, Op op, DType dtype, const std::vector<Value>& in) {
  const std::string_view name = ir::info(op).name;
  const bool is_signed = is_signed_integer(dtype);
  const std::string with_sign = fmt::format("{}{}", is_signed ? 's' : 'u', name);
  const Value& a = in[0];
  const Value defined_everywhere{"false", {"i1"}};
  switch (op) {
    case Op::div:
    case Op::rem: return out.binary(with_sign, a, in[1]);
    case Op::neg: return out.binary("sub", {"zeroinitializer", a.shape}, a);
    case Op::abs: return is_signed ? intrinsic(out, "abs", {a, defined_everywhere}) : a;
    case Op::min:
    case Op::max: return intrinsic(out, with_sign, in);
    case Op::mul_high: return multiply_high(out, dtype, a, in[1]);
    case Op::bit_not:
      return out.binary("xor", a, out.constant(dtype, all_ones(dtype), a.shape.count));
    case Op::shr: return out.binary(is_signed ? "ashr" : "lshr", a, in[1]);
    case Op::popcount: return intrinsic(out, "ctpop", in);
    case Op::leading_zeros: return intrinsic(out, "ctlz", {a, defined_everywhere});
    case Op::reverse_bits: return intrinsic(out, "bitreverse", in);
    case Op::eq:
    case Op::ne: return out.compare(fmt::format("icmp {}", name), a, in[1]);
    case Op::lt:
    case Op::le: return out.compare("icmp " + with_sign, a, in[1]);
    default: return out.binary(name, a, in[1]);
  }
}

}  // namespace

Value compute(Assembler& out, Op op, DType from, DType to, const std::vector<Value>& in) {
  if (op == Op::select) return out.select(in[0], in[1], in[2]);
  if (op == Op::cast) return convert(out, in[0], from, to);
  return is_float(from) ? compute_float(out, op, from, in) : compute_integer(out, op, from, in);
}

}  // namespace lanewise::codegen::llvm
