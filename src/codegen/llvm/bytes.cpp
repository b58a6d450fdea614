#include "codegen/llvm/bytes.h"

#include <algorithm>
#include <array>

#include "base/join.h"

namespace lanewise::codegen::llvm {
namespace {

using ir::Op;

constexpr uint32_t top_bits = 0x80808080;

/// Whether the operations that made a word show that each of its bytes is below 128.
bool has_small_bytes(const ir::Function& function, ir::Id id, int depth = 4) {
  if (const std::optional<uint64_t> bits = function.constant(id))
    return ((*bits | *bits >> 32) & top_bits) == 0;
  const ir::Node& node = function[id];
  const auto is_small = [&](int operand) {
    return depth > 0 && has_small_bytes(function, node.operands[operand], depth - 1);
  };
  switch (node.op) {
    case Op::bit_and: return is_small(0) || is_small(1);
    case Op::bit_or: return is_small(0) && is_small(1);
    case Op::look_up_bytes: return is_small(1) && is_small(2);
    default: return false;
  }
}

/// Words of four bytes.
struct Bytes {
  Value words;
  bool is_signed = false;
  bool are_small = false;  ///< Then they may be taken with either sign.
};

/// The instructions of one target, on values that fill one register.
class Unit {
 public:
  Unit(Assembler& out, const Target& target)
      : out_(out), kind_(target.byte_unit), words_(target.vector_bytes / 4) {}

  /// Every unit takes signed bytes on the right, and one sign on the left. For the other sign, a
  /// byte is the difference between itself with its top bit flipped, and that bit.
  Value dot(const Bytes& a, const Bytes& b, const Value& sum) {
    if (a.is_signed && !b.is_signed) return dot(b, a, sum);
    const bool left_is_signed = kind_ == ByteUnit::neon_dot;
    const Value tops = constant(top_bits);
    if (!b.is_signed && !b.are_small) {
      const Value whole = dot(a, {out_.binary("xor", b.words, tops), true}, sum);
      return out_.binary("sub", whole, dot(a, {tops, true}, constant(0)));
    }
    if (a.is_signed != left_is_signed && !a.are_small) {
      const Value whole = dot({out_.binary("xor", a.words, tops), left_is_signed}, b, sum);
      return out_.binary("sub", whole, dot({tops, left_is_signed}, b, constant(0)));
    }
    if (kind_ == ByteUnit::neon_dot) {
      return out_.call("llvm.aarch64.neon.sdot.v4i32.v16i8", sum.shape,
                       {sum, as_bytes(a.words), as_bytes(b.words)});
    }
    if (kind_ == ByteUnit::vnni) {
      return out_.call(fmt::format("llvm.x86.avx512.vpdpbusd.{}", 32 * words_), sum.shape,
                       {sum, a.words, b.words});
    }
    if (a.are_small) return add_by_pairs(a.words, b.words, sum);
    const Value low = add_by_pairs(out_.binary("and", a.words, constant(~top_bits)), b.words, sum);
    return add_by_pairs(out_.binary("and", a.words, tops), b.words, low);
  }

  Value look_up_bytes(const Value& words, uint64_t low, uint64_t high) {
    std::vector<std::string> entries;
    for (int i = 0; i < 4 * words_; ++i) {
      const auto entry = static_cast<int8_t>((i % 16 < 8 ? low : high) >> (i % 8 * 8));
      entries.push_back(fmt::format("i8 {}", int{entry}));
    }
    const Value table{"<" + join(entries, ", ") + ">", {"i8", 4 * words_}};
    const char* name = words_ == 16 ? "llvm.x86.avx512.pshuf.b.512" : "llvm.x86.avx2.pshuf.b";
    if (kind_ == ByteUnit::neon_dot) name = "llvm.aarch64.neon.tbl1.v16i8";
    const Value places = as_bytes(out_.binary("and", words, constant(0x0f0f0f0f)));
    return out_.convert("bitcast", out_.call(name, table.shape, {table, places}), words.shape);
  }

 private:
  Value constant(uint32_t word) { return out_.constant(u32, word, words_); }
  Value as_bytes(const Value& words) { return out_.convert("bitcast", words, {"i8", 4 * words_}); }

  /// The sum of two products saturates in 16 bits, so no byte of `a` may be above 128.
  Value add_by_pairs(const Value& a, const Value& b, const Value& sum) {
    const bool is_wide = words_ == 16;
    const Value pairs =
        out_.call(is_wide ? "llvm.x86.avx512.pmaddubs.w.512" : "llvm.x86.avx2.pmadd.ub.sw",
                  {"i16", 2 * words_}, {as_bytes(a), as_bytes(b)});
    const Value fours =
        out_.call(is_wide ? "llvm.x86.avx512.pmaddw.d.512" : "llvm.x86.avx2.pmadd.wd", sum.shape,
                  {pairs, out_.constant(i16, 1, 2 * words_)});
    return out_.binary("add", sum, fours);
  }

  Assembler& out_;
  ByteUnit kind_;
  int words_;
};

}  // namespace

Value compute_on_bytes(Assembler& out, const Target& target, const ir::Function& function,
                       const ir::Node& node, const std::vector<Value>& in) {
  Unit unit(out, target);
  const int count = in[0].shape.count;
  const int words = target.vector_bytes / 4;
  std::vector<Value> results;
  for (int first = 0; first < count; first += words) {
    const auto part = [&](int operand) {
      return out.rearrange(in[operand], words,
                           [&](int i) { return std::min(first + i, count - 1); });
    };
    const auto bytes = [&](int operand) {
      const ir::Id id = node.operands[operand];
      return Bytes{part(operand), function[id].type.dtype == i32, has_small_bytes(function, id)};
    };
    if (node.op == Op::look_up_bytes) {
      results.push_back(unit.look_up_bytes(part(0), function.constant(node.operands[1]).value(),
                                           function.constant(node.operands[2]).value()));
    } else {
      const std::array factors{bytes(0), bytes(1)};
      results.push_back(unit.dot(factors[0], factors[1], part(2)));
    }
  }
  return out.rearrange(out.concatenate(results), count, [](int i) { return i; });
}

}  // namespace lanewise::codegen::llvm
