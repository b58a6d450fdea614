#include "ir/op.h"

#include <array>

#include "base/arithmetic.h"

namespace lanewise::ir {
namespace {

using enum Effect;
using enum Typing;
using enum Domain;
constexpr bool commutes = true;

constexpr auto table = std::to_array<OpInfo>({
    {Op::constant, "constant", 0, leaf, own, any},
    {Op::scalar, "scalar", 0, leaf, own, any},
    {Op::extent, "extent", 0, leaf, own, any},
    {Op::stride, "stride", 0, leaf, own, any},
    {Op::extent_multiplier, "multiplier", 0, leaf, own, any},
    {Op::extent_shift, "shift", 0, leaf, own, any},
    {Op::thread_id, "thread_id", 0, leaf, own, any},
    {Op::lane_id, "lane_id", 0, leaf, own, any},
    {Op::subgroup_id, "subgroup_id", 0, leaf, own, any},
    {Op::group_size, "group_size", 0, leaf, own, any},
    {Op::group_id, "group_id", 0, leaf, own, any},
    {Op::group_count, "group_count", 0, leaf, own, any},

    {Op::add, "add", 2, pure, same, numbers, commutes},
    {Op::sub, "sub", 2, pure, same, numbers},
    {Op::mul, "mul", 2, pure, same, numbers, commutes},
    {Op::div, "div", 2, pure, same, numbers},
    {Op::rem, "rem", 2, pure, same, integers},
    {Op::neg, "neg", 1, pure, same, numbers},
    {Op::abs, "abs", 1, pure, same, numbers},
    {Op::min, "min", 2, pure, same, numbers, commutes},
    {Op::max, "max", 2, pure, same, numbers, commutes},
    {Op::fma, "fma", 3, pure, same, floats},
    {Op::mul_high, "mul_high", 2, pure, same, words, commutes},
    {Op::bit_and, "and", 2, pure, same, logical, commutes},
    {Op::bit_or, "or", 2, pure, same, logical, commutes},
    {Op::bit_xor, "xor", 2, pure, same, logical, commutes},
    {Op::bit_not, "not", 1, pure, same, logical},
    {Op::shl, "shl", 2, pure, same, integers},
    {Op::shr, "shr", 2, pure, same, integers},
    {Op::popcount, "popcount", 1, pure, same, words},
    {Op::leading_zeros, "leading_zeros", 1, pure, same, words},
    {Op::reverse_bits, "reverse_bits", 1, pure, same, words},
    {Op::byte_permute, "byte_permute", 3, pure, same, only_u32},
    {Op::byte_or_sign, "byte_or_sign", 3, pure, same, only_u32},
    {Op::dot4, "dot4", 3, pure, own, words},
    {Op::look_up_bytes, "look_up_bytes", 3, pure, own, only_u32},
    {Op::eq, "eq", 2, pure, compare, any, commutes},
    {Op::ne, "ne", 2, pure, compare, any, commutes},
    {Op::lt, "lt", 2, pure, compare, numbers},
    {Op::le, "le", 2, pure, compare, numbers},
    {Op::select, "select", 3, pure, own, any},
    {Op::cast, "cast", 1, pure, own, any},
    {Op::sqrt, "sqrt", 1, pure, same, floats},
    {Op::floor, "floor", 1, pure, same, floats},
    {Op::ceil, "ceil", 1, pure, same, floats},
    {Op::trunc, "trunc", 1, pure, same, floats},
    {Op::round, "round", 1, pure, same, floats},
    {Op::exp, "exp", 1, pure, same, floats},
    {Op::exp2, "exp2", 1, pure, same, floats},
    {Op::log, "log", 1, pure, same, floats},
    {Op::log2, "log2", 1, pure, same, floats},
    {Op::sin, "sin", 1, pure, same, floats},
    {Op::cos, "cos", 1, pure, same, floats},
    {Op::pow, "pow", 2, pure, same, floats},
    {Op::fast_exp2, "fast_exp2", 1, pure, same, only_f32},
    {Op::fast_log2, "fast_log2", 1, pure, same, only_f32},
    {Op::fast_reciprocal, "fast_reciprocal", 1, pure, same, only_f32},
    {Op::fast_rsqrt, "fast_rsqrt", 1, pure, same, only_f32},

    {Op::bitcast, "bitcast", 1, pure, own, numbers},
    {Op::pack, "pack", -1, pure, own, any},
    {Op::swizzle, "swizzle", 1, pure, own, any},

    {Op::locate, "locate", -1, pure, own, integers},

    {Op::var, "var", 1, statement, same, any},
    {Op::read, "read", 1, observes, same, any},
    {Op::write, "write", 2, statement, own, any},
    {Op::load, "load", 3, observes, own, integers},
    {Op::store, "store", 3, statement, own, integers},
    {Op::atomic_load, "atomic_load", 1, statement, own, integers},
    {Op::atomic_store, "atomic_store", 2, statement, own, integers},
    {Op::atomic_exchange, "atomic_exchange", 2, statement, own, integers},
    {Op::atomic_compare_exchange, "atomic_compare_exchange", 3, statement, own, integers},
    {Op::atomic_combine, "atomic_combine", 2, statement, own, integers},
    {Op::fence, "fence", 0, statement, own, any},
    {Op::message, "message", -1, statement, own, any},

    {Op::shuffle, "shuffle", 2, observes, own, any},
    {Op::shuffle_xor, "shuffle_xor", 2, observes, own, any},
    {Op::shuffle_up, "shuffle_up", 2, observes, own, any},
    {Op::shuffle_down, "shuffle_down", 2, observes, own, any},
    {Op::ballot, "ballot", 1, observes, own, any},
    {Op::match, "match", 1, observes, own, words},
    {Op::subgroup_reduce, "subgroup_reduce", 1, observes, own, any},
    {Op::subgroup_barrier, "subgroup_barrier", 0, statement, own, any},
    {Op::barrier, "barrier", 0, statement, own, any},
    {Op::cluster_barrier, "cluster_barrier", 0, statement, own, any},

    {Op::mma, "mma", 3, observes, own, any},
    {Op::load_matrices, "load_matrices", 1, observes, own, any},
    {Op::store_matrices, "store_matrices", 2, statement, own, any},
    {Op::multiply_async, "multiply_async", -1, statement, own, any},
    {Op::wait_multiplies, "wait_multiplies", 0, statement, own, any},

    {Op::copy_async, "copy_async", 3, statement, own, any},
    {Op::commit_copies, "commit_copies", 0, statement, own, any},
    {Op::wait_copies, "wait_copies", 0, statement, own, any},
    {Op::load_box, "load_box", -1, statement, own, any},
    {Op::store_box, "store_box", -1, statement, own, any},
    {Op::wait_box_stores, "wait_box_stores", 0, statement, own, any},
    {Op::proxy_fence, "proxy_fence", 0, statement, own, any},

    {Op::init_phases, "init_phases", 1, statement, own, any},
    {Op::arrive, "arrive", 2, statement, own, any},
    {Op::arrive_remote, "arrive_remote", 2, statement, own, any},
    {Op::wait_phase, "wait_phase", 2, statement, own, any},

    {Op::prefetch, "prefetch", 1, statement, own, any},
    {Op::set_registers, "set_registers", 0, statement, own, any},
    {Op::wait_for_earlier, "wait_for_earlier", 0, statement, own, any},
    {Op::let_later_start, "let_later_start", 0, statement, own, any},

    {Op::tile_value, "tile_value", -1, observes, own, any},
    {Op::tile_statement, "tile_statement", -1, statement, own, any},

    {Op::when, "when", 1, statement, own, any},
    {Op::range, "range", 3, statement, same, words},
    {Op::loop, "loop", 0, statement, own, any},
    {Op::break_if, "break_if", 1, statement, own, any},
    {Op::return_if, "return_if", 1, statement, own, any},
});

constexpr bool table_follows_enum() {
  for (size_t i = 0; i < table.size(); ++i) {
    if (static_cast<size_t>(table[i].op) != i) return false;
  }
  return table.back().op == Op::return_if;
}
static_assert(table_follows_enum());

template <class Enum>
std::string_view pick(Enum value, std::initializer_list<std::string_view> names) {
  return names.begin()[static_cast<size_t>(value)];
}

}  // namespace

const OpInfo& info(Op op) { return table[static_cast<size_t>(op)]; }

bool contains(Domain domain, DType dtype) {
  switch (domain) {
    case any: return true;
    case numbers: return dtype != boolean;
    case integers: return is_integer(dtype);
    case logical: return !is_float(dtype);
    case words: return is_integer(dtype) && size_of(dtype) >= 4;
    case floats: return is_float(dtype);
    case only_f32: return dtype == f32;
    case only_u32: return dtype == u32;
  }
  return false;
}

std::string_view describe(Domain domain) {
  return pick(domain, {"any type", "a number", "an integer", "an integer or a bool",
                       "an integer of 32 or 64 bits", "a float", "f32", "u32"});
}

Op op_of(Combine combine) {
  constexpr std::array ops{Op::add, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor};
  return ops.at(static_cast<size_t>(combine));
}

uint64_t identity_bits(Combine combine, DType dtype) {
  if (is_float(dtype)) {
    const uint64_t nan = sign_bit(dtype) - 1;
    return combine == Combine::add ? sign_bit(dtype) : nan;
  }
  switch (combine) {
    case Combine::min: return highest_bits(dtype);
    case Combine::max: return lowest_bits(dtype);
    case Combine::bit_and: return all_ones(dtype);
    default: return 0;
  }
}

std::string_view name_of(Access access) { return pick(access, {"in", "out", "inout"}); }

std::string_view name_of(Layout layout) { return pick(layout, {"contiguous", "rows", "strided"}); }

std::string_view name_of(MemoryOrder order) {
  return pick(order, {"relaxed", "acquire", "release", "acquire_release"});
}

std::string_view name_of(Scope scope) { return pick(scope, {"group", "device", "system"}); }

std::string_view name_of(CacheHint hint) {
  return pick(hint, {"normal", "streaming", "skip_local"});
}

}  // namespace lanewise::ir
