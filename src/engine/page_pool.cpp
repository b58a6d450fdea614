#include "engine/page_pool.h"

#include <algorithm>

namespace lanewise::engine {

Page PagePool::take(const std::function<void(Page)>& on_evict) {
  const bool may_grow = size() < std::min(capacity_, std::max(least_size_, 2 * held_ + 1));
  if (idle(Keep::not_at_all).empty() && may_grow) {
    entries_.push_back({.references = 1});
    ++held_;
    return static_cast<Page>(size() - 1);
  }
  const Page page = std::ranges::find_if_not(idle_, &std::list<Page>::empty)->front();
  if (entries_[page].keep != Keep::not_at_all) on_evict(page);
  hold(page);
  return page;
}

void PagePool::hold(Page page) {
  Entry& entry = entries_[page];
  if (entry.references++ > 0) return;
  idle(entry.keep).erase(entry.place);
  ++held_;
}

void PagePool::release(Page page, Keep keep) {
  Entry& entry = entries_[page];
  if (--entry.references > 0) return;
  entry.keep = keep;
  // A free page is reused soonest, while it may still be in a CPU's cache.
  std::list<Page>& list = idle(keep);
  entry.place = list.insert(keep == Keep::not_at_all ? list.begin() : list.end(), page);
  --held_;
}

}  // namespace lanewise::engine
