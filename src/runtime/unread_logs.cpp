#include "runtime/unread_logs.h"

#include <algorithm>
#include <cstdio>

#include <lanewise/base/error.h>

namespace lanewise::runtime {

std::shared_ptr<MessageLog> UnreadLogs::of_this_thread() {
  const std::thread::id self = std::this_thread::get_id();
  for (Entry& entry : entries_) {
    if (entry.thread != self || !entry.is_threads_own) continue;
    entry.last = INT64_MAX;  // It must stay until the submission is noted.
    return entry.log;
  }
  if (!spare_) spare_ = std::make_shared<MessageLog>(backend_);
  entries_.push_back({.log = std::move(spare_), .thread = self, .is_threads_own = true});
  return entries_.back().log;
}

void UnreadLogs::note_submitted(const std::shared_ptr<MessageLog>& log, int64_t serial) {
  const std::thread::id self = std::this_thread::get_id();
  auto entry = std::ranges::find_if(
      entries_, [&](const Entry& known) { return known.log == log && known.thread == self; });
  if (entry == entries_.end()) entry = entries_.insert(entry, {log, self});
  entry->first = std::min(entry->first, serial);
  entry->last = serial;
  any_ = true;
}

void UnreadLogs::deliver(int64_t finished, const MessageLog* also) {
  std::string failures;
  std::erase_if(entries_, [&](const Entry& entry) {
    const bool is_mine = entry.thread == std::this_thread::get_id() || entry.log.get() == also;
    if (!is_mine || entry.first > finished) return false;
    if (!entry.log->is_empty()) {
      backend_.record_event(false)->wait();  // Later work may be writing it.
      const MessageLog::Contents contents = entry.log->take(catalog_);
      std::fwrite(contents.printed.data(), 1, contents.printed.size(), stdout);
      std::fflush(stdout);
      if (contents.failure) failures += (failures.empty() ? "" : "\n") + *contents.failure;
    }
    if (entry.last > finished) return false;
    if (entry.is_threads_own) spare_ = entry.log;
    return true;
  });
  any_ = !entries_.empty();
  if (!failures.empty()) throw Error(ErrorCode::kernel_fault, failures);
}

}  // namespace lanewise::runtime
