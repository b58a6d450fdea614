#include "codegen/llvm/memory.h"

#include "base/arithmetic.h"

namespace lanewise::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

/// A loop that copies the active pieces between memory and a staged vector. LLVM would spell out
/// a branch for each lane at each use, which takes far longer to compile and is no faster.
constexpr std::string_view piece_mover =
    R"(define internal void @{name}(ptr %staged, ptr %base, ptr %indices, ptr %mask) noinline nounwind {{
entry:
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %step]
  %flag_at = getelementptr i8, ptr %mask, i64 %i
  %flag = {flag}
  %active = icmp ne i8 %flag, 0
  br i1 %active, label %move, label %step
move:
  %index_at = getelementptr {index_type}, ptr %indices, i64 %i
  %index = {index}
  %memory = getelementptr {element}, ptr %base, {index_type} %index
  %slot = getelementptr [{width} x {element}], ptr %staged, i64 %i
  %piece = load <{width} x {element}>, ptr %{from}, align 1
  store <{width} x {element}> %piece, ptr %{to}, align 1
  br label %step
step:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, {count}
  br i1 %more, label %test, label %done
done:
  ret void
}})";

std::string declare_piece_mover(Assembler& out, const Pieces& pieces, bool loads) {
  const std::string_view element = element_of(pieces.dtype);
  const std::string_view index_type = pieces.indices ? pieces.indices->shape.element : "i64";
  std::string name = fmt::format("{}.{}.{}x{}.{}{}", loads ? "gather" : "scatter", pieces.count,
                                 element, pieces.width, pieces.indices ? index_type : "adjacent",
                                 pieces.mask ? ".masked" : "");
  const std::string index = pieces.indices ? fmt::format("load {}, ptr %index_at", index_type)
                                           : fmt::format("mul i64 %i, {}", pieces.width);
  out.declare(fmt::format(piece_mover, fmt::arg("name", name), fmt::arg("element", element),
                          fmt::arg("width", pieces.width), fmt::arg("count", pieces.count),
                          fmt::arg("flag", pieces.mask ? "load i8, ptr %flag_at" : "add i8 0, 1"),
                          fmt::arg("index_type", index_type), fmt::arg("index", index),
                          fmt::arg("from", loads ? "memory" : "slot"),
                          fmt::arg("to", loads ? "slot" : "memory")));
  return name;
}

Value move_by_loop(Assembler& out, const Pieces& pieces, const Value& value, bool loads) {
  const Value null{"null", {"ptr"}};
  const Value data = loads && !pieces.mask ? out.allocate(value.shape) : out.stage(value);
  const Value indices = pieces.indices ? out.stage(*pieces.indices) : null;
  const Value mask =
      pieces.mask ? out.stage(out.convert("sext", *pieces.mask, {"i8", pieces.count})) : null;
  out.statement("call void @{}({}, {}, {}, {})", declare_piece_mover(out, pieces, loads),
                data.typed(), pieces.base.typed(), indices.typed(), mask.typed());
  return loads ? out.load(value.shape, data, 64) : Value{};
}

Value move_by_instruction(Subgroup& subgroup, const Pieces& pieces, const Value& value,
                          bool loads) {
  Assembler& out = subgroup.out;
  const Value mask = pieces.mask ? subgroup.spread(*pieces.mask, pieces.width)
                                 : out.constant(boolean, 1, pieces.count);
  const Value where =
      pieces.indices ? out.offset(pieces.base, value.shape.element, *pieces.indices) : pieces.base;
  const auto name = [&](std::string_view adjacent, std::string_view scattered) {
    return fmt::format("llvm.masked.{}.{}.{}", pieces.indices ? scattered : adjacent,
                       value.shape.suffix(), where.shape.suffix());
  };
  const Value alignment = int32(size_of(pieces.dtype));
  if (loads) return out.call(name("load", "gather"), value.shape, {where, alignment, mask, value});
  return out.call(name("store", "scatter"), {}, {value, where, alignment, mask});
}

/// One load or store of the IR.
class MemoryAccess {
 public:
  MemoryAccess(Subgroup& subgroup, Id id)
      : subgroup_(subgroup),
        out_(subgroup.out),
        node_(subgroup.function[id]),
        type_(subgroup.function[node_.operands[2]].type),
        index_(ir::split_index(subgroup.function, node_.operands[0])),
        loads_(node_.op == Op::load) {
    for (const Id operand : node_.operands) lanes_ = std::max(lanes_, subgroup.lanes_of(operand));
  }

  Value emit() {
    const Value base = out_.offset(subgroup_.buffer(node_.attributes.symbol),
                                   element_of(type_.dtype), int64(index_.offset));
    Pieces pieces{.base = base, .dtype = type_.dtype, .width = type_.width, .count = lanes_};
    const int mask_width = subgroup_.function[node_.operands[1]].type.width;
    pieces.mask = combined_mask(mask_width);
    if (pieces.mask && mask_width > 1) {
      pieces.width = 1;
      pieces.count = lanes_ * mask_width;
    }
    const Value value = subgroup_.get(node_.operands[2], lanes_);
    if (lanes_ == 1) return adjacent(pieces, 0, value);
    const ir::Spread& spread = subgroup_.uniformity[index_.base];
    const bool ascends = spread.lane_stride == type_.width;
    if (!ascends && !(spread.lane_stride == -1 && type_.width == 1))
      return scattered(pieces, value);
    const auto together = [&] {
      return ascends ? adjacent(pieces, 0, value) : backwards(pieces, value);
    };
    if (!spread.may_jump) return together();
    return out_.choose(keeps_stride(ascends ? type_.width : -1), together,
                       [&] { return scattered(pieces, value); });
  }

 private:
  /// The op's own mask together with the subgroup's, unless both are sure to be full.
  std::optional<Value> combined_mask(int mask_width) {
    std::optional<Value> mask;
    if (subgroup_.function.constant(node_.operands[1]) != 1) {
      mask = subgroup_.get(node_.operands[1], lanes_);
    }
    if (lanes_ == 1 || !subgroup_.mask) return mask;
    const Value active = subgroup_.spread(*subgroup_.mask, mask_width);
    return mask ? out_.binary("and", *mask, active) : active;
  }

  Value piece_indices(int per_lane) {
    Value indices = subgroup_.spread(subgroup_.get(index_.base, lanes_), per_lane);
    if (per_lane == 1) return indices;
    std::vector<int> steps(indices.shape.count);
    for (size_t i = 0; i < steps.size(); ++i) steps[i] = static_cast<int>(i) % per_lane;
    return out_.binary("add", indices, out_.convert("sext", int32_vector(steps), indices.shape));
  }

  Value scattered(Pieces pieces, const Value& value) {
    pieces.indices = piece_indices(pieces.count / lanes_);
    return move_pieces(subgroup_, pieces, value, loads_);
  }

  /// Whether each lane's index really is that of the lane before it plus `stride`.
  Value keeps_stride(int stride) {
    std::vector<int> steps(subgroup_size);
    for (int lane = 0; lane < subgroup_size; ++lane) steps[lane] = lane * stride;
    const Value indices = subgroup_.get(index_.base, subgroup_size);
    const Value first = out_.repeat(subgroup_.get(index_.base, 1), subgroup_size);
    const Value offsets = out_.convert("sext", int32_vector(steps), indices.shape);
    return out_.all(out_.compare("icmp eq", indices, out_.binary("add", first, offsets)));
  }

  /// Pieces that follow each other, from `shift` elements past lane 0's.
  Value adjacent(Pieces pieces, int shift, const Value& value) {
    const std::string_view element = value.shape.element;
    pieces.base = out_.offset(pieces.base, element, subgroup_.get(index_.base, 1));
    if (shift != 0) pieces.base = out_.offset(pieces.base, element, int32(shift));
    const auto whole = [&] {
      const int alignment = node_.attributes.alignment;
      if (loads_) return out_.load(value.shape, pieces.base, alignment);
      const bool streams =
          node_.attributes.cache == CacheHint::streaming && alignment >= 16 && subgroup_.may_stream;
      out_.store(value, pieces.base, alignment, streams);
      return Value{};
    };
    if (!pieces.mask) return whole();
    return out_.choose(out_.all(*pieces.mask), whole, [&] {
      if (pieces.count > 1) return move_pieces(subgroup_, pieces, value, loads_);
      return loads_ ? value : Value{};
    });
  }

  Value backwards(Pieces pieces, const Value& value) {
    constexpr int last = subgroup_size - 1;
    const auto reversed = [&](const Value& lanes) {
      return out_.rearrange(lanes, subgroup_size, [](int i) { return last - i; });
    };
    if (pieces.mask) pieces.mask = reversed(*pieces.mask);
    const Value moved = adjacent(pieces, -last, reversed(value));
    return loads_ ? reversed(moved) : moved;
  }

  Subgroup& subgroup_;
  Assembler& out_;
  const ir::Node& node_;
  ir::Type type_;
  ir::SplitIndex index_;
  bool loads_;
  int lanes_ = 1;
};

}  // namespace

Value move_pieces(Subgroup& subgroup, const Pieces& pieces, const Value& value, bool loads) {
  // AVX2 masks accesses of words. AVX-512 masks any, and its gathers are fast.
  const int vector_bytes = subgroup.target.vector_bytes;
  const bool is_word = size_of(pieces.dtype) >= 4;
  // LLVM pads other counts with gathers of undefined indices, which it may encode illegally.
  const bool gathers =
      vector_bytes == 64 && is_word && pieces.width == 1 && is_power_of_two(pieces.count);
  const bool has_instruction = pieces.indices ? gathers : vector_bytes >= (is_word ? 32 : 64);
  if (has_instruction) return move_by_instruction(subgroup, pieces, value, loads);
  return move_by_loop(subgroup.out, pieces, value, loads);
}

void emit_prefetch(Subgroup& subgroup, Id id) {
  constexpr int for_reading = 0;
  constexpr int to_second_cache = 2;
  constexpr int as_data = 1;
  const ir::Node& node = subgroup.function[id];
  const DType moved = unsigned_of_size(size_of(subgroup.function.symbol_of(node).dtype));
  const Value address = subgroup.out.offset(subgroup.buffer(node.attributes.symbol),
                                            element_of(moved), subgroup.get(node.operands[0], 1));
  subgroup.out.call("llvm.prefetch.p0", {},
                    {address, int32(for_reading), int32(to_second_cache), int32(as_data)});
}

Value emit_access(Subgroup& subgroup, Id id) { return MemoryAccess(subgroup, id).emit(); }

}  // namespace lanewise::codegen::llvm
