#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <lanewise/base/dtype.h>

namespace lanewise::models {

/// What an attention layer keeps of each token. Layers declare these as they load.
struct LayerCache {
  int64_t kv_heads, head_size;
  std::optional<int64_t> window;  ///< The sliding window, including the token's own position.

  bool operator==(const LayerCache&) const = default;
};

/// What a pool of pages must be able to hold.
struct PoolDemand {
  int64_t page_size = 0;
  int64_t tokens = 0;       ///< Of all sequences together.
  int64_t sequences = 1;    ///< That run at once.
  int64_t step_tokens = 0;  ///< The most in one step.
};

/// Sorts a model's layers into cache groups. The layers of a group declare the same cache, and so
/// share a pool of pages and a page table. The first group has no window, and may have no layers.
struct CacheLayout {
  struct Group {
    LayerCache cache;
    int64_t layers = 0;
  };
  struct Place {
    size_t group;
    int64_t index;  ///< Among the group's layers.
  };

  CacheLayout(std::span<const LayerCache> caches, DType its_dtype);

  /// A window group needs pages only for each sequence's window, and for the steps in flight.
  int64_t pages(size_t group, const PoolDemand& demand) const;
  int64_t bytes_per_token(size_t group) const;
  int64_t bytes(const PoolDemand& demand) const;
  /// `most_tokens_within` for this pool, with the tokens of `demand` as the most.
  int64_t tokens_within(int64_t room, PoolDemand demand) const;
  /// The bytes that the last of `length` tokens attends to.
  int64_t seen_bytes(int64_t length) const;

  DType dtype;
  std::vector<Group> groups;
  std::vector<Place> layers;
};

/// The most tokens whose `bytes` are no more than `room`. That is `most`, or whole pages below it.
int64_t most_tokens_within(int64_t room, int64_t most, int64_t page_size,
                           const std::function<int64_t(int64_t tokens)>& bytes);

}  // namespace lanewise::models
