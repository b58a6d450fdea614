#include "models/cache_layout.h"

#include <algorithm>
#include <ranges>

#include "base/arithmetic.h"

namespace lanewise::models {

CacheLayout::CacheLayout(std::span<const LayerCache> caches, DType its_dtype) : dtype(its_dtype) {
  groups.push_back({{caches[0].kv_heads, caches[0].head_size}});
  for (const LayerCache& cache : caches) {
    const size_t group = std::ranges::find(groups, cache, &Group::cache) - groups.begin();
    if (group == groups.size()) groups.push_back({cache});
    layers.push_back({group, groups[group].layers++});
  }
}

int64_t CacheLayout::pages(size_t group, const PoolDemand& demand) const {
  const int64_t all = ceil_div(demand.tokens, demand.page_size);
  const std::optional<int64_t>& window = groups[group].cache.window;
  if (!window) return all;
  // A window may straddle a page at each end, and one more page may be the source of a copy.
  const int64_t per_sequence = ceil_div(*window, demand.page_size) + 3;
  return std::min(
      all, demand.sequences * per_sequence + 2 * ceil_div(demand.step_tokens, demand.page_size));
}

int64_t CacheLayout::bytes_per_token(size_t group) const {
  const auto& [cache, count] = groups[group];
  return 2 * count * cache.kv_heads * cache.head_size * size_of(dtype);
}

int64_t CacheLayout::bytes(const PoolDemand& demand) const {
  int64_t total = 0;
  for (size_t group = 0; group < groups.size(); ++group)
    total += pages(group, demand) * demand.page_size * bytes_per_token(group);
  return total;
}

int64_t most_tokens_within(int64_t room, int64_t most, int64_t page_size,
                           const std::function<int64_t(int64_t tokens)>& bytes) {
  const auto counts = std::views::iota(1, static_cast<int>(ceil_div(most, page_size)) + 1);
  const auto too_many = std::ranges::partition_point(
      counts, [&](int count) { return bytes(count * page_size) <= room; });
  return std::min<int64_t>((too_many - counts.begin()) * page_size, most);
}

int64_t CacheLayout::tokens_within(int64_t room, PoolDemand demand) const {
  return most_tokens_within(room, demand.tokens, demand.page_size, [&](int64_t tokens) {
    demand.tokens = tokens;
    return bytes(demand);
  });
}

int64_t CacheLayout::seen_bytes(int64_t length) const {
  int64_t total = 0;
  for (size_t group = 0; group < groups.size(); ++group)
    total += std::min(length, groups[group].cache.window.value_or(length)) * bytes_per_token(group);
  return total;
}

}  // namespace lanewise::models
