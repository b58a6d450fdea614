#pragma once

#include <lanewise/dsl/view.h>

// Where a score is in the attention matrix, as the score functions and the masks see it. They use
// only elementwise operations on these values, and so do not care how a tile is spread over
// threads.

namespace lanewise::ops {

/// The half-open range [first, end), as i32.
struct Interval {
  Val first;
  Val end;

  Val size() const;
};

/// A row of the scores, or a column tile of rows. Padding rows repeat the last one.
struct Query {
  Val sequence;
  Val head;
  Val index;  ///< Within its sequence.
};

/// Some columns of the scores, as a row tile or a thread's vector, whose positions are `first +
/// offsets`. The offsets are small, and known to the compiler, so that arithmetic on positions is
/// done once on `first`. In an edge tile, some positions lie outside the sequence.
struct Keys {
  Val first;
  Val offsets;
  int run = 1;  ///< The offsets come in runs of this many consecutive numbers.

  Val positions() const;
  Val within(const Interval& range) const;
  /// row[start + offsets] where `mask` is true, and zero elsewhere.
  Val load(const View& row, const Val& start, const Val& mask) const;
};

}  // namespace lanewise::ops
