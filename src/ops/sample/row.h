#pragma once

#include <functional>
#include <string_view>

#include "ops/sample/kernels.h"

// What a group knows of its row. A logit stands as a u32 key, of which the least is the likeliest.

namespace lanewise::ops {

/// Fixes the index type and the group's size, and waits for the launch before.
void begin_kernel(Kernel& k, const LogitsSpec& spec);

/// Declares a setting, and gives its value in the group's row.
Val read_setting(std::string_view name, DType dtype, const SettingForm& form, int rank);

struct ColumnSpan {
  Val start;
  Val stop;
};

/// Declares "split_length", and gives the group's part of a row.
ColumnSpan split_of(const Val& length);

/// A key that is above those of all logits.
inline constexpr uint32_t no_key = UINT32_MAX;

class Logits {
 public:
  Logits(Kernel& k, const LogitsSpec& spec);

  const LogitsSpec& spec() const { return spec_; }
  Val length() const { return row_.extent(0); }
  ColumnSpan all() const { return {Val(spec_.index_type, 0), length()}; }

  /// For a vector of columns. The second gives `no_key` from `stop` on.
  Val load(const Val& columns, const Val& stop) const;
  Val keys_of(const Val& loaded, const Val& columns, const Val& stop) const;
  /// It contains barriers.
  Val least_key(const ColumnSpan& columns) const;
  /// The logit, as f32.
  Val value_of(const Val& key) const;

 private:
  LogitsSpec spec_;
  View row_;
};

/// Goes through columns that each `team` consecutive threads share, with the loads a step ahead of
/// the work. The first start here, so that the wait for them overlaps whatever comes next.
class KeyWalk {
 public:
  KeyWalk(const Logits& logits, ColumnSpan columns, int team);

  const ColumnSpan& columns() const { return columns_; }
  /// The body gets vectors of keys, of which some may be `no_key`.
  void for_each(const std::function<void(const Val& keys)>& body) const;

 private:
  const Logits& logits_;
  ColumnSpan columns_;
  int step_;
  Val offsets_;
  Val first_loaded_;
};

/// Whether any element holds in any lane.
Val any_in_subgroup(const Val& conditions);

/// Probabilities in proportion, as u64 fixed-point numbers. Their sums are exact in any order, and
/// they are made of exact operations, so every device and every launch shape draws the same token.
class Weights {
 public:
  Weights(const Logits& logits, const Val& peak, const Val& temperature);

  /// The least key of the row.
  const Val& peak() const { return peak_; }
  Val is_greedy() const;
  Val of_key(const Val& key) const;
  /// The weight of a token that is this many times as likely as the best, from 0 to 1.
  Val of_ratio(const Val& ratio) const;

 private:
  Val headroom() const;

  const Logits& logits_;
  Val peak_;
  Val temperature_;
};

}  // namespace lanewise::ops
