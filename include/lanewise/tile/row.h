#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <lanewise/dsl/view.h>
#include <lanewise/tile/fold.h>

// A row that some threads reduce and then rewrite, as softmax and the norms do. The algorithm is
// written once, on chunks. A GPU keeps the row in registers, and a CPU loops over it.

namespace [[gnu::visibility("default")]] lanewise {

/// How threads cover a row. The lanes of a team, or of each subgroup in turn, take `chunks`
/// stretches that follow each other, each of `width` elements for every lane.
struct RowShape {
  static constexpr int whole_group = 0;

  /// Lanes that share a row: a power of two up to 32, or a `whole_group` of whole subgroups.
  int team = 1;
  int width = 1;  ///< A power of two.
  int chunks = 1;
  /// Whether the threads go round until the row ends. If not, one round must cover it.
  bool loops = false;
  /// Whether a lane's elements are a team apart, and not adjacent. That serves any alignment and
  /// any length, and needs a team of at least `width`. It changes no bit of a reduction.
  bool is_striped = false;

  /// Whether a thread has whole rows to itself, of any length. Otherwise a row that is not striped
  /// must be a multiple of the width.
  bool is_lone() const { return team == 1 && loops; }
  /// The lanes that share a stretch.
  int lanes() const;

  bool operator==(const RowShape&) const = default;
};

/// The elements of a row that one thread handles at once. Some may lie past the row's end.
class RowChunk {
 public:
  /// Each takes a view of the whole row. An element past the end loads as zero.
  Val load(const View& row) const;
  void store(const View& row, const Val& values, CacheHint cache = CacheHint::normal) const;
  /// Has a thread with whole rows ask its cache for these columns of a row. Others do nothing.
  void prefetch(const View& row) const;

  /// The same chunk, none of whose elements exists where the condition is false.
  RowChunk only_if(const Operand& condition) const;

  /// The column of the first element.
  const Val& column() const { return column_; }
  /// A bool, or one for each element: whether it is within the row.
  const Val& exists() const { return exists_; }

 private:
  friend class Row;

  RowChunk(int number, const Val& column, int width, int step, const Val& exists)
      : number_(number), column_(column), width_(width), step_(step), exists_(exists) {}

  int number_;
  Val column_;
  int width_;
  int step_;
  Val exists_;
};

/// The columns from `start` up to `stop`. All the lanes of a subgroup must make the same calls, so
/// give a team that has no row an empty one.
class Row {
 public:
  /// Something that each element of the row has.
  using Values = std::function<Val(const RowChunk&)>;

  /// Both bounds are of the index type, and `start` is a multiple of the width.
  Row(const RowShape& shape, const Val& start, const Val& stop,
      SourceLocation where = SourceLocation::here());

  /// In a striped row, the body must make no call that lanes make together.
  void for_each(const std::function<void(const RowChunk&)>& body) const;

  /// Cuts a lone thread's row into blocks of a few chunks, and leaves any other whole. A sum that
  /// adds up each block first has shorter chains of additions, whose errors would pile up.
  void for_each_block(const std::function<void(const Row&)>& body) const;

  /// The same values, computed now and kept in registers. A row that loops computes them at each
  /// use instead.
  Values hold(const Values& values) const;

  /// Gives every thread the fold of the whole row. For a whole group it contains one barrier.
  Val reduce(const Values& values, const Fold& fold) const;
  /// The fold of this thread's share alone.
  Val reduce_own(const Values& values, const Fold& fold) const;

  /// Whether this thread is the first of those that share the row.
  Val leads() const;

 private:
  void for_each_in_round(const Val& first, const std::function<void(const RowChunk&)>& body) const;
  Val partials_of(const Values& values, const Fold& fold) const;
  Val unstripe(const Val& partials, const Fold& fold) const;

  RowShape shape_;
  Val start_;
  Val stop_;
  SourceLocation where_;
};

}  // namespace lanewise
