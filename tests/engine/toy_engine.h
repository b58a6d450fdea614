#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "engine/loop.h"
#include "engine/toy_model.h"

namespace lanewise::engine {

struct ToyOptions {
  int64_t page_size = 4;
  std::vector<PageGroup> groups{{.capacity = 100, .least_size = 100}};
  StepLimits limits{8, 16, 32};
  bool overlaps = true;
};

struct ToyRequest {
  std::shared_ptr<Sequence> sequence;
  std::shared_ptr<Outcome> outcome;
};

/// The real scheduler and loop around the toy model.
class ToyEngine {
 public:
  explicit ToyEngine(const ToyOptions& options, std::unique_ptr<Speculation> speculation = nullptr)
      : windows(windows_of(options)),
        executor(new ToyExecutor(windows, options.page_size)),
        loop({options.limits, {options.page_size, options.groups}},
             std::unique_ptr<Executor>(executor), options.overlaps, std::move(speculation)) {}

  static Windows windows_of(const ToyOptions& options) {
    Windows all;
    for (const PageGroup& group : options.groups) all.push_back(group.window);
    return all;
  }

  ToyRequest add(const std::vector<Token>& prompt, int64_t most_tokens, uint64_t seed = 0) {
    const Settings settings{.seed = seed, .most_length = std::ssize(prompt) + most_tokens};
    const auto outcome = std::make_shared<Outcome>();
    const auto sequence =
        std::make_shared<Sequence>(prompt, std::make_shared<Settings>(settings), outcome);
    loop.scheduler().add(sequence);
    return {sequence, outcome};
  }
  /// Gives whether all sequences ended within a generous number of steps.
  bool finish() {
    for (int i = 0; i < 100'000 && !loop.is_idle(); ++i) loop.step();
    return loop.is_idle();
  }
  /// Runs a prompt alone, and gives the tokens that it found cached.
  int64_t cached_tokens_of(const std::vector<Token>& prompt, int64_t most_tokens = 1) {
    const ToyRequest request = add(prompt, most_tokens);
    finish();
    return request.sequence->cached_tokens.value();
  }

  Windows windows;
  ToyExecutor* executor;
  Loop loop;
};

}  // namespace lanewise::engine
