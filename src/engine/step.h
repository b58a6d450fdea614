#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <lanewise/base/error.h>

#include "engine/sequence.h"

namespace lanewise::engine {

/// A sequence's part of a step: the tokens at positions [start, end). They may be the token that
/// the step before is still sampling, and they may end in drafts.
struct StepRow {
  std::shared_ptr<Sequence> sequence;
  int64_t start = 0;
  int64_t end = 0;
  bool samples = false;  ///< Whether to sample after its last own token and after each draft.
  std::vector<Token> drafts;

  int64_t tokens() const { return end - start; }
};

struct Step {
  std::vector<StepRow> rows;
  std::vector<PageCopy> copies;     ///< They run first.
  std::vector<int64_t> pool_sizes;  ///< For each cache group, a bound on its page numbers.
};

struct RowResult {
  std::vector<Sampled> sampled;
  bool is_finite = true;  ///< Whether the KV of all its tokens is.
};

/// The `out_of_memory` of a KV pool that cannot grow.
struct PoolExhausted : Error {
  PoolExhausted(const Error& cause, std::vector<int64_t> its_pages)
      : Error(cause), pages(std::move(its_pages)) {}

  std::vector<int64_t> pages;  ///< What each cache group has.
};

/// Runs steps in order, of which at most two may be in flight.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Reads the sequences at once. If it throws, the step is not in flight.
  virtual void launch(const Step& step) = 0;
  /// Follows each launch, once all earlier steps have been completed. It does the part of the step
  /// that needs their tokens on the host. `finish` throws its errors.
  virtual void resume(const Step& /*step*/) {}
  /// Waits for the oldest step in flight, which is `step`, and gives a result for each row.
  virtual std::vector<RowResult> finish(const Step& step) = 0;
};

}  // namespace lanewise::engine
