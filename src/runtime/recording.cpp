#include "runtime/recording.h"

#include <algorithm>
#include <cstring>

namespace lanewise::runtime {

void Recording::use_log(const MessageLog& log) {
  const auto address = reinterpret_cast<uint64_t>(log.words());
  for (const size_t slot : log_slots) std::memcpy(&work.arguments[slot], &address, sizeof address);
}

void Recording::note_use(const std::shared_ptr<Buffer>& buffer, bool writes) {
  if (std::ranges::find(scratch, buffer) != scratch.end()) return;
  if (writes) buffer->note_write_recorded();
  uses.push_back({buffer, writes});
}

void Recording::note_enqueued() const {
  for (const Use& use : uses) {
    if (use.writes) use.buffer->note_written();
  }
}

void Recording::clear() {
  work.commands.clear();
  work.arguments.clear();
  kernels.clear();
  uses.clear();
  scratch.clear();
  log_slots.clear();
}

}  // namespace lanewise::runtime
