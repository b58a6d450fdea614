#include "ir/analysis/uniformity.h"

#include <algorithm>
#include <bit>

#include <lanewise/ir/target.h>

#include "base/arithmetic.h"

namespace lanewise::ir {
namespace {

constexpr int lane_bits = 5;
constexpr int64_t lane_mask = subgroup_size - 1;
/// Larger strides are of no use to a back end, and their products could overflow.
constexpr int64_t max_stride = 1 << 16;
constexpr Spread unknown{Agreement::none, std::nullopt};

/// What holds for a variable that takes both values.
Spread merge(const Spread& a, const Spread& b) {
  if (a.lane_stride != b.lane_stride) return unknown;
  return {std::max(a.agreement, b.agreement), a.lane_stride, std::min(a.low_zeros, b.low_zeros),
          a.may_jump || b.may_jump};
}

Spread scaled(const Spread& value, int64_t factor) {
  if (factor < -max_stride || factor > max_stride) {
    return value.varies() ? unknown : Spread{value.agreement};
  }
  const int zeros = value.low_zeros + std::countr_zero(static_cast<uint64_t>(factor));
  return {value.agreement, *value.lane_stride * factor, zeros, value.may_jump};
}

/// Whether the low five bits are the lane's number, and the lanes agree on the rest.
bool ends_in_lane(const Spread& value) {
  return value.lane_stride == 1 && value.low_zeros >= lane_bits && !value.may_jump;
}

/// A cast between integers of 32 or 64 bits.
Spread converted(Spread value, DType from, DType to) {
  if (size_of(to) == 4) value.may_jump = false;
  if (size_of(to) <= size_of(from) || !value.varies()) return value;
  // A u32 wraps at zero, where a masked `i - 1` lands. An i32 hardly ever does.
  if (from == u32) return unknown;
  value.may_jump = value.lane_stride != 0 && !ends_in_lane(value);
  return value;
}

/// Masks and shifts of a value whose low five bits are the lane's number.
Spread split_lane_bits(Op op, int64_t constant) {
  const Spread shared{Agreement::subgroup};
  if (op == Op::shr) return constant >= lane_bits && constant < 32 ? shared : unknown;
  if ((constant & lane_mask) == 0) return {Agreement::subgroup, 0, lane_bits};
  return (constant & lane_mask) == lane_mask ? Spread{Agreement::none, 1, lane_bits} : unknown;
}

}  // namespace

Uniformity::Uniformity(const Function& function)
    : function_(function),
      spreads_(function.size()),
      controls_(function.size(), Agreement::group),
      partial_writes_(function.size()),
      depths_(function.size()) {
  for (Id id = 0; id < function.size(); ++id) {
    if (info(function[id].op).effect == Effect::leaf) {
      spreads_[id] = settled(spread_of_leaf(function[id]));
    }
  }
  // Variables and loops start from the most hopeful guess, which each round can only weaken.
  do {
    changed_ = first_visit_;
    visit(function.body);
    first_visit_ = false;
  } while (changed_);
}

void Uniformity::visit(const Region& region) {
  for (const Id id : region) {
    const Node& node = function_[id];
    if (has_regions(node.op)) {
      visit_control(id);
    } else if (node.op == Op::write) {
      visit_write(id);
    } else if (node.op == Op::var) {
      const Spread& first = spreads_[node.operands[0]];
      depths_[id] = around_.size();
      update(spreads_[id], first_visit_ ? first : settled(merge(spreads_[id], first)));
    } else if (node.op == Op::multiply_async) {
      for (const Id operand : node.operands) {
        if (function_[operand].op == Op::var) update(spreads_[operand], unknown);
      }
    } else if (node.op == Op::break_if) {
      Agreement& loop = controls_[around_.back()];
      update(loop, std::max(loop, spreads_[node.operands[0]].agreement));
    } else {
      update(spreads_[id], settled(spread_of(node)));
    }
  }
}

void Uniformity::visit_control(Id id) {
  const Node& node = function_[id];
  for (const Id operand : node.operands) {
    update(controls_[id], std::max(controls_[id], spreads_[operand].agreement));
  }
  if (node.op == Op::range) {
    const Spread& start = spreads_[node.operands[0]];
    Spread step = spreads_[node.operands[2]];
    if (!step.varies()) step.lane_stride = start.lane_stride;
    update(spreads_[id], settled(step.varies() ? unknown : merge(start, step)));
  }
  around_.push_back(id);
  for (const Region& region : node.regions) visit(region);
  around_.pop_back();
}

void Uniformity::visit_write(Id id) {
  const Id variable = function_[id].operands[0];
  Agreement control = Agreement::group;
  for (size_t i = depths_[variable]; i < around_.size(); ++i) {
    control = std::max(control, controls_[around_[i]]);
  }
  partial_writes_[id] = control == Agreement::none;
  Spread spread = merge(spreads_[variable], spreads_[function_[id].operands[1]]);
  spread.agreement = std::max(spread.agreement, control);
  update(spreads_[variable], settled(partial_writes_[id] ? unknown : spread));
}

Spread Uniformity::settled(Spread spread) const {
  const int threads = function_.signature.max_threads;
  if (threads == 1) return {};
  if (!spread.lane_stride || std::abs(*spread.lane_stride) > max_stride) return unknown;
  if (threads <= subgroup_size && !spread.varies()) spread.agreement = Agreement::group;
  spread.low_zeros = std::min(spread.low_zeros, lane_bits);
  return spread;
}

Spread Uniformity::spread_of_leaf(const Node& node) const {
  switch (node.op) {
    case Op::thread_id:
    case Op::lane_id: return {Agreement::none, 1, lane_bits};
    case Op::subgroup_id: return {Agreement::subgroup};
    case Op::constant: return {.low_zeros = std::countr_zero(node.attributes.bits)};
    default: return {};
  }
}

Spread Uniformity::spread_of(const Node& node) const {
  if (node.op == Op::read) return spreads_[node.operands[0]];
  if (is_atomic(node.op) || is_extension(node.op)) return unknown;
  if (node.op == Op::load && function_.symbol_of(node).kind == SymbolKind::private_array) {
    return unknown;
  }
  if (node.op == Op::ballot || node.op == Op::subgroup_reduce) return {Agreement::subgroup};
  if (node.op == Op::match) return unknown;
  if (is_shuffle(node.op)) {
    const Spread& value = spreads_[node.operands[0]];
    if (!value.varies()) return value;
    const bool broadcasts = node.op == Op::shuffle && !spreads_[node.operands[1]].varies();
    return broadcasts ? Spread{Agreement::subgroup} : unknown;
  }

  Agreement agreement = Agreement::group;
  bool has_strides = true;
  for (const Id operand : node.operands) {
    agreement = std::max(agreement, spreads_[operand].agreement);
    has_strides = has_strides && spreads_[operand].lane_stride;
  }
  if (has_strides && node.type.width == 1 && contains(Domain::words, node.type.dtype)) {
    return spread_of_integer(node, agreement);
  }
  return agreement == Agreement::none ? unknown : Spread{agreement};
}

Spread Uniformity::spread_of_integer(const Node& node, Agreement agreement) const {
  const Spread otherwise = agreement == Agreement::none ? unknown : Spread{agreement};
  const Spread& a = spreads_[node.operands.front()];
  const Spread& b = spreads_[node.operands.back()];
  const auto bits = function_.constant(node.operands.back());
  const int64_t constant = sign_extend(node.type.dtype, bits.value_or(0));
  const int zeros = std::min(a.low_zeros, b.low_zeros);
  const bool may_jump = a.may_jump || b.may_jump;
  switch (node.op) {
    case Op::add: return {agreement, *a.lane_stride + *b.lane_stride, zeros, may_jump};
    case Op::sub: return {agreement, *a.lane_stride - *b.lane_stride, zeros, may_jump};
    case Op::mul: return bits ? scaled(a, constant) : otherwise;
    case Op::shl:
      return bits && constant >= 0 && constant < 31 ? scaled(a, int64_t{1} << constant) : otherwise;
    case Op::shr:
    case Op::bit_and:
      return bits && ends_in_lane(a) ? split_lane_bits(node.op, constant) : otherwise;
    case Op::cast: {
      const DType from = function_[node.operands[0]].type.dtype;
      return contains(Domain::words, from) ? converted(a, from, node.type.dtype) : otherwise;
    }
    default: return otherwise;
  }
}

}  // namespace lanewise::ir
