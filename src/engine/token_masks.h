#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/thread_pool.h"
#include "engine/mailbox.h"
#include "engine/step_shape.h"

namespace lanewise::engine {

/// The masks of a step's sampled rows, where the device reads them. A step's masks depend on the
/// tokens of the step before, which has thus finished with its own.
class TokenMasks {
 public:
  TokenMasks(const Device& device, int64_t rows, int64_t vocabulary);

  /// i32 [rows, words]
  Tensor tensor() const;
  /// Writes the masks of the rows that have a grammar.
  void fill(const Step& step, std::span<const Arrangement::Place> places);

 private:
  int64_t words_;
  Mailbox mailbox_;                    // Its halves serve as one array.
  std::optional<ThreadPool> threads_;  // From the first large batch on.
};

}  // namespace lanewise::engine
