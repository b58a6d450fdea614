#pragma once

#include <functional>

#include <lanewise/dsl/view.h>

// Finds the key at which a running sum, in rising order of unsigned keys, reaches a wanted amount.
// With an amount of 1 for each key, that is the k-th least. It takes a round for each digit, from
// the highest: the group adds up the amounts by digit, among the keys that match the digits so far.
// Amounts are integers, so the order in which they are added changes nothing.

namespace [[gnu::visibility("default")]] lanewise {

/// How a group cuts its keys into digits.
struct RadixShape {
  int key_bits = 32;  ///< Keys are u32, or u64 above 32 bits.
  int threads = 32;   ///< The group's fixed size: a power of two from 32 up.

  int digit_bits() const;
  int bins() const { return 1 << digit_bits(); }
  int rounds() const { return (key_bits + digit_bits() - 1) / digit_bits(); }
};

/// What a round found.
struct RadixDigit {
  Val prefix;  ///< The digits so far, in their places.
  Val wanted;  ///< The part of the wanted amount that falls to the keys with this prefix.
  Val amount;  ///< All that those keys have.
};

/// A round is `add` for each key that `matches`, then `take_bins`, then `narrow`. The last two and
/// the constructor contain barriers. Rounds are i32, and the first has a prefix of zero.
class RadixSelect {
 public:
  /// Amounts are u32 or u64.
  RadixSelect(int key_bits, DType amount_type, SourceLocation where = SourceLocation::here());

  const RadixShape& shape() const { return shape_; }

  /// The bits below a round's digit.
  Val open_bits(const Val& round) const;
  Val matches(const Val& key, const Val& prefix, const Val& round) const;
  /// Adds where `mask` holds. All the lanes of a subgroup must call.
  void add(const Val& key, const Val& round, const Val& amount, const Val& mask) const;
  /// This thread's share of the bins, which are left empty.
  Val take_bins() const;
  /// `wanted` gets the sum of all the bins, and must give from 1 to that.
  RadixDigit narrow(const Val& bins, const Val& prefix, const Val& round,
                    const std::function<Val(const Val& total)>& wanted) const;

  // Groups that share the keys pool their bins, and a later launch narrows. A pool is a zeroed view
  // of u32 [pool_planes, bins], aligned to 16 bytes. These two take the place of `take_bins`.

  static constexpr int pool_planes = 3;
  static constexpr int most_pooling_groups = 256;
  void add_to_pool(const View& pool) const;
  /// Zeros, and no access, unless `mask` holds.
  Val pooled_bins(const View& pool, const Operand& mask = true) const;

 private:
  int share() const { return shape_.bins() / shape_.threads; }
  DType key_type() const { return shape_.key_bits > 32 ? u64 : u32; }
  Val shift_of(const Val& round) const;
  int planes() const { return size_of(amount_type_) / size_of(words_.dtype()); }
  void add_atomically(const Val& bin, const Val& amount) const;
  void add_in_turn(const Val& bin, const Val& amount, const Val& mask) const;
  Val load_bins(const Val& first, int width) const;
  void clear_bins() const;

  RadixShape shape_;
  DType amount_type_;
  bool adds_in_turn_;
  View words_;  // [planes, bins]. Not all targets add 64 bits atomically, so those take two planes.
};

}  // namespace lanewise
