#include "ops/attention/coordinates.h"

#include <vector>

#include <lanewise/dsl.h>

namespace lanewise::ops {

Val Interval::size() const { return end - first; }

Val Keys::positions() const { return first + offsets; }

Val Keys::within(const Interval& range) const {
  return (offsets >= range.first - first) & (offsets < range.end - first);
}

Val Keys::load(const View& row, const Val& start, const Val& mask) const {
  std::vector<Val> runs;
  for (int i = 0; i < offsets.width(); i += run) {
    runs.push_back(row.load(to_index(start) + to_index(offsets.element(i)),
                            {.width = run, .mask = subvector(mask, i, run), .aligned = false}));
  }
  return pack(runs);
}

}  // namespace lanewise::ops
