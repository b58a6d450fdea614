#include "ops/weights/packed_view.h"

#include <algorithm>

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "tile/cache_lines.h"

namespace lanewise::ops {
namespace {

constexpr ViewSpec strips_of_words{.rank = 3, .alignment = 16};

int units_in_block(const BlockCoding& coding) { return coding.block / unit_size; }

int zero_of(const BlockCoding& coding) {
  return coding.levels ? -std::min<int>(std::ranges::min(*coding.levels), 0) : coding.zero;
}

/// Divides a number that is not negative. Unsigned division by a constant is cheaper than signed.
Val quotient(const Val& number, int divisor) {
  return cast(cast(number, unsigned_of_size(size_of(number.dtype()))) / divisor, number.dtype());
}

/// Converts one byte of each word to f32, and subtracts `zero`. Int-to-float conversion is slow on
/// a GPU, so there a byte permute (PRMT) puts the byte in the mantissa of 2^23, which is then
/// subtracted.
Val byte_as_float(const Val& words, int byte, int zero) {
  if (!Kernel::current().target().simt)
    return cast(cast((words >> (8 * byte)) & 0xff, i32) - zero, f32);
  constexpr uint32_t two_to_23 = 0x4b000000;
  return bitcast(byte_permute(words, two_to_23, 0x7440 + byte), f32) - (0x1p23 + zero);
}

Val checked_float(const BlockCoding& coding, const char* what, const Val& value, int width) {
  if (value.dtype() == f32 && (value.width() == width || value.width() == 1))
    return value.width() == width ? value : splat(value, width);
  fail(ErrorCode::invalid_kernel, "WeightFormat '{}': {} must be an f32, but is {} of {}",
       coding.name, what, value.width(), value.dtype());
}

}  // namespace

std::array<Val, 2> Share::code_quads() const {
  const std::vector<Plane> planes = planes_of(coding_.bits);
  const auto quad = [&](int half) {
    Var codes = splat(0u, words_[0].width());
    for (size_t i = 0; i < planes.size(); ++i) {
      const uint32_t mask = 0x01010101u * ((1u << planes[i].bits) - 1);
      codes |= ((words_[2 * i + half] >> shifts_[2 * i + half]) & mask) << planes[i].lowest_bit;
    }
    return codes.get();
  };
  return {quad(0), quad(1)};
}

std::array<Val, 2> Share::quads() const {
  if (!coding_.levels) return code_quads();
  std::array<uint8_t, 16> table{};
  std::ranges::transform(*coding_.levels, table.begin(),
                         [&](int level) { return level + zero_of(coding_); });
  return {look_up_bytes(words_[0], table), look_up_bytes(words_[0] >> 4, table)};
}

std::vector<Val> Share::levels() const {
  const int width = words_[0].width();
  std::vector<Val> levels;
  const auto add_level_of = [&](const Val& code) {
    levels.push_back(checked_float(coding_, "a level", coding_.level(code), width));
  };
  if (coding_.bits > 8) {
    for (const Val& word : words_) {
      if (coding_.bits == 16) add_level_of(word & 0xffff);
      add_level_of(coding_.bits == 16 ? word >> 16 : word);
    }
    return levels;
  }
  for (const Val& quad : quads()) {
    for (int byte = 0; byte < 4; ++byte) {
      if (coding_.level) add_level_of((quad >> (8 * byte)) & 0xff);
      if (!coding_.level) levels.push_back(byte_as_float(quad, byte, zero_of(coding_)));
    }
  }
  return levels;
}

std::vector<Val> Share::weights(const std::vector<Scaling>& scalings) const {
  if (scalings.empty()) return levels();
  std::vector<Val> weights;
  for (const Val& level : levels()) {
    const auto& [scale, offset] = weights.size() < share_size / 2 ? scalings[0] : scalings.back();
    weights.push_back(offset ? fma(scale, level, *offset) : scale * level);
  }
  return weights;
}

Val PackedRows::load_word(const UnitPlace& unit, const Operand& word) const {
  const Val number = unit.block * units_in_block(coding_) + to_index(unit.in_block);
  return codes_.load(number * (coding_.bits * strip_rows) + first_ + to_index(word) * strip_rows,
                     {.width = count_, .cache = cache_});
}

template <class Number, class Word>
Share PackedRows::share_from(const Number& share, const Word& word) const {
  Share loaded(coding_);
  if (coding_.bits > 8) {
    const int words = coding_.bits / unit_shares;
    for (int i = 0; i < words; ++i) loaded.words_.push_back(word(share * words + i));
    return loaded;
  }
  for (const Plane& plane : planes_of(coding_.bits)) {
    for (const int half : {0, 1}) {
      const bool is_new = half == 0 || plane.bits == 8;
      loaded.words_.push_back(is_new ? word(plane.word(share, half)) : loaded.words_.back());
      loaded.shifts_.push_back(cast(plane.shift(share, half), u32));
    }
  }
  return loaded;
}

std::vector<Share> PackedRows::load_shares(const UnitPlace& unit) const {
  std::vector<Val> words;
  for (int i = 0; i < coding_.bits; ++i) words.push_back(load_word(unit, i));
  std::vector<Share> shares;
  for (int share = 0; share < unit_shares; ++share)
    shares.push_back(share_from(share, [&](int word) { return words[word]; }));
  return shares;
}

Share PackedRows::load_share(const UnitPlace& unit, const Val& share) const {
  return share_from(cast(share, u32), [&](const Val& word) { return load_word(unit, word); });
}

std::vector<Scaling> PackedRows::load_scalings(const UnitPlace& unit) const {
  if (!coding_.scaling) return {};
  const HeaderLayout layout(coding_);
  const CacheHint cache = units_in_block(coding_) == 1 ? cache_ : CacheHint::normal;
  const BlockBytes header(size_of(layout.word), [&](const Val& word) {
    if (!headers_) fail(ErrorCode::invalid_kernel, "WeightFormat '{}' has no header", coding_.name);
    return headers_->load((unit.block * layout.words() + to_index(word)) * strip_rows + first_,
                          {.width = count_, .cache = cache});
  });
  const auto of_group = [&](const Val& group) {
    const auto [scale, offset] = coding_.scaling(header, group);
    return Scaling{checked_float(coding_, "a scale", scale, count_),
                   offset ? std::optional(checked_float(coding_, "an offset", *offset, count_))
                          : std::nullopt};
  };
  if (coding_.group >= unit_size)
    return {of_group(quotient(unit.in_block, coding_.group / unit_size))};
  return {of_group(2 * unit.in_block), of_group(2 * unit.in_block + 1)};
}

void PackedRows::prefetch(const Val& first, int units, const Val& helper, int helpers) const {
  constexpr int sector_bytes = 32;
  const auto ask = [&](const View& words, const Val& start, int64_t count) {
    const int step = sector_bytes / size_of(words.dtype());
    for (int done = 0; done < count; done += helpers * step) {
      const Val within = done + to_index(helper) * step;
      when((within < count) & (start + within < words.extent(0)),
           [&] { lanewise::prefetch(words, start + within); });
    }
  };
  ask(codes_, first * (coding_.bits * strip_rows), units * coding_.bits * strip_rows);
  if (!headers_) return;
  const int block_words = HeaderLayout(coding_).words() * strip_rows;
  ask(*headers_, quotient(first, units_in_block(coding_)) * block_words,
      ceil_div(units, units_in_block(coding_)) * block_words);
}

void PackedRows::prefetch_unit(const Val& unit) const {
  const int unit_words = coding_.bits * strip_rows;
  tile_internal::prefetch_lines(codes_, unit * unit_words, unit_words);
  if (!headers_) return;
  const int block_words = HeaderLayout(coding_).words() * strip_rows;
  tile_internal::prefetch_lines(*headers_, quotient(unit, units_in_block(coding_)) * block_words,
                                block_words);
}

PackedView::PackedView(Kernel& k, const WeightFormat& format)
    : coding_(format.coding()), codes_(k.in("codes", u32, strips_of_words)) {
  if (const HeaderLayout layout(coding_); k.variant("headers", layout.bytes > 0))
    headers_.emplace(k.in("headers", layout.word, strips_of_words));
  k.variant("level_table", coding_.levels.has_value());
  k.variant("two_groups", coding_.group < unit_size);
}

void PackedView::add_arguments(const PackedWeights& weights, std::vector<Argument>& arguments) {
  arguments.emplace_back("codes", weights.codes());
  if (weights.headers().size() > 0) arguments.emplace_back("headers", weights.headers());
}

int PackedView::zero() const { return zero_of(coding_); }
Val PackedView::units() const { return quotient(codes_.extent(2), coding_.bits * strip_rows); }
Val PackedView::blocks() const { return quotient(units(), units_in_block(coding_)); }

UnitPlace PackedView::place_of(const Val& unit) const {
  const Val real = min(to_index(unit), units() - 1);
  const int count = units_in_block(coding_);
  return {quotient(real, count), cast(cast(real, u32) % count, i32)};
}

UnitPlace PackedView::place_in_step(const Val& step, int step_units, int number) const {
  const int count = units_in_block(coding_);
  if (step_units % count != 0) return place_of(to_index(step) * step_units + number);
  return {min(to_index(step) * (step_units / count) + number / count, blocks() - 1),
          Val(number % count)};
}

PackedRows PackedView::rows(const Val& matrix, const Val& first, int count, CacheHint cache) const {
  const Val strip = quotient(to_index(first), strip_rows);
  return {coding_,
          codes_[matrix][strip],
          headers_ ? std::optional((*headers_)[matrix][strip]) : std::nullopt,
          to_index(first) & (strip_rows - 1),
          count,
          cache};
}

}  // namespace lanewise::ops
