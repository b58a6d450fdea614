#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <vector>

namespace lanewise::engine {

using Page = int32_t;
inline constexpr Page no_page = -1;

/// The reference counts of one pool of KV pages. A page that nobody holds is free, or else cached:
/// it keeps its contents until it is evicted, least recently used first.
class PagePool {
 public:
  enum class Keep : uint8_t { not_at_all, briefly, as_long_as_possible };

  /// Page numbers are given out from 0 up, so that the memory behind them can grow on demand. The
  /// pool evicts instead of growing once it has `least_size` pages and twice as many as are held.
  PagePool(int64_t capacity, int64_t least_size) : capacity_(capacity), least_size_(least_size) {}

  /// One more than the highest page number so far.
  int64_t size() const { return std::ssize(entries_); }
  int64_t held() const { return held_; }
  int64_t available() const { return capacity_ - held_; }
  /// It must be at least `size()`.
  void set_capacity(int64_t capacity) { capacity_ = capacity; }

  /// One must be available. If it was cached, `on_evict` is told first.
  Page take(const std::function<void(Page)>& on_evict);
  /// Adds a reference to a page that is held or cached.
  void hold(Page page);
  /// `keep` applies if this was the last reference.
  void release(Page page, Keep keep);

 private:
  struct Entry {
    int32_t references = 0;
    Keep keep = Keep::not_at_all;
    std::list<Page>::iterator place;
  };

  std::list<Page>& idle(Keep keep) { return idle_.at(static_cast<size_t>(keep)); }

  int64_t capacity_;
  int64_t least_size_;
  int64_t held_ = 0;
  std::vector<Entry> entries_;
  std::array<std::list<Page>, 3> idle_;  // By `Keep`. The first in a list is the first to be taken.
};

}  // namespace lanewise::engine
