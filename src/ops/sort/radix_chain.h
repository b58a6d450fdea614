#pragma once

#include <lanewise/dsl/view.h>

namespace lanewise::ops {

/// How the groups of one sweep tell each other their counts of a digit. Each publishes its own as
/// soon as it has it. Later it adds up those of the tiles before it, back to one that has published
/// such a sum, and publishes its sum in turn.
///
/// Of a word's two flags, one says that it is valid in even passes and one in odd. A tile's own
/// count has both. A sum has only that of its pass, so the next pass finds every word invalid.
class RadixChain {
 public:
  /// `tile` counts over all rows, and `in_row` within one.
  RadixChain(View counts, const Val& tile, const Val& in_row, const Val& pass);

  void publish_own(const Val& digit, const Val& count) const;
  /// The count in the row's earlier tiles, whose groups must have started.
  Val look_back(const Val& digit, const Val& own) const;

 private:
  void publish(const Val& digit, const Val& count, const Val& flags) const;

  View counts_;
  Val tile_;
  Val in_row_;
  Val valid_;
};

}  // namespace lanewise::ops
