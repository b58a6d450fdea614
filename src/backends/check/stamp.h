#pragma once

#include <compare>
#include <cstdint>

#include "backends/check/lanes.h"

namespace lanewise::check {

/// Names background work that finishes in order, in numbered batches, within one cluster.
class Queue {
 public:
  enum class Kind : uint8_t {
    none,
    copies,      ///< Of a thread.
    products,    ///< Of a subgroup, one in each batch.
    box_stores,  ///< Of a thread, one in each batch.
    phases,      ///< Of a phase barrier. A batch is a phase, with the boxes that it counts.
  };
  static constexpr int bits = 24;

  Queue() = default;
  /// `owner` is a thread, a subgroup, or a barrier's position among the words of shared memory.
  Queue(Kind kind, int rank, int64_t owner)
      : number_(static_cast<uint32_t>(owner << 8 | rank << 4 | static_cast<int>(kind))) {}

  Kind kind() const { return static_cast<Kind>(number_ & 0xf); }
  /// Whether the work is done by a unit that sees the writes of threads only after a proxy fence.
  bool is_of_unit() const { return kind() >= Kind::products; }
  uint32_t number() const { return number_; }
  auto operator<=>(const Queue&) const = default;

 private:
  uint32_t number_ = 0;
};

/// Who made an access, and when.
struct Stamp {
  uint32_t group = 0;
  uint32_t time = 0;  ///< The group's own, or the number of the batch if there is a queue.
  Lanes lanes = 0;    ///< None in a stamp that stands for no access.
  uint32_t subgroup : 5 = 0;
  uint32_t writes : 1 = 0;
  /// Whether the subgroup acts as one, so that it is over once any of the lanes has gone on.
  uint32_t is_joint : 1 = 0;
  uint32_t instruction : 25 = 0;
  Queue queue;

  int thread_of(int lane) const { return static_cast<int>(subgroup) * subgroup_size + lane; }

  Stamp in_batch(Queue of, uint32_t batch) const {
    Stamp stamp = *this;
    stamp.queue = of;
    stamp.time = batch;
    return stamp;
  }
};

}  // namespace lanewise::check
