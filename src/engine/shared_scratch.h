#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include <lanewise/runtime/commands.h>

namespace lanewise::engine {

/// One block of scratch for all of an engine's steps. A graph keeps its scratch for as long as it
/// lives, and that of a sampler is several times the size of the logits. Steps run one after
/// another, so they can all use the same bytes.
class SharedScratch {
 public:
  /// See `Plan::rounds_scratch_up`.
  SharedScratch(Device device, bool rounds_up)
      : device_(std::move(device)), rounds_up_(rounds_up) {}

  /// For a `Commands` that does not outlive this. Outside `lend_to`, they give ordinary memory.
  Allocators allocators();
  /// Calls `record`, which must not submit. Its scratch comes from the block as far as that goes.
  void lend_to(const std::function<void()>& record);

  /// Whether some recording has needed more than the block.
  bool is_short() const { return needed_ > capacity(); }
  /// Replaces the block with a large enough one. Drop the graphs first, since they hold the old
  /// one.
  void grow();

 private:
  int64_t capacity() const { return block_.defined() ? block_.size() : 0; }
  Tensor take(int64_t bytes);

  Device device_;
  bool rounds_up_;
  Tensor block_;
  bool is_lending_ = false;
  int64_t used_ = 0;
  int64_t needed_ = 0;
};

}  // namespace lanewise::engine
