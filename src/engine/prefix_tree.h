#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <lanewise/text/tokenizer.h>

#include "engine/page_pool.h"

namespace lanewise::engine {

int64_t common_prefix(std::span<const Token> a, std::span<const Token> b);

/// A node of the trie of cached prefixes. It stands for up to a page of tokens after those of its
/// ancestors. Tokens are compared exactly, so no hash can collide. A node lives as long as a child,
/// a page or a sequence refers to it.
class PrefixNode : public std::enable_shared_from_this<PrefixNode> {
 public:
  explicit PrefixNode(size_t groups) : pages(groups, no_page) {}
  PrefixNode(const PrefixNode&) = delete;
  PrefixNode& operator=(const PrefixNode&) = delete;
  ~PrefixNode();

  /// The child for exactly these tokens, which is made if there is none.
  std::shared_ptr<PrefixNode> child(std::span<const Token> tokens);
  /// The child whose tokens have the longest common prefix with these, and that length. It is null
  /// if the length is 0.
  std::pair<PrefixNode*, int64_t> closest_child(std::span<const Token> tokens) const;

  std::vector<Page> pages;  ///< In each cache group, the page with these tokens' KV, or `no_page`.

 private:
  struct Less {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    bool operator()(std::span<const Token> a, std::span<const Token> b) const {
      return std::ranges::lexicographical_compare(a, b);
    }
  };
  using Children = std::map<std::vector<Token>, PrefixNode*, Less>;

  /// Takes this node out of its parent, and gives that.
  std::shared_ptr<PrefixNode> unlink();

  std::shared_ptr<PrefixNode> parent_;
  Children::iterator place_;  // Among the parent's children.
  Children children_;
};

}  // namespace lanewise::engine
