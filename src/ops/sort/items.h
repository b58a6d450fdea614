#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <lanewise/tile/bitonic.h>

#include "ops/sort/kernels.h"

namespace lanewise::ops {

/// A key's exact bits, and its payload if there is one.
struct SortEntry {
  Val number;
  std::optional<Val> payload;
};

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
  /// An integer of a key's size: all ones if the sort descends, and 0 otherwise.
  const Val& flip() const { return flip_; }

  /// An integer that ascends in the order of the sort.
  Val key_of(const Val& number) const;
  /// A number that no key sorts after. As a masked load's fallback it pads a tile, and the mask
  /// is then not needed again, which lets a GPU issue all of a thread's loads at once.
  Val padding() const;
  /// `rank` is an i32 below 2^15. Padding must rank above the keys.
  SortItem item_of(const Val& number, const Val& rank) const;
  /// All that `write` needs of an item: its rank, or its key if the sort is not stable.
  Val essence_of(const SortItem& item) const;

  SortEntry fetch(const Val& row, const Val& position, const Val& mask) const;
  void store(const Val& row, const Val& position, const SortEntry& entry, const Val& mask) const;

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
