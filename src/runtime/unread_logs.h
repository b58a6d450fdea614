#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "runtime/backend.h"
#include "runtime/message_log.h"

namespace lanewise::runtime {

/// The logs that submitted work may write. Each host thread and each graph has its own, so that a
/// failed assertion does not reach a thread that had no part in it. All but `any` need the queue's
/// lock.
class UnreadLogs {
 public:
  UnreadLogs(Backend& backend, const MessageCatalog& catalog)
      : backend_(backend), catalog_(catalog) {}

  bool any() const { return any_.load(std::memory_order_relaxed); }

  /// The log for this thread's next submission.
  std::shared_ptr<MessageLog> of_this_thread();
  void note_submitted(const std::shared_ptr<MessageLog>& log, int64_t serial);

  /// Reads this thread's logs and `also`, now that its work up to `finished` is done.
  void deliver(int64_t finished, const MessageLog* also);

 private:
  struct Entry {
    std::shared_ptr<MessageLog> log;
    std::thread::id thread;
    bool is_threads_own = false;
    int64_t first = INT64_MAX;  ///< The submissions that may have written it.
    int64_t last = INT64_MAX;
  };

  Backend& backend_;
  const MessageCatalog& catalog_;
  std::vector<Entry> entries_;
  std::shared_ptr<MessageLog> spare_;
  std::atomic<bool> any_ = false;
};

}  // namespace lanewise::runtime
