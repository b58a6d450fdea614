#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/prefix_tree.h"

namespace lanewise::engine {

/// The layers that share a pool and a page table, because they keep the same tokens.
struct PageGroup {
  std::optional<int64_t> window;
  int64_t capacity = 0;    ///< In pages.
  int64_t least_size = 0;  ///< As for `PagePool`.
};

/// One sequence's pages (its block table).
struct PageTable {
  /// [group][position / page size]. Pages that have left a group's window are `no_page`.
  std::vector<std::vector<Page>> pages;
  int64_t published = 0;             ///< The tokens that other sequences can find.
  std::shared_ptr<PrefixNode> last;  ///< The node of the last full page of those.
  /// Lengths at which a later prompt is likely to leave this sequence.
  std::array<int64_t, 2> forks{};
};

/// Copy-on-write of a page of which only the first `tokens` are shared.
struct PageCopy {
  int32_t group;
  Page from;
  Page to;
  int32_t tokens;
};

/// The bookkeeping of a paged KV cache with prefix sharing, on the host. Full pages of a common
/// prefix are shared, and a partly common page is copied, so that no shared slot is ever written.
class PageCache {
 public:
  struct Match {
    int64_t length = 0;
    std::vector<PrefixNode*> nodes;  ///< One for each page that `length` touches.
    int64_t known_length = 0;        ///< What would match if windows kept every page.
  };

  PageCache(int64_t page_size, std::vector<PageGroup> groups);

  int64_t page_size() const { return page_size_; }
  const std::vector<PagePool>& pools() const { return pools_; }
  PageCache emptied() const { return {page_size_, groups_}; }
  /// Uses no more than so many pages of each group, which must cover those in use. Without any
  /// numbers, it uses all.
  void limit(std::span<const int64_t> pages);

  /// The longest prefix whose KV is cached for every layer. A window layer needs only the pages in
  /// its window. The match is valid until the cache next changes.
  Match match(std::span<const Token> tokens) const;
  /// Makes a table that starts with the match. It gets pages for `length` tokens, but in a window
  /// group for only the first `chunk` after the match. It fails if that would leave fewer than
  /// `headroom` pages available in a group without a window.
  std::optional<PageTable> open(const Match& match, int64_t length, int64_t chunk,
                                int64_t headroom);
  /// The copies that `open` has asked for. They must run before anything else writes to a page.
  std::vector<PageCopy> take_copies();

  /// Extends the table to `length` tokens, or gives false and changes nothing.
  bool reserve(PageTable& table, int64_t length);
  /// Lets other sequences find these first tokens of the table, whose KV has been computed.
  void publish(PageTable& table, std::span<const Token> tokens);
  /// Releases the pages that no query from `position` on has in its window.
  void slide(PageTable& table, int64_t position);
  void close(PageTable& table);

 private:
  /// The first page that a query at this position sees.
  int64_t first_seen(size_t group, int64_t position) const;
  Page take(size_t group);
  void release(size_t group, Page page, PagePool::Keep keep);
  void set_node(size_t group, Page page, std::shared_ptr<PrefixNode> node);

  int64_t page_size_;
  std::vector<PageGroup> groups_;
  std::vector<PagePool> pools_;
  std::shared_ptr<PrefixNode> root_;
  std::vector<std::vector<std::shared_ptr<PrefixNode>>> nodes_;  // [group][page], or null.
  std::vector<PageCopy> copies_;                                 // Their sources are held.
};

}  // namespace lanewise::engine
