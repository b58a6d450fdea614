#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <lanewise/tile/bitonic.h>

#include "ops/sort/kernels.h"

namespace lanewise::ops {

/// The arguments that the sort kernels share, and the way from them to a network's items and back.
///
/// A network is not stable, so a stable sort gives each item its rank in the tile as a tie-break.
/// Afterwards that rank tells where to fetch the key's exact bits and its payload from.
class SortArguments {
 public:
  /// Declares "keys" and "descending".
  SortArguments(Kernel& k, const SortSpec& spec);
  /// Declares the outputs and the payload.
  void declare_outputs(Kernel& k, bool in_place);

  const View& keys() const { return keys_; }

  /// An integer that ascends in the order of the sort.
  Val key_of(const Val& number) const;
  /// `rank` is an i32 below 2^15. Where `valid` is false the item sorts last, provided that its
  /// rank is above those of the valid ones.
  SortItem item_of(const Val& number, const Val& rank, const Val& valid) const;
  /// All that `write` needs of an item: its rank, or its key if the sort is not stable.
  Val essence_of(const SortItem& item) const;

  /// Writes a striped tile of essences to `count` places from `start` in the row. `source_of`
  /// turns a rank into a position in the input's row.
  void write(const std::vector<Val>& essences, const Val& row, const Val& start, const Val& count,
             const std::function<Val(const Val&)>& source_of) const;

 private:
  ViewSpec view_spec(std::string_view may_alias = {}) const;

  const SortSpec& spec_;
  View keys_;
  Val flip_;
  bool in_place_ = false;
  std::optional<View> values_;
  std::optional<View> out_keys_;
  std::optional<View> out_values_;
};

}  // namespace lanewise::ops
