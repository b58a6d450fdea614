#include "backends/check/matrices.h"

#include <algorithm>
#include <cstring>

#include "backends/check/accessor.h"
#include "backends/check/factor.h"
#include "ir/evaluate.h"

namespace lanewise::check {
namespace {

constexpr int word_bytes = 4;

void take_operand(Factor& factor, const Step& step, size_t i, int lines, bool is_transposed) {
  const int row = step.operand(i).row;
  const std::array words{row, row + 1, row + 2, row + 3};
  factor.take_words(step, std::span(words).first(step.operand(i).type.width), 0, lines,
                    is_transposed);
}

/// The offset of the row that each of the first lanes names. The others' indices are not used.
std::array<int64_t, subgroup_size> find_rows(const Step& step, int blocks) {
  const Lanes lanes = first_lanes(blocks * block_size);
  const Accessor accessor(step, 0, lanes);
  std::array<int64_t, subgroup_size> offsets{};
  for (const int lane : EachLane{lanes}) {
    accessor.check_place(lane, 0, block_size - 1);
    offsets[lane] = accessor.index_of(lane, 0) * half_bytes;
  }
  return offsets;
}

/// Each sum is a chain of `dot4`, over the words of its row of a and its column of b.
void multiply_bytes(const Step& step) {
  Registers& registers = step.registers();
  const auto word_of = [&](size_t operand, int word) {
    return Register{step.operand(operand).row + word};
  };
  const auto taint_of = [&](Register word, int lane) {
    return registers.has_taints() ? registers.taints(word)[lane] : Taint{0};
  };
  for (int at = 0; at < 4 * subgroup_size; ++at) {
    const int element = at / subgroup_size;
    const int lane = at % subgroup_size;
    const Seat seat = seat_of(MatrixAtom::m16n8, lane);
    uint64_t sum = registers[word_of(2, element)][lane];
    Taint any = taint_of(word_of(2, element), lane);
    for (int quad = 0; quad < 8; ++quad) {
      const Register a = word_of(0, quad / 4 * 2 + element / 2);
      const Register b = word_of(1, quad / 4);
      const int a_lane = 4 * seat.row + quad % 4;
      const int b_lane = 4 * (seat.column + element % 2) + quad % 4;
      sum = ir::evaluate(ir::Op::dot4, i32,
                         {{registers[a][a_lane], registers[b][b_lane], sum}, {u32, i32, i32}})
                .value();
      any = std::max({any, taint_of(a, a_lane), taint_of(b, b_lane)});
    }
    const Register result{step.instruction.result.row + element};
    registers[result][lane] = sum;
    if (registers.has_taints()) registers.taints(result)[lane] = remarked(any, all_bytes(i32));
  }
}

}  // namespace

void multiply(const Step& step) {
  const DType element = step.node().attributes.element;
  if (element == u8) return multiply_bytes(step);
  const int blocks = step.node().type.width / 2;
  const MatrixAtom atom = blocks == 1 ? MatrixAtom::m8n8 : MatrixAtom::m16n8;
  const int depth = atom == MatrixAtom::m16n8 && element != f32 ? 2 * block_size : block_size;
  Factor a(atom, element, blocks * block_size, depth);
  Factor b(atom, element, block_size, depth);
  take_operand(a, step, 0, blocks * block_size, false);
  take_operand(b, step, 1, block_size, atom == MatrixAtom::m8n8);
  for (int block = 0; block < blocks; ++block) {
    const int in = step.operand(2).row + 2 * block;
    const int out = step.instruction.result.row + 2 * block;
    const Factor::Sums from{in, in + 1};
    multiply_block(step, a, block * block_size, b, 0, &from, {out, out + 1});
  }
}

void load_matrices(const Step& step) {
  const int blocks = step.node().type.width;
  const std::array<int64_t, subgroup_size> offsets = find_rows(step, blocks);
  const PieceAccess array(step, step.group, step.node().attributes.symbol);
  Registers& registers = step.registers();
  std::array<Piece, subgroup_size> rows;
  for (int lane = 0; lane < blocks * block_size; ++lane) {
    Stamp stamp = step.stamp(lane);
    stamp.is_joint = 1;
    rows[lane] = array.read(stamp, offsets[lane]);
    if (rows[lane].unspecified != 0) registers.keep_taints();
  }
  const bool is_transposed = step.node().attributes.is_transposed;
  for (int at = 0; at < blocks * subgroup_size; ++at) {
    const Seat seat = seat_of(MatrixAtom::m16n8, at % subgroup_size);
    uint64_t word = 0;
    Taint taint = 0;
    for (int i = 0; i < 2; ++i) {
      const Piece& row =
          rows[at / subgroup_size * block_size + (is_transposed ? seat.column + i : seat.row)];
      const int byte = half_bytes * (is_transposed ? seat.row : seat.column + i);
      word |= static_cast<uint64_t>(row.bytes[byte] | row.bytes[byte + 1] << 8) << (16 * i);
      if (const Taint half = row.taint_of(byte, half_bytes); half != 0)
        taint = remarked(half, (taint | half << (half_bytes * i)) & byte_marks);
    }
    step.out()[at] = word;
    if (registers.has_taints()) registers.taints(step.instruction.result)[at] = taint;
  }
}

void store_matrices(const Step& step) {
  constexpr int words_per_row = piece_bytes / word_bytes;
  const int blocks = step.operand(1).type.width;
  const std::array<int64_t, subgroup_size> offsets = find_rows(step, blocks);
  const PieceAccess array(step, step.group, step.node().attributes.symbol);
  Registers& registers = step.registers();
  for (int lane = 0; lane < blocks * block_size; ++lane) {
    Piece row;
    for (int word = 0; word < words_per_row; ++word) {
      const int at = lane * words_per_row + word;
      std::memcpy(&row.bytes[word * word_bytes], &step.in(1)[at], word_bytes);
      const Taint taint = registers.has_taints() ? registers.taints(step.operand(1))[at] : 0;
      row.unspecified |= (taint & byte_marks) << (word * word_bytes);
      if (taint != 0) row.source = taint & ~byte_marks;
    }
    array.write(step.stamp(lane), offsets[lane], row);
  }
}

}  // namespace lanewise::check
