#pragma once

#include <array>
#include <optional>
#include <vector>

#include <lanewise/dsl/kernel.h>
#include <lanewise/ops/weights.h>

#include "ops/weights/packing.h"

// Reads `PackedWeights` in a kernel. packing.h explains strips, units, shares and quads.

namespace lanewise::ops {

/// A unit's position in its row, as a block and a unit within it. If `in_block` is a constant at
/// trace time, the format's header indexing folds away.
struct UnitPlace {
  Val block;
  Val in_block;  ///< An i32.
};

/// The loaded codes of one share (8 weights) of some rows. Each value is a vector with an element
/// per row.
class Share {
 public:
  /// Its two quads, in which each byte is a level plus `PackedView::zero`. The format must have
  /// integer levels.
  std::array<Val, 2> quads() const;
  /// Its eight weights, dequantized to f32. `scalings` comes from `PackedRows::load_scalings`.
  std::vector<Val> weights(const std::vector<Scaling>& scalings) const;

 private:
  friend class PackedRows;

  explicit Share(const BlockCoding& coding) : coding_(coding) {}

  std::array<Val, 2> code_quads() const;
  std::vector<Val> levels() const;

  const BlockCoding& coding_;
  // Each quad's word, for each plane. For codes over 8 bits, the share's words in order.
  std::vector<Val> words_;
  std::vector<Val> shifts_;
};

/// Adjacent rows of one strip.
class PackedRows {
 public:
  /// Loads all four shares of a unit.
  std::vector<Share> load_shares(const UnitPlace& unit) const;
  Share load_share(const UnitPlace& unit, const Val& share) const;
  /// Loads a unit's scales: two for a group of 16, one for a larger group, and none if the format
  /// has no scales.
  std::vector<Scaling> load_scalings(const UnitPlace& unit) const;

  /// Prefetches `units` units of the strip from `first` on. `helpers` threads share the work, and
  /// this one is number `helper`.
  void prefetch(const Val& first, int units, const Val& helper, int helpers) const;
  /// For a CPU's inner loop: prefetches one unit of the strip, which must exist, without a branch.
  void prefetch_unit(const Val& unit) const;

 private:
  friend class PackedView;

  PackedRows(const BlockCoding& coding, View codes, std::optional<View> headers, const Val& first,
             int count, CacheHint cache)
      : coding_(coding),
        codes_(std::move(codes)),
        headers_(std::move(headers)),
        first_(first),
        count_(count),
        cache_(cache) {}

  Val load_word(const UnitPlace& unit, const Operand& word) const;
  template <class Number, class Word>
  Share share_from(const Number& share, const Word& word) const;

  const BlockCoding& coding_;
  View codes_;
  std::optional<View> headers_;
  Val first_;
  int count_;
  CacheHint cache_;
};

/// Declares the parameters "codes" and "headers", which `add_arguments` passes.
class PackedView {
 public:
  PackedView(Kernel& k, const WeightFormat& format);
  static void add_arguments(const PackedWeights& weights, std::vector<Argument>& arguments);

  const BlockCoding& coding() const { return coding_; }
  /// The zero point of the bytes that `Share::quads` gives.
  int zero() const;

  Val matrices() const { return codes_.extent(0); }
  Val strips() const { return codes_.extent(1); }
  /// Per row, as is `blocks`.
  Val units() const;
  Val blocks() const;

  /// A unit past the end is clamped to the last one.
  UnitPlace place_of(const Val& unit) const;
  /// The same for the unit `step * step_units + number`. If a step is whole blocks, `in_block` is a
  /// constant.
  UnitPlace place_in_step(const Val& step, int step_units, int number) const;

  /// `count` rows from `first` on. `first` must be a multiple of `count`, which must divide 16.
  PackedRows rows(const Val& matrix, const Val& first, int count,
                  CacheHint cache = CacheHint::normal) const;

 private:
  const BlockCoding& coding_;
  View codes_;
  std::optional<View> headers_;
};

/// Whether the int8 kernels can multiply this format.
inline bool has_integer_levels(const BlockCoding& coding) { return !coding.level; }

}  // namespace lanewise::ops
