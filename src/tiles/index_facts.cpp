#include "tiles/index_facts.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/arithmetic.h"

namespace lanewise::tiles_internal {
namespace {

constexpr int most_zeros = 16;
/// What holds for 0. A variable's own value is assumed to be this while its writes are examined.
constexpr IndexFacts best{most_zeros, true};

IndexFacts common(IndexFacts a, IndexFacts b) {
  return {std::min(a.low_zeros, b.low_zeros), a.is_non_negative && b.is_non_negative};
}

class FactFinder {
 public:
  explicit FactFinder(const Program& program) : program_(program) {}

  IndexFacts of(Id id) {
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    const IndexFacts facts = program_[id].op == Op::var ? of_variable(id) : derive(program_[id]);
    return known_[id] = facts;
  }

 private:
  /// Weakens the assumption until it holds for the first value and for every write.
  IndexFacts of_variable(Id id) {
    for (IndexFacts assumed = best;;) {
      FactFinder inner = *this;
      inner.known_[id] = assumed;
      IndexFacts found = common(assumed, inner.of(program_[id].operands[0]));
      for (const Id user : program_.users(id)) {
        if (program_[user].op == Op::write)
          found = common(found, inner.of(program_[user].operands[1]));
      }
      if (found == assumed) return found;
      assumed = found;
    }
  }

  IndexFacts derive(const ir::Node& node) {
    if (!is_integer(node.type.dtype)) return {};
    const auto operand = [&](int i) { return of(node.operands[i]); };
    const auto both = [&] { return common(operand(0), operand(1)); };
    const auto either_non_negative = [&] {
      return operand(0).is_non_negative || operand(1).is_non_negative;
    };
    switch (node.op) {
      case Op::constant:
        return {std::min(std::countr_zero(node.attributes.bits), most_zeros),
                (node.attributes.bits & sign_bit(node.type.dtype)) == 0};
      case Op::read: return operand(0);
      case Op::cast:
        return {operand(0).low_zeros, operand(0).is_non_negative && size_of(node.type.dtype) >= 4};
      case Op::add:
      case Op::min: return both();
      case Op::sub: return {both().low_zeros, false};
      case Op::neg: return {operand(0).low_zeros, false};
      case Op::max: return {both().low_zeros, either_non_negative()};
      case Op::mul:
        return {std::min(operand(0).low_zeros + operand(1).low_zeros, most_zeros),
                both().is_non_negative};
      case Op::shl: {
        const auto count =
            program_.function().constant(node.operands[1]).value_or(0) % bits_of(node.type.dtype);
        return {std::min(operand(0).low_zeros + static_cast<int>(count), most_zeros),
                operand(0).is_non_negative};
      }
      case Op::bit_and:
        return {std::max(operand(0).low_zeros, operand(1).low_zeros), either_non_negative()};
      case Op::div: return {0, both().is_non_negative};
      case Op::rem: return {both().low_zeros, operand(0).is_non_negative};
      case Op::shr: return {0, operand(0).is_non_negative};
      case Op::select: return common(operand(1), operand(2));
      case Op::range: return common(operand(0), operand(2));
      default:
        return {0,
                node.op == Op::extent || (node.op >= Op::thread_id && node.op <= Op::group_count)};
    }
  }

  const Program& program_;
  std::map<Id, IndexFacts> known_;
};

}  // namespace

IndexFacts IndexFacts::of(const Program& program, Id id) { return FactFinder(program).of(id); }

bool IndexFacts::is_multiple_of(int power_of_two) const {
  return low_zeros >= ceil_log2(power_of_two);
}

bool starts_aligned(const Program& program, Id access, int bytes) {
  const ir::Symbol& view = program.symbol(access);
  const IndexFacts column = IndexFacts::of(program, corner_of(program[access]).back());
  // A piece that starts before column 0 is dropped whole, so it must not reach across that.
  const int needed = column.is_non_negative ? std::min(bytes, view.alignment) : bytes;
  return column.is_multiple_of(std::max(needed / size_of(view.dtype), 1));
}

}  // namespace lanewise::tiles_internal
