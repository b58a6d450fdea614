#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <lanewise/ir/kernel_def.h>

#include "runtime/backend.h"
#include "runtime/buffer.h"
#include "runtime/cost.h"
#include "runtime/kernel_cache.h"
#include "runtime/message_log.h"
#include "runtime/overlap_chain.h"

namespace lanewise::runtime {

/// The work that a `Commands` has recorded, and everything that must stay alive until it is
/// enqueued.
struct [[gnu::visibility("hidden")]] Recording {
  struct Use {
    std::shared_ptr<Buffer> buffer;
    bool writes;
    bool writes_first;
  };
  struct Launched {
    KernelDef kernel;
    std::shared_ptr<const TracedKernel> traced;  ///< It keeps the code loaded.
    const ir::Interface* interface;
    Cost cost;
  };
  /// A rollback point for `take_back_to`: the length of each list.
  struct Mark {
    size_t commands, arguments, kernels, uses, scratch, log_slots;
  };

  Work work;
  std::vector<Launched> kernels;
  std::vector<Use> uses;  ///< The buffers that the work uses, except for scratch.
  /// The scratch blocks. One is free for reuse when this vector holds its only reference.
  std::vector<std::shared_ptr<Buffer>> scratch;
  std::vector<size_t> log_slots;  ///< Offsets of the log pointers in `work.arguments`.
  OverlapChain chain;
  /// Set during `Commands::compile_ahead`, when a launch only appends its kernel here.
  std::vector<WantedKernel>* wanted = nullptr;
  /// If set, a submission waits for the work and puts each command's interval here. Profilers then
  /// do not see it.
  std::vector<Interval>* intervals = nullptr;
  bool is_unobserved = false;  ///< See `Ordering::unobserved`.
  /// Lets a graph's later replays skip the pass over `uses`.
  mutable bool has_been_in_queue = false;

  bool needs_log() const { return !log_slots.empty(); }
  /// Patches the log's address into `copy`, which is `work` or a copy of it.
  void write_log_address(const MessageLog& log, Work& copy) const;
  void note_use(const std::shared_ptr<Buffer>& buffer, bool writes);
  void note_enqueued() const;
  /// Whether the device's queue may still use any of this work's memory. If so, a caller's stream
  /// must wait for the queue before it runs the work.
  bool shares_memory_with_queue() const;
  /// Calls `enqueue` so that its work goes to `stream`, or to the device's queue if there is none.
  /// The caller must hold the queue's lock.
  void enqueue_by(DeviceState& device, std::optional<void*> stream,
                  const std::function<void()>& enqueue) const;

  Mark mark() const;
  void take_back_to(const Mark& mark);
  void clear();

 private:
  /// Calls `enqueue`, unless the commands are to be timed one by one.
  void enqueue_or_time(DeviceState& device, const std::function<void()>& enqueue) const;
  /// Likewise. If that throws, part of the work may have run, so this resets the zeroed
  /// scratch before it rethrows.
  void enqueue_or_mend(DeviceState& device, const std::function<void()>& enqueue) const;
};

}  // namespace lanewise::runtime
