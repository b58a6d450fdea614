#include "backends/check/factor.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/float_bits.h"
#include "base/lasting.h"

namespace lanewise::check {
namespace {

using Block = std::array<std::array<float, block_size>, block_size>;

template <DType dtype>
const float* values_of() {
  static const std::vector<float>& table = lasting([] {
    std::vector<float> values(1 << 16);
    for (size_t bits = 0; bits < values.size(); ++bits)
      values[bits] = static_cast<float>(decode_float(dtype, bits));
    return values;
  }());
  return table.data();
}

const float* table_for(DType element) {
  if (element == f32) return nullptr;
  return element == f16 ? values_of<f16>() : values_of<bf16>();
}

/// `Sum` must hold the product of two elements exactly.
template <class Sum>
void add_product_of(Block& block, const float* a, const float* b, int depth) {
  constexpr int rows = 4;  // Their sums fit the registers of any processor.
  for (int first = 0; first < block_size; first += rows) {
    std::array<std::array<Sum, block_size>, rows> sums{};
    for (int at = 0; at < depth * block_size; at += block_size) {
#pragma GCC unroll 4
      for (int row = 0; row < rows; ++row) {
#pragma GCC unroll 8
        for (int column = 0; column < block_size; ++column)
          sums[row][column] += Sum{a[at + first + row]} * b[at + column];
      }
    }
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < block_size; ++column)
        block[first + row][column] += static_cast<float>(sums[row][column]);
    }
  }
}

}  // namespace

Factor::Factor(MatrixAtom atom, DType element, int lines, int depth)
    : atom_(atom),
      element_(element),
      depth_(depth),
      halves_(table_for(element)),
      values_(static_cast<size_t>(lines) * depth),
      taints_(lines) {}

inline float Factor::value_of(uint32_t bits) const {
  constexpr uint32_t tf32_bits = ~uint32_t{0} << 13;
  if (halves_ != nullptr) return halves_[bits & 0xffff];
  return std::bit_cast<float>(atom_ == MatrixAtom::m8n8 ? bits : bits & tf32_bits);
}

void Factor::take_words(const Step& step, std::span<const int> words, int first_line, int lines,
                        bool is_transposed) {
  Registers& registers = step.registers();
  const bool is_tf32 = element_ == f32 && atom_ == MatrixAtom::m16n8;
  const int per_word = element_ == f32 ? 1 : 2;
  const int per_block = is_tf32 ? 1 : 2;
  const int down = lines / block_size;
  for (int element = 0; element < std::ssize(words) * per_word; ++element) {
    const Register word{words[element / per_word]};
    const uint64_t* bits = registers[word];
    const Taint* taints = registers.has_taints() ? registers.taints(word) : nullptr;
    const int byte = 2 * (element % per_word);
    const int block = element / per_block;
    const int in_pair = element % per_block;
    const int top = first_line + block % down * block_size;
    const int left = block / down * (is_tf32 ? block_size / 2 : block_size);
    for (int lane = 0; lane < subgroup_size; ++lane) {
      auto [row, column] = seat_of(atom_, lane);
      column = is_tf32 ? column / 2 : column + in_pair;
      if (is_transposed) std::swap(row, column);
      values_[position_of(top + row, left + column)] =
          value_of(static_cast<uint32_t>(bits[lane] >> (8 * byte)));
      if (taints != nullptr && ((taints[lane] >> byte) & all_bytes(element_)) != 0)
        taints_[top + row] = taints[lane];
    }
  }
}

void Factor::take_piece(const Piece& piece, int line, int depth, bool is_transposed) {
  std::array<uint16_t, block_size> halves{};
  std::memcpy(halves.data(), piece.bytes.data(), piece_bytes);
  float* values = &values_[position_of(line, depth)];
  for (int i = 0; i < block_size; ++i)
    values[is_transposed ? i : i * block_size] = halves_[halves[i]];
  for (const int byte : EachLane{piece.unspecified})
    taints_[is_transposed ? line + byte / 2 : line] = piece.taint_of(byte, 1);
}

void multiply_block(const Step& step, const Factor& a, int row, const Factor& b, int column,
                    const Factor::Sums* from, const Factor::Sums& to) {
  const bool is_full_f32 = a.element_ == f32 && a.atom_ == MatrixAtom::m8n8;
  Registers& registers = step.registers();
  Block block{};
  for (int i = 0; from != nullptr && i < 2; ++i) {
    const uint64_t* in = registers[{(*from)[i]}];
    for (int lane = 0; lane < subgroup_size; ++lane) {
      const Seat seat = seat_of(a.atom_, lane);
      block[seat.row][seat.column + i] = std::bit_cast<float>(static_cast<uint32_t>(in[lane]));
    }
  }
  // A deeper WGMMA is a chain of instructions, so a result does not depend on the block K.
  constexpr int instruction_depth = 16;
  for (int depth = 0; depth < a.depth_; depth += instruction_depth) {
    (is_full_f32 ? add_product_of<double>
                 : add_product_of<float>)(block, &a.values_[a.position_of(row, depth)],
                                          &b.values_[b.position_of(column, depth)],
                                          std::min(a.depth_ - depth, instruction_depth));
  }
  for (int i = 0; i < block_size; ++i) {
    if ((a.taints_[row + i] | b.taints_[column + i]) != 0) registers.keep_taints();
  }
  for (int i = 0; i < 2; ++i) {
    uint64_t* out = registers[{to[i]}];
    for (int lane = 0; lane < subgroup_size; ++lane) {
      const Seat seat = seat_of(a.atom_, lane);
      out[lane] = std::bit_cast<uint32_t>(block[seat.row][seat.column + i]);
    }
    for (int lane = 0; registers.has_taints() && lane < subgroup_size; ++lane) {
      const Seat seat = seat_of(a.atom_, lane);
      const Taint any = std::max({a.taints_[row + seat.row], b.taints_[column + seat.column + i],
                                  from != nullptr ? registers.taints({(*from)[i]})[lane] : 0});
      registers.taints({to[i]})[lane] = remarked(any, all_bytes(f32));
    }
  }
}

}  // namespace lanewise::check
