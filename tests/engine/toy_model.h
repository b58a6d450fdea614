#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "engine/step.h"

// A model without a device, for tests of the scheduler. A token's KV is a hash of its whole prefix,
// and the next token is a hash of all the KV that it sees, so any wrong slot changes the reply.

namespace lanewise::engine {

inline constexpr Token toy_vocabulary = 3;  // So few that prompts often share a prefix by chance.
/// It poisons the KV of its whole chunk, and all logits from there on.
inline constexpr Token toxic_token = 9;

using Windows = std::vector<std::optional<int64_t>>;

/// The next `count` tokens, computed without any cache.
std::vector<Token> toy_reply(const Windows& windows, std::vector<Token> tokens, uint64_t seed,
                             int64_t count);

class ToyExecutor final : public Executor {
 public:
  ToyExecutor(Windows windows, int64_t page_size)
      : windows_(std::move(windows)), page_size_(page_size), slots_(windows_.size()) {}

  void launch(const Step& step) override;
  std::vector<RowResult> finish(const Step& step) override;

  std::vector<std::vector<int64_t>> row_tokens;  ///< For each step so far.
  bool fails_next_launch = false;
  int64_t most_pages = INT64_MAX;  ///< Of the first group. Its memory cannot grow past this.

 private:
  uint64_t& slot(const Sequence& sequence, size_t group, int64_t position);
  RowResult run(const StepRow& row);

  Windows windows_;
  int64_t page_size_;
  std::vector<std::vector<uint64_t>> slots_;
  std::vector<Token> latest_;
  std::deque<std::vector<RowResult>> in_flight_;
};

/// Remembers what it is told.
struct Outcome final : Listener {
  bool on_token(const Sampled& sampled) override {
    tokens.push_back(sampled.token);
    ends += std::ssize(tokens) == stops_after ? 1 : 0;
    return std::ssize(tokens) != stops_after;
  }
  void on_most_length() override { ++ends; }
  void on_bad_logits(int64_t /*length*/) override { ++failures; }
  void on_error(const std::exception_ptr& /*error*/) override { ++failures; }

  int64_t stops_after = -1;
  std::vector<Token> tokens;
  int ends = 0;
  int failures = 0;
};

}  // namespace lanewise::engine
