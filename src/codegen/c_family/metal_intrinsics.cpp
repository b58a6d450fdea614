#include "codegen/c_family/metal_intrinsics.h"

#include <bit>
#include <cmath>
#include <set>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/join.h"
#include "codegen/c_family/expressions.h"

namespace lanewise::codegen {
namespace {

using ir::Op;

constexpr std::string_view minimum = R"(
// fmin may give either zero.
inline f32 minimum(f32 a, f32 b) {
  return a == b ? as<f32>(as<u32>(a) | as<u32>(b)) : precise::fmin(a, b);
}
)";

constexpr std::string_view maximum = R"(
// fmax may give either zero.
inline f32 maximum(f32 a, f32 b) {
  return a == b ? as<f32>(as<u32>(a) & as<u32>(b)) : precise::fmax(a, b);
}
)";

constexpr std::string_view compare_exchange = R"(
// Metal's own may fail though the values are equal.
template <class Pointer, class T>
inline T compare_exchange(Pointer object, T expected, T desired) {
  T found = expected;
  while (!atomic_compare_exchange_weak_explicit(object, &found, desired, memory_order_relaxed,
                                                memory_order_relaxed) && found == expected) {}
  return found;
}
)";

constexpr std::string_view add_to_shared = R"(
// Only device memory has atomic floats.
inline f32 add_to_shared(threadgroup atomic_uint* object, f32 value) {
  u32 found = atomic_load_explicit(object, memory_order_relaxed);
  while (!atomic_compare_exchange_weak_explicit(object, &found, as<u32>(as<f32>(found) + value),
                                                memory_order_relaxed, memory_order_relaxed)) {}
  return as<f32>(found);
}
)";

constexpr std::string_view matrices = R"(
inline float2 f16_pair(u32 word) { return float2(f32(as<half2>(word).x), f32(as<half2>(word).y)); }
inline float2 bf16_pair(u32 word) { return as<float2>(uint2(word << 16, word & 0xffff0000u)); }

// Each lane holds two neighbours in a row of each 8 x 8 matrix.
inline float2 multiply_add(float2 a, float2 b, float2 sums) {
  simdgroup_float8x8 left, right, before, after;
  left.thread_elements()[0] = a.x;
  left.thread_elements()[1] = a.y;
  right.thread_elements()[0] = b.x;
  right.thread_elements()[1] = b.y;
  before.thread_elements()[0] = sums.x;
  before.thread_elements()[1] = sums.y;
  simdgroup_multiply_accumulate(after, left, right, before);
  return float2(after.thread_elements()[0], after.thread_elements()[1]);
}
)";

constexpr std::string_view divide_by_halves = R"(
// Apple's compiler takes a constant dividend this close to 2^32 through a float, which rounds it.
inline u32 divide_by_halves(u32 x, u32 divisor) {
  const u32 even = x / 2 / divisor * 2;
  return even + u32(x - even * divisor >= divisor);
}
)";

bool divides_huge_constant(const ir::Function& function, const ir::Node& node) {
  return (node.op == Op::div || node.op == Op::rem) && node.type.dtype == u32 &&
         function.constant(node.operands[0]).value_or(0) >= 0xffffff80;
}

bool adds_shared_floats(const ir::Symbol& buffer) {
  return buffer.dtype == f32 && buffer.kind == ir::SymbolKind::shared_array;
}

std::string_view helper_of(const ir::Function& function, const ir::Node& node) {
  switch (node.op) {
    case Op::min: return node.type.dtype == f32 ? minimum : "";
    case Op::max: return node.type.dtype == f32 ? maximum : "";
    case Op::atomic_compare_exchange: return compare_exchange;
    case Op::atomic_combine:
      return adds_shared_floats(function.symbol_of(node)) ? add_to_shared : "";
    case Op::mma: return matrices;
    default: return divides_huge_constant(function, node) ? divide_by_halves : "";
  }
}

/// Metal says nothing of a float beyond the integer's range.
std::string float_to_integer(const std::string& x, DType to) {
  const auto literal = [](float value) { return c_literal(f32, std::bit_cast<uint32_t>(value)); };
  const bool is_signed = is_signed_integer(to);
  const float limit = std::ldexp(1.f, bits_of(to) - (is_signed ? 1 : 0));
  return fmt::format("{0} != {0} ? {1}(0) : {0} <= {2} ? {3} : {0} >= {4} ? {5} : {1}({0})", x, to,
                     literal(is_signed ? -limit : 0), c_literal(to, lowest_bits(to)),
                     literal(limit), c_literal(to, highest_bits(to)));
}

std::string metal_convert(const CValue& x, DType to) {
  const DType from = x.type.dtype;
  if (from == f16) return fmt::format("f32(as<half>({}))", x.text);
  if (to == f16) return fmt::format("as<f16>(half({}))", x.text);
  return from == f32 && is_integer(to) ? float_to_integer(x.text, to) : "";
}

std::string metal_float_intrinsic(Op op, const std::vector<CValue>& in) {
  switch (op) {
    case Op::abs: return c_call("fabs", in);
    case Op::min: return c_call("minimum", in);
    case Op::max: return c_call("maximum", in);
    case Op::round: return c_call("rint", in);
    case Op::fma:
    case Op::floor:
    case Op::ceil:
    case Op::trunc: return c_call(ir::info(op).name, in);
    case Op::fast_exp2: return c_call("fast::exp2", in);
    case Op::fast_log2: return c_call("fast::log2", in);
    case Op::fast_reciprocal: return c_call("fast::divide", {{"1.0f"}, in[0]});
    case Op::fast_rsqrt: return c_call("fast::rsqrt", in);
    default: break;
  }
  const bool has_own_name = op >= Op::sqrt && op <= Op::pow;
  return has_own_name ? c_call(fmt::format("precise::{}", ir::info(op).name), in) : "";
}

/// Metal leaves `%` undefined for negative operands.
std::string division(const ir::Function& function, const ir::Node& node,
                     const std::vector<CValue>& in) {
  const bool is_huge = divides_huge_constant(function, node);
  if (!is_huge && !(node.op == Op::rem && is_signed_integer(node.type.dtype))) return "";
  std::string quotient =
      is_huge ? c_call("divide_by_halves", in) : fmt::format("{} / {}", in[0].text, in[1].text);
  if (node.op == Op::div) return quotient;
  return fmt::format("{}({} - {} * {})", node.type.dtype, in[0].text, quotient, in[1].text);
}

std::string metal_integer_intrinsic(Op op, const std::vector<CValue>& in) {
  switch (op) {
    case Op::min: return fmt::format("{0} < {1} ? {0} : {1}", in[0].text, in[1].text);
    case Op::max: return fmt::format("{0} < {1} ? {1} : {0}", in[0].text, in[1].text);
    case Op::mul_high: return c_call("mulhi", in);
    case Op::popcount: return c_call("popcount", in);
    case Op::leading_zeros: return c_call("clz", in);
    case Op::reverse_bits: return c_call("reverse_bits", in);
    default: return "";
  }
}

/// "add", "min", "and" and so on.
std::string_view combine_name(const ir::Node& node) {
  return ir::info(ir::op_of(node.attributes.combine)).name;
}

}  // namespace

std::string metal_helpers(const ir::Function& function) {
  std::set<std::string_view> needed;
  ir::walk(function, function.body,
           [&](ir::Id id) { needed.insert(helper_of(function, function[id])); });
  return join(needed, "");
}

std::string metal_intrinsic(const ir::Function& function, const ir::Node& node,
                            const std::vector<CValue>& in) {
  const std::string& x = in[0].text;
  if (ir::is_shuffle(node.op))
    return fmt::format("simd_{}({}, ushort({}))", ir::info(node.op).name, x, in[1].text);
  switch (node.op) {
    case Op::ballot: return fmt::format("u32(simd_vote::vote_t(simd_ballot({})))", x);
    case Op::subgroup_reduce:
      return fmt::format("simd_{}({})",
                         node.attributes.combine == Combine::add ? "sum" : combine_name(node), x);
    case Op::div:
    case Op::rem: return division(function, node, in);
    case Op::cast: return metal_convert(in[0], node.type.dtype);
    default: break;
  }
  return is_float(in[0].type.dtype) ? metal_float_intrinsic(node.op, in)
                                    : metal_integer_intrinsic(node.op, in);
}

std::string metal_atomic(const ir::Node& node, const ir::Symbol& buffer, std::vector<CValue> in) {
  if (adds_shared_floats(buffer)) return c_call("add_to_shared", in);
  if (node.op == Op::atomic_compare_exchange) return c_call("compare_exchange", in);
  in.push_back({"memory_order_relaxed"});
  if (node.op != Op::atomic_combine)
    return c_call(fmt::format("{}_explicit", ir::info(node.op).name), in);
  return c_call(fmt::format("atomic_fetch_{}_explicit", combine_name(node)), in);
}

std::string metal_mma(const ir::Node& node, const std::vector<CValue>& in) {
  const DType element = node.attributes.element;
  const std::string pair = element == f32 ? "as<float2>" : fmt::format("{}_pair", element);
  return fmt::format("multiply_add({0}({1}), {0}({2}), {3})", pair, in[0].text, in[1].text,
                     in[2].text);
}

}  // namespace lanewise::codegen
