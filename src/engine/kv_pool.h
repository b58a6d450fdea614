#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <lanewise/ops/kv_cache.h>

#include "engine/step.h"
#include "models/cache_layout.h"

namespace lanewise::engine {

/// The device memory behind a `PageCache`.
class KvPool {
 public:
  /// For each cache group, the jobs of `prepare_pages_kernel`, three words each.
  using Jobs = std::vector<std::vector<int32_t>>;

  /// It starts without memory.
  KvPool(const models::CacheLayout& layout, const models::PoolDemand& demand);

  /// Each layer's pages.
  std::span<const KvCache> caches() const { return caches_; }
  /// i32 [pages, page size]: the token in each slot of the first group. Penalties read a sequence's
  /// history from there, so it follows sharing, preemption and rejected drafts as the KV does.
  const Tensor& history() const { return history_; }

  /// Grows until each group has that many pages, or as many as it may. Gives whether memory moved.
  /// If there is too little, it stays as it was and throws `PoolExhausted`.
  bool grow_to(Commands& commands, std::span<const int64_t> pages);

  /// The step's copies, and on a GPU the zeroing of each page that it starts and does not fill.
  /// Attention may then multiply that page's masked slots by zero, whoever owned it before.
  Jobs jobs_for(const Step& step, const Target& target) const;
  /// `jobs` is i32 [count, 3].
  void prepare_pages(Commands& commands, size_t group, const Tensor& jobs) const;

 private:
  bool reallocate(Commands& commands, std::span<const int64_t> pages);

  const models::CacheLayout& layout_;
  models::PoolDemand demand_;
  std::vector<Tensor> groups_;  // [K and V of each layer, pages, KV heads, page size, head size]
  Tensor history_;
  std::vector<KvCache> caches_;
};

}  // namespace lanewise::engine
