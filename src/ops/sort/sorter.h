#pragma once

#include <vector>

#include <lanewise/ops/sort.h>

#include "ops/sort/plan.h"

namespace lanewise::ops {

/// Records the launches of one sort, or of one of its stages, whose arguments have been checked.
///
/// With values out but none in, the values are the keys' indices. The keys out may be undefined.
class Sorter {
 public:
  Sorter(Commands& commands, const KeysAndValues& in, const KeysAndValues& out, int axis,
         bool descending);

  void sort();
  void sort_blocks() { launch_blocks(in_, out_, sort_block_size); }
  void merge_runs(int64_t run) { launch_merge(in_, out_, std::min(run, size_.length), true); }

 private:
  // The ways to sort whole rows. Each of the last two has a file of its own.
  void sort_by_merging();
  bool prefers_radix() const;
  void sort_by_radix();
  bool prefers_vectors() const;
  void sort_by_vectors();

  bool is_in_place() const;
  /// For a lone pass, which cannot write where it reads.
  KeysAndValues copy_of_input();
  /// Where each of so many stages writes, so that none writes what the one before it did and the
  /// last writes the output.
  std::vector<KeysAndValues> destinations(int stages);

  SortSpec spec_for(const KeysAndValues& from, const KeysAndValues& to) const;
  void launch(const KernelDef& kernel, const Grid& grid, const KeysAndValues& from,
              const KeysAndValues& to, std::vector<Argument> arguments = {});
  void launch_blocks(const KeysAndValues& from, const KeysAndValues& to, int block);
  void launch_merge(const KeysAndValues& from, const KeysAndValues& to, int64_t run, bool stable);

  Commands& commands_;
  Tuning tuning_;
  KeysAndValues in_;
  KeysAndValues out_;
  bool descending_;
  SortSize size_;
};

}  // namespace lanewise::ops
