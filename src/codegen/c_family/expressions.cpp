#include "codegen/c_family/expressions.h"

#include <cmath>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/float_bits.h"
#include "base/join.h"

namespace lanewise::codegen {
namespace {

using ir::Op;

std::string float_literal(DType dtype, uint64_t bits) {
  const double value = decode_float(dtype, bits);
  if (!std::isfinite(value)) {
    return fmt::format("as<{}>({})", dtype, c_literal(unsigned_of_size(size_of(dtype)), bits));
  }
  std::string text =
      dtype == f32 ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (dtype == f32) text += 'f';
  return std::signbit(value) ? fmt::format("({})", text) : text;
}

std::string_view symbol_of(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::sub:
    case Op::neg: return "-";
    case Op::mul: return "*";
    case Op::div: return "/";
    case Op::rem: return "%";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::shl: return "<<";
    case Op::shr: return ">>";
    case Op::eq: return "==";
    case Op::ne: return "!=";
    case Op::lt: return "<";
    case Op::le: return "<=";
    default: fail(ErrorCode::internal, "no C expression for {}", ir::info(op).name);
  }
}

/// The operand as an unsigned type of at least 32 bits, in which overflow wraps.
std::string wrapping(const CValue& value) {
  const DType dtype = value.type.dtype;
  if (is_float(dtype) || dtype == u32 || dtype == u64) return value.text;
  return fmt::format("{}({})", size_of(dtype) == 8 ? u64 : u32, value.text);
}

}  // namespace

std::string c_literal(DType dtype, uint64_t bits) {
  if (dtype == boolean) return bits != 0 ? "true" : "false";
  if (dtype == f32 || dtype == f64) return float_literal(dtype, bits);
  constexpr int64_t decimal_limit = 1 << 20;
  const int64_t value = sign_extend(dtype, bits);
  const bool is_small = value > -decimal_limit && value < decimal_limit;
  if (is_signed_integer(dtype) && is_small) {
    if (dtype != i32) return fmt::format("{}({})", dtype, value);
    return value < 0 ? fmt::format("({})", value) : std::to_string(value);
  }
  const std::string digits =
      bits < decimal_limit ? std::to_string(bits) : fmt::format("{:#x}", bits);
  return dtype == u32 ? digits + "u" : fmt::format("{}({}u)", dtype, digits);
}

std::string c_call(std::string_view function, const std::vector<CValue>& in) {
  return fmt::format("{}({})", function, join(in, ", ", &CValue::text));
}

std::string c_operator(const ir::Node& node, const std::vector<CValue>& in) {
  const DType dtype = node.type.dtype;
  const std::string& a = in[0].text;
  const auto narrowed = [&](const std::string& text, bool was_converted) {
    return was_converted ? fmt::format("{}({})", dtype, text) : text;
  };
  const bool is_narrow = size_of(dtype) < 4;
  const bool is_converted = wrapping(in[0]) != a;
  switch (node.op) {
    case Op::select: return fmt::format("{} ? {} : {}", a, in[1].text, in[2].text);
    case Op::cast: return dtype == boolean ? a + " != 0" : narrowed(a, true);
    case Op::bitcast: return fmt::format("as<{}>({})", dtype, a);
    case Op::bit_not: return dtype == boolean ? "!" + a : narrowed("~" + a, is_narrow);
    case Op::neg: return narrowed("-" + wrapping(in[0]), is_converted);
    case Op::abs:
      if (is_unsigned_integer(dtype)) return a;
      return fmt::format("{} < 0 ? {}(-{}) : {}", a, dtype, wrapping(in[0]), a);
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::shl:
      return narrowed(fmt::format("{} {} {}", wrapping(in[0]), symbol_of(node.op), wrapping(in[1])),
                      is_converted);
    default:
      return narrowed(fmt::format("{} {} {}", a, symbol_of(node.op), in.back().text),
                      is_narrow && dtype != boolean);
  }
}

}  // namespace lanewise::codegen
