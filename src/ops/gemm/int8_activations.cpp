#include "ops/gemm/int8_activations.h"

#include <algorithm>

#include <lanewise/dsl.h>
#include <lanewise/tile/reduce.h>

#include "base/arithmetic.h"
#include "ops/gemm/loaders.h"
#include "ops/tuning.h"
#include "ops/weights/packing.h"

namespace lanewise::ops::gemm {
namespace {

constexpr int scale_word = 2 * unit_shares;

// The interleaved layout of one unit of 8 tokens, in words. A lane fetches what it needs of a token
// pair (a, b) with one 16-byte load.
//
//     0 to 63   each token's 8 words of int8
//     64 to 79  for each pair: scale a, scale b, scaled sum a, scaled sum b
//     80 to 95  for each pair: the scaled sums of the first 16 of a and b, then of the last 16
constexpr int block_words = block_tokens * q8_unit_words;
constexpr int scales_start = block_tokens * scale_word;
constexpr int halves_start = scales_start + 2 * block_tokens;

void store_in_block(const View& x_q8, const Val& unit, const Val& token, const Val& q8) {
  const Val start = unit * block_words;
  x_q8.store(start + token * scale_word, subvector(q8, 0, scale_word));
  const Val scale = q8.element(scale_word);
  const Val sums = bitcast(bitcast(scale, f32) * cast(subvector(q8, scale_word + 1, 3), f32), i32);
  const Val in_pairs = start + token / 2 * 4 + token % 2;
  x_q8.store(in_pairs + scales_start, scale);
  x_q8.store(in_pairs + scales_start + 2, sums.element(2));
  for (const int half : {0, 1}) x_q8.store(in_pairs + halves_start + 2 * half, sums.element(half));
}

/// The sum of x^2 over a row, in every thread of the group.
Val sum_of_squares(const View& row, int threads) {
  Var own = Val(0.f);
  for (const Val unit :
       range(to_index(thread_id()), row.extent(0) / unit_size, threads).unrolled(1)) {
    const Val values = load_unit(row, unit);
    own += sum(values * values);
  }
  return group_sum(own);
}

/// Quantizes a unit of RMSNorm's result. The row's normalization changes only the scale.
Val quantize_normalized(const View& row, const Val& unit, const NormPrologue& norm,
                        const Val& squares) {
  const Val q8 = quantize_unit(load_unit(row, unit) * load_unit(norm.weight, unit));
  const Val scale = norm.normalize(bitcast(q8.element(scale_word), f32), squares);
  return pack(
      {subvector(q8, 0, scale_word), bitcast(scale, i32), subvector(q8, scale_word + 1, 3)});
}

/// A thread quantizes one unit at a time. Launch a group per row of x along x, and any number along
/// y, which share the row.
void quantize_rows(Kernel& k, const QuantizeActivationsSpec& s) {
  k.index_type(s.index_type);
  const View x = k.in("x", s.x.dtype, s.x.spec(s.rank));
  const View x_q8 = k.out("x_q8", i32, {.rank = 2, .alignment = 16});
  const std::optional<NormPrologue> norm = NormPrologue::declare(k, s.norm);
  k.threads(s.threads());
  k.describe_launch(k.variant("blocks", s.interleaves)
                        ? "Along x, eight groups for each row of x_q8, which holds eight rows of x."
                        : "Along x, a group for each row.");
  k.describe_launch("Along y, any number, which share the row.");
  const Val row = to_index(group_id());
  const View source = x.row(min(row, x.row_count() - 1));
  const Val units = x.extent(-1) / unit_size;
  const Val all_units = x_q8.extent(1) / (s.interleaves ? block_words : q8_unit_words);
  const Val first = to_index(group_id(1)) * s.threads() + to_index(thread_id());
  let_later_launches_start();
  if (norm) {
    for (const int half : {0, unit_size / 2})
      prefetch(norm->weight, min(first, units - 1) * unit_size + half);
  }
  wait_for_earlier_launches();

  const Val squares = norm ? sum_of_squares(source, s.threads()) : Val(0.f);
  const auto quantized = [&](const Val& unit) {
    return norm ? quantize_normalized(source, unit, *norm, squares)
                : quantize_unit(load_unit(source, unit));
  };
  for (const Val unit :
       range(first, all_units, to_index(group_count(1)) * s.threads()).unrolled(1)) {
    if (s.interleaves) {
      const Val q8 = select(unit < units, quantized(min(unit, units - 1)), 0);
      store_in_block(x_q8[row / block_tokens], unit, row % block_tokens, q8);
    } else {
      x_q8[row].store(unit * q8_unit_words, quantized(unit));
    }
  }
}

}  // namespace

Val load_unit(const View& row, const Val& unit) {
  return cast(row.load(unit * unit_size, {.width = unit_size}), f32);
}

Val quantize_unit(const Val& values) {
  constexpr float least = 0x1p-120F;  // 127 divided by less could overflow.
  // Adding it rounds to an integer, which lands in the low bits.
  constexpr float magic = 0x1.8p23F;
  // The maximum is taken of the bits, so that a NaN wins and propagates to the result.
  const Val largest = bitcast(reduce(bitcast(abs(values), i32), Combine::max), f32);
  const Val factor = select(largest < least, 0, 127 / largest);
  const Val levels = cast(bitcast(fma(values, factor, magic), i32), i8);

  std::vector<int> picks(unit_size);
  for (int i = 0; i < unit_size; ++i) picks[i] = column_of(i / share_size, i % share_size);
  const Val quads = swizzle(levels, picks);
  const Val sums = dot4(splat(Val(u8, 1), unit_size), quads, 0);
  const Val low = sum(swizzle(sums, {0, 2, 4, 6}));
  const Val high = sum(swizzle(sums, {1, 3, 5, 7}));
  return pack({bitcast(quads, i32), bitcast(largest * (1.F / 127), i32), low, high, low + high});
}

Q8Unit::Q8Unit(const View& x_q8, const Val& unit) {
  // A CPU loads word by word, because it can broadcast a word to a vector as part of the load.
  const int width = Kernel::current().target().simt ? q8_unit_words : 1;
  for (int first = 0; first < q8_unit_words; first += width) {
    const Val loaded = x_q8.load(unit * q8_unit_words + first, {.width = width});
    for (int i = 0; i < width; ++i) words_.push_back(loaded.element(i));
  }
}

Val Q8Unit::quad(int share, int half) const { return words_.at(2 * share + half); }
Val Q8Unit::scale() const { return bitcast(words_.at(scale_word), f32); }
Val Q8Unit::sum(int half) const { return words_.at(scale_word + 1 + half); }

Q8Fragment Q8Fragment::load(const View& x_q8, const Val& unit, bool by_halves) {
  const Val start = unit * block_words;
  const auto of_pair = [&](int first) {
    const Val at = start + to_index(lane_id() % unit_shares * 4) + first;
    return bitcast(x_q8.load(at, {.width = 4}), f32);
  };
  const Val quads = x_q8.load(start + to_index(lane_id() * 2), {.width = 2});
  const Val whole = of_pair(scales_start);
  if (!by_halves) return {quads, subvector(whole, 0, 2), {subvector(whole, 2, 2)}};
  const Val halves = of_pair(halves_start);
  return {quads, subvector(whole, 0, 2), {subvector(halves, 0, 2), subvector(halves, 2, 2)}};
}

KernelDef quantize_activations_kernel(const QuantizeActivationsSpec& spec) {
  return define_kernel("linear_quantize_activations", quantize_rows, spec);
}

Tensor quantize_activations(Commands& commands, const Tensor& x, const Tensor& norm_weight,
                            float norm_eps, bool interleaves, DType index_type) {
  const Tuning tuning(commands);
  const int tokens = interleaves ? block_tokens : 1;
  const int64_t rows = ceil_div(x.size() / x.extent(-1), tokens);
  const int64_t units = round_up(x.extent(-1) / unit_size, interleaves ? padded_units : 1);
  Tensor x_q8 = commands.scratch(i32, {rows, units * tokens * q8_unit_words});
  const QuantizeActivationsSpec spec{
      ViewForm::of(x),
      x.rank(),
      tuning.simt(),
      index_type == i64 ? i64 : tuning.index_type({&x_q8}),
      interleaves,
      norm_weight.defined() ? std::optional(ViewForm::of(norm_weight)) : std::nullopt};
  const int64_t shares = std::min(ceil_div(units, spec.threads()), tuning.target().max_groups[1]);
  commands.launch(quantize_activations_kernel(spec), {{rows * tokens, spec.simt ? shares : 1}},
                  {{"x", x},
                   {"x_q8", x_q8},
                   {"norm_weight", norm_weight},
                   {"eps", spec.norm ? std::optional<Scalar>(norm_eps) : std::nullopt}});
  return x_q8;
}

}  // namespace lanewise::ops::gemm
