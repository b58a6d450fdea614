#pragma once

#include <string_view>
#include <vector>

#include <lanewise/dsl/view.h>

// Copies that go on while the threads do, one instruction each. Most kernels should use
// <lanewise/tile/pipeline.h>, which chooses among them.

namespace [[gnu::visibility("default")]] lanewise {

/// Advice, on every target, to bring an element of a view near. It must be in bounds.
void prefetch(const View& view, const Operand& index);

// These three need `Target::has_async_copy`.

/// Starts to fill `width` elements of a shared array, which are 4, 8 or 16 bytes, with `count`
/// elements of a view and then zeros. Both indices are multiples of `width`.
void copy_async(const View& to, const Operand& to_index, const View& from,
                const Operand& from_index, int width, const Operand& count);
/// Makes one batch, perhaps empty, of the copies that the thread has started since the last.
void commit_copies(SourceLocation where = SourceLocation::here());
/// Waits for all but the thread's latest `unfinished` batches. Other threads need a barrier too.
void wait_for_copies(int unfinished = 0, SourceLocation where = SourceLocation::here());

// The rest needs `Target::has_async_units`.

/// Barriers in shared memory at which arriving and waiting are separate. A phase ends when all its
/// arrivals have come, and all the bytes that they announced. Then the next one begins.
class PhaseBarriers {
 public:
  PhaseBarriers(std::string_view name, int count, SourceLocation where = SourceLocation::here());

  /// One thread does this, and a barrier must follow before any other uses it.
  void init(const Operand& index, int arrivals) const;
  /// Releases the thread's earlier accesses, and announces bytes that `load_box` brings.
  void arrive(const Operand& index, const Operand& bytes = 0) const;
  /// Arrives in a group of the cluster, which must not end before that. It releases only the
  /// thread's reads of shared memory.
  void arrive_in(const Operand& rank, const Operand& index) const;
  /// Waits for the end of the phase whose number, counted from 0, has this lowest bit. That must be
  /// the current phase or the one before it, so a wait for 1 passes on a new barrier.
  void wait(const Operand& index, const Operand& parity) const;

  const View& array() const { return array_; }

 private:
  View array_;
};

/// A block of the last two axes of a view, which has 2 to 5 axes, `Layout::rows`, an alignment of
/// 16 and positive strides. It may stick out on any side.
struct Box {
  View view;
  std::vector<Val> corner;  ///< A position on each axis. The last is a multiple of 16 bytes.
  int rows = 0;             ///< Up to 256.
  int row_bytes = 128;      ///< 32, 64 or 128.
};

struct BoxOptions {
  /// Whether it goes to that place and that barrier in every group of the cluster.
  bool multicast = false;
  CacheHint cache = CacheHint::normal;
};

/// Starts to copy a box, with zeros for what is outside the view, to a panel of a `SharedMatrix`
/// that begins at a multiple of 8 rows. The bytes count towards the barrier's current phase. The
/// launch must not have written them.
void load_box(const View& to, const Operand& index, const Box& from, const PhaseBarriers& barriers,
              const Operand& barrier, const BoxOptions& options = {});
/// Starts the reverse copy, of what is inside the view, to a corner that is not negative. The
/// view's rows must be a multiple of 16 bytes long. The launch cannot read them back.
void store_box(const Box& to, const View& from, const Operand& index);
/// Waits until all but the thread's latest `unfinished` stores have read their source. The group
/// must not end before they have.
void wait_for_box_stores(int unfinished = 0, SourceLocation where = SourceLocation::here());

/// Lets `multiply_async` and `store_box` see what threads have written to shared memory. It must
/// come after the write and before the use, in either thread.
void proxy_fence(SourceLocation where = SourceLocation::here());

}  // namespace lanewise
