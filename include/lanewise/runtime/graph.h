#pragma once

#include <memory>

#include <lanewise/runtime/commands.h>
#include <lanewise/runtime/submission.h>

namespace [[gnu::visibility("default")]] lanewise {

/// A recorded list that one call replays: a CUDA graph on NVIDIA GPUs. Host numbers are fixed when
/// recorded, so pass what changes between replays in tensors. A graph keeps its tensors and its
/// scratch alive. Copies name the same graph.
class Graph {
 public:
  /// Takes what `commands` has recorded, without running it, and leaves it empty.
  explicit Graph(Commands& commands);

  Submission replay(SubmitOptions options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace lanewise
