#include "ir/evaluate.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "base/float_bits.h"

namespace lanewise::ir {
namespace {

using Result = std::optional<uint64_t>;

constexpr bool is_comparison(Op op) { return op >= Op::eq && op <= Op::le; }

Int128 whole(DType dtype, uint64_t bits) {
  return is_signed_integer(dtype) ? Int128{sign_extend(dtype, bits)} : Int128{bits};
}

template <class T>
Result comparison(Op op, T a, T b) {
  switch (op) {
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return a < b;
    default: return a <= b;
  }
}

uint64_t reverse_bits(DType dtype, uint64_t bits) {
  uint64_t reversed = 0;
  for (int i = 0; i < bits_of(dtype); ++i) reversed = reversed << 1 | ((bits >> i) & 1);
  return reversed;
}

uint64_t byte_permute(uint64_t low, uint64_t high, uint64_t selector) {
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t source = (selector >> (4 * i)) & 7;
    result |= (((high << 32 | low) >> (8 * source)) & 0xff) << (8 * i);
  }
  return result;
}

uint64_t byte_or_sign(uint64_t low, uint64_t high, uint64_t selector) {
  uint64_t result = byte_permute(low, high, selector);
  for (int i = 0; i < 4; ++i) {
    if ((selector >> (4 * i) & 8) == 0) continue;
    const uint64_t byte = uint64_t{0xff} << (8 * i);
    result = (result >> (8 * i) & 0x80) != 0 ? result | byte : result & ~byte;
  }
  return result;
}

uint64_t look_up_bytes(uint64_t places, uint64_t low, uint64_t high) {
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t place = (places >> (8 * i)) & 15;
    result |= (((place < 8 ? low : high) >> (place % 8 * 8)) & 0xff) << (8 * i);
  }
  return result;
}

uint64_t dot4(const Elements& in) {
  const auto byte = [&](int operand, int i) {
    return whole(in.dtypes[operand] == i32 ? i8 : u8, (in.bits[operand] >> (8 * i)) & 0xff);
  };
  Int128 sum = in.bits[2];
  for (int i = 0; i < 4; ++i) sum += byte(0, i) * byte(1, i);
  return static_cast<uint64_t>(sum);
}

/// The result before it is cut to the dtype's width.
Result evaluate_integer(Op op, const Elements& in) {
  const DType dtype = in.dtypes[0];
  const auto [x, y, z] = in.bits;
  const Int128 a = whole(dtype, x);
  const Int128 b = whole(dtype, y);
  const uint64_t shift = y & (bits_of(dtype) - 1);
  switch (op) {
    case Op::add: return x + y;
    case Op::sub: return x - y;
    case Op::mul: return x * y;
    case Op::div: return b == 0 ? 0 : a / b;
    case Op::rem: return b == 0 ? a : a % b;
    case Op::neg: return -x;
    case Op::abs: return a < 0 ? -x : x;
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::mul_high: return (static_cast<Uint128>(a) * static_cast<Uint128>(b)) >> bits_of(dtype);
    case Op::bit_and: return x & y;
    case Op::bit_or: return x | y;
    case Op::bit_xor: return x ^ y;
    case Op::bit_not: return ~x;
    case Op::shl: return x << shift;
    case Op::shr: return a >> shift;
    case Op::popcount: return std::popcount(x);
    case Op::leading_zeros: return std::countl_zero(x) - (64 - bits_of(dtype));
    case Op::reverse_bits: return reverse_bits(dtype, x);
    case Op::byte_permute: return byte_permute(x, y, z);
    case Op::byte_or_sign: return byte_or_sign(x, y, z);
    case Op::look_up_bytes: return look_up_bytes(x, y, z);
    case Op::dot4: return dot4(in);
    default: return comparison(op, a, b);
  }
}

/// A NaN loses to any number, and -0 is below +0.
template <class T>
T extreme(T a, T b, bool least) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  const bool a_is_less = a == b ? std::signbit(a) : a < b;
  return a_is_less == least ? a : b;
}

template <class T>
std::optional<T> evaluate_float(Op op, T a, T b, T c) {
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::neg: return -a;
    case Op::abs: return std::fabs(a);
    case Op::min: return extreme(a, b, true);
    case Op::max: return extreme(a, b, false);
    case Op::fma: return std::fma(a, b, c);
    case Op::sqrt: return std::sqrt(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round: return std::nearbyint(a);
    default: return std::nullopt;
  }
}

template <class T>
Result evaluate_float(Op op, const Elements& in) {
  const DType dtype = in.dtypes[0];
  // f32 need not go by way of f64.
  const auto operand = [&](int i) -> T {
    if (dtype == f32) return std::bit_cast<float>(static_cast<uint32_t>(in.bits[i]));
    return static_cast<T>(decode_float(dtype, in.bits[i]));
  };
  if (is_comparison(op)) return comparison(op, operand(0), operand(1));
  const std::optional<T> value = evaluate_float(op, operand(0), operand(1), operand(2));
  if (!value) return std::nullopt;
  if (dtype == f32) return std::bit_cast<uint32_t>(static_cast<float>(*value));
  return encode_float(dtype, *value);
}

uint64_t cast_float(DType to, double value) {
  if (is_float(to)) return encode_float(to, value);
  if (to == boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const auto truncated = static_cast<Int128>(std::clamp(value, -0x1p64, 0x1p64));
  return std::clamp(truncated, whole(to, lowest_bits(to)), whole(to, highest_bits(to)));
}

uint64_t cast_integer(DType to, Int128 value) {
  if (to == boolean) return value != 0 ? 1 : 0;
  if (to == f64) return encode_float(to, static_cast<double>(value));
  if (is_float(to)) return encode_float(to, static_cast<float>(value));
  return static_cast<uint64_t>(value);
}

Result evaluate_uncut(Op op, DType result, const Elements& in) {
  const DType dtype = in.dtypes[0];
  if (op == Op::select) return in.bits[0] != 0 ? in.bits[1] : in.bits[2];
  if (op == Op::cast) {
    if (is_float(dtype)) return cast_float(result, decode_float(dtype, in.bits[0]));
    return cast_integer(result, whole(dtype, in.bits[0]));
  }
  if (!is_float(dtype)) return evaluate_integer(op, in);
  return dtype == f64 ? evaluate_float<double>(op, in) : evaluate_float<float>(op, in);
}

double approximate(Op op, double x, double y) {
  switch (op) {
    case Op::exp: return std::exp(x);
    case Op::exp2:
    case Op::fast_exp2: return std::exp2(x);
    case Op::log: return std::log(x);
    case Op::log2:
    case Op::fast_log2: return std::log2(x);
    case Op::sin: return std::sin(x);
    case Op::cos: return std::cos(x);
    case Op::pow: return std::pow(x, y);
    case Op::fast_reciprocal: return 1 / x;
    default: return 1 / std::sqrt(x);
  }
}

[[gnu::flatten]] void evaluate_each(const Evaluator::Shape& shape, const Evaluator::Operands& in,
                                    uint64_t* out, int count) {
  const auto [op, result, dtypes] = shape;
  for (int i = 0; i < count; ++i) {
    const Result exact = evaluate_uncut(op, result, {{in[0][i], in[1][i], in[2][i]}, dtypes});
    out[i] = exact ? *exact & all_ones(result)
                   : encode_float(result, approximate(op, decode_float(result, in[0][i]),
                                                      decode_float(result, in[1][i])));
  }
}

/// The same loop with its op and its first operand's dtype known, so that no switch is left in it.
template <Op Known, DType First>
[[gnu::flatten]] void evaluate_known(const Evaluator::Shape& shape, const Evaluator::Operands& in,
                                     uint64_t* out, int count) {
  DType result = is_comparison(Known) ? boolean : First;
  if (Known == Op::cast || Known == Op::select) result = shape.result;
  evaluate_each({Known, result, {First, First, First}}, Evaluator::Operands(in), out, count);
}

template <DType First, Op... Ops>
Evaluator::Loop loop_among(Op op) {
  Evaluator::Loop loop = evaluate_each;
  ((loop = op == Ops ? evaluate_known<Ops, First> : loop), ...);
  return loop;
}

template <DType First>
Evaluator::Loop integer_loop(Op op) {
  using enum Op;
  return loop_among<First, add, sub, mul, min, max, bit_and, bit_or, bit_xor, bit_not, shl, shr, eq,
                    ne, lt, le, cast>(op);
}

/// The ops and dtypes that kernels mostly consist of have loops of their own.
Evaluator::Loop loop_for(Op op, DType first) {
  using enum Op;
  switch (first) {
    case boolean: return loop_among<boolean, bit_and, bit_or, bit_xor, bit_not, select, cast>(op);
    case i32: return integer_loop<i32>(op);
    case u32: return integer_loop<u32>(op);
    case i64: return integer_loop<i64>(op);
    case u64: return integer_loop<u64>(op);
    case i16: return loop_among<i16, min, max, bit_xor, lt>(op);
    case u16: return loop_among<u16, min, max, bit_xor, lt>(op);
    case i8: return loop_among<i8, min, max, bit_xor, lt>(op);
    case u8: return loop_among<u8, min, max, bit_xor, lt>(op);
    case f32: return loop_among<f32, add, sub, mul, min, max, fma, eq, ne, lt, le>(op);
    default: return evaluate_each;
  }
}

}  // namespace

Evaluator::Evaluator(const Function& function, const Node& node)
    : shape_{node.op, node.type.dtype} {
  for (size_t i = 0; i < node.operands.size(); ++i) {
    shape_.dtypes[i] = function[node.operands[i]].type.dtype;
  }
  loop_ = loop_for(node.op, shape_.dtypes[0]);
}

std::optional<uint64_t> evaluate(Op op, DType result, const Elements& operands) {
  const Result bits = evaluate_uncut(op, result, operands);
  return bits ? Result(*bits & all_ones(result)) : std::nullopt;
}

}  // namespace lanewise::ir
