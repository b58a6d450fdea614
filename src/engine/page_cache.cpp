#include "engine/page_cache.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/arithmetic.h"

namespace lanewise::engine {

using Keep = PagePool::Keep;

PageCache::PageCache(int64_t page_size, std::vector<PageGroup> groups)
    : page_size_(page_size),
      groups_(std::move(groups)),
      root_(std::make_shared<PrefixNode>(groups_.size())),
      nodes_(groups_.size()) {
  for (const PageGroup& group : groups_) pools_.emplace_back(group.capacity, group.least_size);
}

void PageCache::limit(std::span<const int64_t> pages) {
  for (size_t group = 0; group < groups_.size(); ++group)
    pools_[group].set_capacity(pages.empty() ? groups_[group].capacity : pages[group]);
}

int64_t PageCache::first_seen(size_t group, int64_t position) const {
  const std::optional<int64_t>& window = groups_[group].window;
  return window ? std::max<int64_t>(position + 1 - *window, 0) / page_size_ : 0;
}

PageCache::Match PageCache::match(std::span<const Token> tokens) const {
  Match found;
  std::vector<int64_t> last_missing(groups_.size(), -1);
  for (const PrefixNode* parent = root_.get(); found.known_length % page_size_ == 0;) {
    const std::span rest = tokens.subspan(found.known_length);
    const auto [node, common] =
        parent->closest_child(rest.first(std::min<size_t>(rest.size(), page_size_)));
    if (node == nullptr || node->pages[0] == no_page) break;
    found.known_length += common;
    bool is_usable = true;
    for (size_t group = 0; group < groups_.size(); ++group) {
      if (node->pages[group] == no_page) last_missing[group] = std::ssize(found.nodes);
      is_usable &= last_missing[group] < first_seen(group, found.known_length);
    }
    if (is_usable) found.length = found.known_length;
    found.nodes.push_back(node);
    parent = node;
  }
  found.nodes.resize(ceil_div(found.length, page_size_));
  return found;
}

std::optional<PageTable> PageCache::open(const Match& match, int64_t length, int64_t chunk,
                                         int64_t headroom) {
  const int64_t shared = match.length / page_size_;
  const auto copied = static_cast<int32_t>(match.length % page_size_);
  PageTable table{.pages = std::vector<std::vector<Page>>(groups_.size()),
                  .published = match.length,
                  .last = shared > 0 ? match.nodes[shared - 1]->shared_from_this() : root_,
                  .forks = {length, match.known_length}};
  const auto wanted = [&](size_t group) {
    return ceil_div(groups_[group].window ? match.length + chunk : length, page_size_);
  };
  bool fits = true;
  for (size_t group = 0; group < groups_.size(); ++group) {
    std::vector<Page>& pages = table.pages[group];
    pages.resize(first_seen(group, match.length), no_page);
    for (const PrefixNode* node : match.nodes | std::views::drop(pages.size()))
      pools_[group].hold(pages.emplace_back(node->pages[group]));
    const int64_t spare = groups_[group].window ? 0 : headroom;
    fits &= wanted(group) - shared + spare <= pools_[group].available();
  }
  if (!fits) {
    close(table);
    return std::nullopt;
  }
  for (size_t group = 0; group < groups_.size(); ++group) {
    std::vector<Page>& pages = table.pages[group];
    if (copied > 0) {
      const Page from = std::exchange(pages.back(), take(group));
      copies_.push_back({static_cast<int32_t>(group), from, pages.back(), copied});
    }
    while (std::ssize(pages) < wanted(group)) pages.push_back(take(group));
  }
  return table;
}

std::vector<PageCopy> PageCache::take_copies() {
  for (const PageCopy& copy : copies_) release(copy.group, copy.from, Keep::as_long_as_possible);
  return std::exchange(copies_, {});
}

bool PageCache::reserve(PageTable& table, int64_t length) {
  const int64_t wanted = ceil_div(length, page_size_);
  for (size_t group = 0; group < groups_.size(); ++group) {
    if (wanted - std::ssize(table.pages[group]) > pools_[group].available()) return false;
  }
  for (size_t group = 0; group < groups_.size(); ++group) {
    while (std::ssize(table.pages[group]) < wanted) table.pages[group].push_back(take(group));
  }
  return true;
}

void PageCache::publish(PageTable& table, std::span<const Token> tokens) {
  while (table.published < std::ssize(tokens)) {
    const int64_t index = table.published / page_size_;
    table.published = std::min<int64_t>((index + 1) * page_size_, std::ssize(tokens));
    const std::shared_ptr<PrefixNode> node =
        table.last->child(tokens.first(table.published).subspan(index * page_size_));
    for (size_t group = 0; group < groups_.size(); ++group) {
      const Page page = table.pages[group][index];
      if (page != no_page && node->pages[group] == no_page) set_node(group, page, node);
    }
    if (table.published % page_size_ == 0) table.last = node;
  }
}

void PageCache::slide(PageTable& table, int64_t position) {
  for (size_t group = 0; group < groups_.size(); ++group) {
    std::vector<Page>& pages = table.pages[group];
    const int64_t end = first_seen(group, position);
    int64_t first = end;
    while (first > 0 && pages[first - 1] != no_page) --first;
    for (int64_t index = first; index < end; ++index) {
      // A chat's next turn may rewrite the last few tokens of this prompt, so allow for a page.
      const bool serves_fork = std::ranges::any_of(table.forks, [&](int64_t fork) {
        return index >= first_seen(group, fork - page_size_) && index * page_size_ < fork;
      });
      release(group, std::exchange(pages[index], no_page),
              serves_fork ? Keep::as_long_as_possible : Keep::briefly);
    }
  }
}

void PageCache::close(PageTable& table) {
  for (size_t group = 0; group < table.pages.size(); ++group) {
    // The last page goes first, and so is evicted first. It is useless without the others.
    for (const Page page : table.pages[group] | std::views::reverse) {
      if (page != no_page) release(group, page, Keep::as_long_as_possible);
    }
  }
  table = {};
}

Page PageCache::take(size_t group) {
  const Page page = pools_[group].take([&](Page evicted) { set_node(group, evicted, nullptr); });
  nodes_[group].resize(pools_[group].size());
  return page;
}

void PageCache::release(size_t group, Page page, Keep keep) {
  pools_[group].release(page, nodes_[group][page] ? keep : Keep::not_at_all);
}

void PageCache::set_node(size_t group, Page page, std::shared_ptr<PrefixNode> node) {
  std::shared_ptr<PrefixNode>& own = nodes_[group][page];
  if (own) own->pages[group] = no_page;
  if (node) node->pages[group] = page;
  own = std::move(node);
}

}  // namespace lanewise::engine
