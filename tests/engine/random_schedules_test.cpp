// Thousands of random schedules on a tiny pool. Each reply must equal the one that is made alone
// and without a cache, and every page must be free at the end.

#include <algorithm>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "base/arithmetic.h"
#include "engine/toy_engine.h"
#include "support/threads.h"

namespace lanewise::engine {
namespace {

/// Drafts the right tokens, with a mistake now and then.
class FallibleDrafter final : public Drafter {
 public:
  explicit FallibleDrafter(Windows windows) : windows_(std::move(windows)) {}

  void propose(std::span<const Wish> wishes) override {
    for (const auto& [sequence, count] : wishes) {
      sequence->drafts = toy_reply(windows_, sequence->tokens, sequence->seed, count);
      const size_t wrong = (sequence->seed + sequence->tokens.size()) % 7;
      if (wrong < sequence->drafts.size())
        sequence->drafts[wrong] = (sequence->drafts[wrong] + 1) % toy_vocabulary;
      if (sequence->tokens.size() % 29 == 0) sequence->drafts.back() = toxic_token;
    }
  }

 private:
  Windows windows_;
};

class RandomSchedule {
 public:
  explicit RandomSchedule(uint32_t seed)
      : random_(seed), options_(random_options()), engine_(options_, random_speculation()) {}

  EngineStatistics run() {
    if (between(0, 7) == 0) {
      engine_.executor->most_pages = between(1, options_.groups[0].capacity);
      may_fail_ = true;
    }
    for (int64_t events = between(5, 60); events > 0; --events) {
      const int64_t kind = between(0, 19);
      if (kind < 8) add_request();
      if (kind == 8 && !requests_.empty()) cancel(requests_[between(0, std::ssize(requests_) - 1)]);
      if (kind == 9 && between(0, 9) == 0) engine_.executor->fails_next_launch = may_fail_ = true;
      if (kind > 9) engine_.loop.step();
    }
    EXPECT_TRUE(engine_.finish());
    for (const Expectation& request : requests_) check(request);
    for (const PagePool& pool : engine_.loop.scheduler().cache().pools()) EXPECT_EQ(pool.held(), 0);
    for (const std::vector<int64_t>& rows : engine_.executor->row_tokens) {
      EXPECT_LE(std::ssize(rows), options_.limits.sequences);
      EXPECT_LE(std::reduce(rows.begin(), rows.end()), options_.limits.prefill_tokens);
    }
    return engine_.loop.scheduler().statistics();
  }

 private:
  struct Expectation : ToyRequest {
    std::vector<Token> reply;
    bool is_toxic = false;
    bool is_cancelled = false;
  };

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

  ToyOptions random_options() {
    ToyOptions options{.page_size = between(1, 8), .groups = {}, .overlaps = between(0, 1) == 1};
    const int64_t sequences = between(1, 8);
    const int64_t tokens = sequences + between(0, 12);
    options.limits = {sequences, tokens, tokens + between(0, 12)};
    const int64_t pages = ceil_div(between(8, 64), options.page_size);
    options.groups.push_back({.capacity = pages, .least_size = between(0, pages)});
    for (int64_t windows = between(0, 2); windows > 0; --windows) {
      // One sequence's window and two chunks always fit, as in a real pool.
      const int64_t window = between(1, 12);
      const int64_t least = ceil_div(window, options.page_size) + 3 +
                            2 * ceil_div(options.limits.prefill_tokens, options.page_size);
      options.groups.push_back({window, std::min(least + between(0, 4), pages), between(0, pages)});
    }
    return options;
  }

  std::unique_ptr<Speculation> random_speculation() {
    const int64_t kind = between(0, 3);
    if (kind > 1) return nullptr;
    return std::make_unique<Speculation>(
        kind == 0 ? make_ngram_drafter()
                  : std::make_unique<FallibleDrafter>(ToyEngine::windows_of(options_)),
        DraftCosts());
  }

  /// Most prompts start like an earlier sequence, and some take the whole pool.
  std::vector<Token> random_prompt(int64_t capacity) {
    std::vector<Token> prompt;
    if (!requests_.empty() && between(0, 3) > 0)
      prompt = requests_[between(0, std::ssize(requests_) - 1)].sequence->tokens;
    prompt.resize(std::min<int64_t>(between(0, capacity), std::ssize(prompt)));
    for (int64_t more = between(prompt.empty() ? 1 : 0, capacity / between(1, 6)); more > 0; --more)
      prompt.push_back(between(0, 400) == 0 ? toxic_token
                                            : static_cast<Token>(between(0, toy_vocabulary - 1)));
    prompt.resize(std::min<int64_t>(std::ssize(prompt), capacity - 1));
    return prompt;
  }

  void add_request() {
    const int64_t capacity = options_.groups[0].capacity * options_.page_size;
    const std::vector<Token> prompt = random_prompt(capacity);
    const int64_t most = std::min(between(0, 30), capacity - std::ssize(prompt));
    const size_t leader = requests_.size();
    for (int64_t n = between(0, 4) == 0 ? 3 : 1; n > 0; --n) {
      const uint64_t seed = between(0, 3);
      Expectation request{engine_.add(prompt, most, seed)};
      if (requests_.size() > leader) request.sequence->leader = requests_[leader].sequence;
      const int64_t length = most > 0 && between(0, 1) == 0 ? between(1, most) : most;
      if (length < most) request.outcome->stops_after = length;
      request.is_toxic = most > 0 && std::ranges::count(prompt, toxic_token) > 0;
      if (!request.is_toxic) request.reply = toy_reply(engine_.windows, prompt, seed, length);
      requests_.push_back(std::move(request));
    }
  }

  void cancel(Expectation& request) {
    if (request.sequence->state == Sequence::State::ended) return;
    engine_.loop.scheduler().end(*request.sequence);
    request.is_cancelled = true;
    request.reply.resize(request.outcome->tokens.size());
  }

  void check(const Expectation& request) const {
    const Outcome& outcome = *request.outcome;
    EXPECT_EQ(outcome.ends + outcome.failures, request.is_cancelled ? 0 : 1);
    if (!may_fail_ && !request.is_cancelled) {
      EXPECT_EQ(outcome.failures > 0, request.is_toxic);
    }
    std::vector<Token> expected = request.reply;
    if (outcome.failures > 0) expected.resize(std::min(outcome.tokens.size(), expected.size()));
    EXPECT_EQ(outcome.tokens, expected);
  }

  std::mt19937 random_;
  ToyOptions options_;
  ToyEngine engine_;
  std::vector<Expectation> requests_;
  bool may_fail_ = false;
};

TEST(RandomSchedules, GiveEachReplyAsIfAloneAndFreeEveryPage) {
  EngineStatistics total;
  for (int seed = 0; seed < rounds(5000) && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const EngineStatistics one = RandomSchedule(seed).run();
    total.preemptions += one.preemptions;
    total.cached_tokens += one.cached_tokens;
    total.draft_tokens += one.draft_tokens;
    total.accepted_tokens += one.accepted_tokens;
  }
  EXPECT_GT(total.preemptions, 5000);
  EXPECT_GT(total.cached_tokens, 5000);
  EXPECT_GT(total.accepted_tokens, 5000);
  EXPECT_GT(total.draft_tokens, total.accepted_tokens + 5000);
}

}  // namespace
}  // namespace lanewise::engine
