#include "ir/function.h"

#include <algorithm>

#include <lanewise/ir/target.h>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::ir {

std::string to_string(Shape shape) { return fmt::format("{} x {}", shape.rows, shape.columns); }

std::string to_string(Type type) {
  if (type.width == 1) return std::string(name_of(type.dtype));
  return fmt::format("{}x{}", type.dtype, type.width);
}

std::string Signature::variant() const {
  std::string taken;
  for (const auto& [choice, is_taken] : variants) {
    if (is_taken) taken += (taken.empty() ? "" : ", ") + choice;
  }
  return taken;
}

bool Signature::has_full_subgroups() const {
  return threads ? *threads % subgroup_size == 0 : requires_full_subgroups;
}

bool Signature::is_aliased(const Symbol& view) const {
  return !view.may_alias.empty() || std::ranges::count(symbols, view.name, &Symbol::may_alias) > 0;
}

bool Signature::has_dynamic_shared() const {
  return std::ranges::any_of(symbols, &Symbol::is_dynamic);
}

std::string Function::place_of(int origin) const {
  if (origin < 0) return "<unknown>";
  return fmt::format("{}:{}", origins[origin].file, origins[origin].line);
}

std::string Function::heading(int origin) const {
  return fmt::format("{}kernel {}: ", origin < 0 ? "" : place_of(origin) + ": ", signature.name);
}

std::string Function::callers(int origin) const {
  if (origin < 0 || origins[origin].caller < 0) return "";
  const int caller = origins[origin].caller;
  return fmt::format("\n  called from {}{}", place_of(caller), callers(caller));
}

void Function::reject(int origin, const std::string& problem) const {
  throw Error(ErrorCode::invalid_kernel, heading(origin) + problem + callers(origin));
}

std::vector<MemoryUse> memory_uses(const Node& node) {
  const Op op = node.op;
  const Attributes& of = node.attributes;
  const auto read = [&](int symbol, Id index) { return MemoryUse{symbol, index, true, false}; };
  const auto write = [&](int symbol, Id index) { return MemoryUse{symbol, index, false, true}; };
  const auto update = [&](int symbol, Id index) { return MemoryUse{symbol, index, true, true}; };
  const std::vector<Id>& in = node.operands;
  switch (op) {
    case Op::load:
    case Op::atomic_load:
    case Op::load_matrices: return {read(of.symbol, in[0])};
    case Op::store:
    case Op::atomic_store:
    case Op::store_matrices: return {write(of.symbol, in[0])};
    case Op::multiply_async:
      if (of.source < 0) return {read(of.symbol, in[0])};
      return {read(of.symbol, in[0]), read(of.source, in[1])};
    case Op::prefetch: return {{of.symbol, in[0]}};
    case Op::copy_async: return {write(of.symbol, in[0]), read(of.source, in[1])};
    case Op::load_box:
      return {write(of.symbol, in[0]), read(of.source, no_id), update(of.barrier, in[1])};
    case Op::store_box: return {read(of.symbol, in[0]), write(of.source, no_id)};
    default: break;
  }
  if (is_atomic(op) || is_phase_op(op)) return {update(of.symbol, in[0])};
  return {};
}

int starting_registers(const Signature& signature) {
  constexpr int of_processor = 65536;
  const int threads = signature.max_threads * std::max(signature.resident_groups, 1);
  return std::min(of_processor / threads / 8 * 8, 256);
}

bool contains_op(const Function& function, Id id, Op op) {
  bool found = false;
  walk(function, id, [&](Id nested) { found = found || function[nested].op == op; });
  return found;
}

bool breaks_within(const Function& function, const Region& region) {
  return std::ranges::any_of(region, [&](Id id) {
    const Node& node = function[id];
    if (node.op != Op::when) return node.op == Op::break_if;
    return breaks_within(function, node.regions[0]) || breaks_within(function, node.regions[1]);
  });
}

bool counts_down(const Function& function, const Node& range) {
  const uint64_t step = function.constant(range.operands[2]).value_or(0);
  return is_signed_integer(range.type.dtype) && sign_extend(range.type.dtype, step) < 0;
}

SplitIndex split_index(const Function& function, Id index) {
  // A small offset cannot hide a wrap of the base: the sum is in bounds, and buffers that a
  // 32-bit index serves end well short of its limit.
  constexpr int64_t limit = int64_t{1} << 24;
  const Node& node = function[index];
  if (node.op == Op::add) {
    if (const auto bits = function.constant(node.operands[1])) {
      const int64_t offset = sign_extend(node.type.dtype, *bits);
      if (offset > -limit && offset < limit) return {node.operands[0], offset};
    }
  }
  return {index, 0};
}

}  // namespace lanewise::ir
