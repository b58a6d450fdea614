#pragma once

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
  SortSpec spec_for(const KeysAndValues& from, const KeysAndValues& to) const;
  void launch(const KernelDef& kernel, const Grid& grid, const KeysAndValues& from,
              const KeysAndValues& to);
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
