#include "runtime/recording.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/device_state.h"
#include "runtime/profilers.h"

namespace lanewise::runtime {
namespace {

template <class T>
void truncate(std::vector<T>& list, size_t length) {
  while (list.size() > length) list.pop_back();
}

}  // namespace

void Recording::write_log_address(const MessageLog& log, Work& copy) const {
  const auto address = reinterpret_cast<uint64_t>(log.words());
  for (const size_t slot : log_slots) std::memcpy(&copy.arguments[slot], &address, sizeof address);
}

void Recording::note_use(const std::shared_ptr<Buffer>& buffer, bool writes) {
  if (std::ranges::find(scratch, buffer) != scratch.end()) return;
  uses.push_back({buffer, writes, writes && buffer->note_write_recorded()});
}

void Recording::note_enqueued() const {
  for (const Use& use : uses) {
    if (use.writes) use.buffer->note_written();
  }
}

bool Recording::shares_memory_with_queue() const {
  return std::ranges::any_of(scratch, &Buffer::may_be_in_queue) ||
         std::ranges::any_of(uses, &Buffer::may_be_in_queue, &Use::buffer);
}

void Recording::enqueue_by(DeviceState& device, std::optional<void*> stream,
                           const std::function<void()>& enqueue) const {
  if (stream) {
    const Ordering ordering = shares_memory_with_queue() ? Ordering::after_queue
                              : is_unobserved            ? Ordering::unobserved
                                                         : Ordering::independent;
    const auto divertible = [&] { enqueue_or_mend(device, enqueue); };
    return device.backend->streams()->divert(*stream, ordering, std::ref(divertible));
  }
  if (!std::exchange(has_been_in_queue, true)) {
    for (const Use& use : uses) use.buffer->note_in_queue();
    for (const std::shared_ptr<Buffer>& block : scratch) block->note_in_queue();
  }
  enqueue_or_mend(device, enqueue);
}

void Recording::enqueue_or_time(DeviceState& device, const std::function<void()>& enqueue) const {
  if (intervals != nullptr) {
    *intervals = device.backend->run_timed(work);
  } else if (is_profiling() && !work.commands.empty()) {
    report_to_profilers(device.name, *this, device.backend->run_timed(work));
  } else {
    enqueue();
  }
}

void Recording::enqueue_or_mend(DeviceState& device, const std::function<void()>& enqueue) const {
  try {
    enqueue_or_time(device, enqueue);
  } catch (const Error& error) {
    note_enqueued();
    if (error.code() == ErrorCode::device_failed) throw;
    // The driver may allocate during a launch. Empty the pools so that the caller's retry has room.
    if (error.code() == ErrorCode::out_of_memory) device.trim_memory();
    Work zeroing;
    for (const std::shared_ptr<Buffer>& block : scratch) {
      if (block->pool() != &device.zeroed_memory || block->bytes() == 0) continue;
      zeroing.commands.emplace_back(Zero{block->data(), static_cast<size_t>(block->bytes())});
    }
    device.backend->enqueue(zeroing);
    throw;
  }
}

Recording::Mark Recording::mark() const {
  return {work.commands.size(), work.arguments.size(), kernels.size(),
          uses.size(),          scratch.size(),        log_slots.size()};
}

void Recording::take_back_to(const Mark& mark) {
  for (size_t i = mark.uses; i < uses.size(); ++i) {
    if (uses[i].writes_first) uses[i].buffer->note_first_write_withdrawn();
  }
  truncate(work.commands, mark.commands);
  truncate(work.arguments, mark.arguments);
  truncate(kernels, mark.kernels);
  truncate(uses, mark.uses);
  truncate(scratch, mark.scratch);
  truncate(log_slots, mark.log_slots);
  chain.clear();
}

void Recording::clear() {
  work.commands.clear();
  work.arguments.clear();
  work.is_brief = false;
  kernels.clear();
  uses.clear();
  scratch.clear();
  log_slots.clear();
  has_been_in_queue = false;
  intervals = nullptr;
  is_unobserved = false;
  chain.clear();
}

}  // namespace lanewise::runtime
