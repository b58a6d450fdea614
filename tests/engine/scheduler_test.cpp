// The scheduler's policies: what is shared, what is evicted, and who goes first.

#include <numeric>

#include <gmock/gmock.h>

#include "engine/toy_engine.h"

namespace lanewise::engine {
namespace {

using testing::Each;
using testing::ElementsAre;

/// Tokens from `first` up, which is past the toxic one.
std::vector<Token> counting(int64_t length, Token first = 100) {
  std::vector<Token> tokens(length);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

std::vector<Token> joined(std::vector<Token> first, const std::vector<Token>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST(PrefixCache, ReusesExactlyTheCommonPrefixButNeverTheLastToken) {
  ToyEngine engine({});
  EXPECT_EQ(engine.cached_tokens_of(counting(8)), 0);
  EXPECT_EQ(engine.cached_tokens_of(counting(8)), 7);
  EXPECT_EQ(engine.cached_tokens_of(counting(4)), 3);
  EXPECT_EQ(engine.cached_tokens_of(joined(counting(6), {50, 51})), 6);
  EXPECT_EQ(engine.cached_tokens_of(counting(20)), 8);
}

TEST(PrefixCache, DoesNotShareEqualPagesAfterDifferentPrefixes) {
  ToyEngine engine({});
  engine.cached_tokens_of(joined(counting(4, 200), counting(9)));
  EXPECT_EQ(engine.cached_tokens_of(joined(counting(4, 300), counting(9))), 0);
}

TEST(PrefixCache, EvictsTheLeastRecentlyUsedFromItsEnd) {
  ToyEngine engine({.groups = {{.capacity = 7, .least_size = 7}}});
  for (const Token first : {100, 200, 100}) engine.cached_tokens_of(counting(12, first));
  engine.cached_tokens_of(counting(8, 300));
  EXPECT_EQ(engine.cached_tokens_of(counting(9, 200)), 8);
  EXPECT_EQ(engine.cached_tokens_of(counting(9, 100)), 8);
}

TEST(PrefixCache, GrowsOnlyToTwiceWhatIsHeld) {
  ToyEngine engine({.groups = {{.capacity = 1000}}});
  for (Token first = 100; first < 3000; first += 100) engine.cached_tokens_of(counting(20, first));
  EXPECT_LE(engine.loop.scheduler().cache().pools()[0].size(), 2 * 5);
}

TEST(PrefixCache, FreesALongSequenceWithoutRecursion) {
  constexpr int length = 300'000;
  auto last = std::make_shared<PrefixNode>(1);
  const std::weak_ptr<PrefixNode> root = last;
  for (int i = 0; i < length; ++i) last = last->child(counting(1));
  last.reset();
  EXPECT_TRUE(root.expired());
}

TEST(WindowLayers, HoldOnlyTheirWindowAndKeepThatOfThePromptsEnd) {
  ToyEngine engine(
      {.groups = {{.capacity = 200, .least_size = 200}, {8, 12, 12}}, .limits = {1, 8, 8}});
  const ToyRequest request = engine.add(counting(100), 300);
  while (request.outcome->tokens.size() < 250) engine.loop.step();
  EXPECT_LE(engine.loop.scheduler().cache().pools()[1].held(), 4);
  engine.finish();
  EXPECT_EQ(request.outcome->tokens, toy_reply(engine.windows, counting(100), 0, 300));
  EXPECT_EQ(engine.cached_tokens_of(joined(counting(98), {50})), 98);
  EXPECT_EQ(engine.cached_tokens_of(joined(counting(50), {50})), 0);
  EXPECT_EQ(engine.cached_tokens_of(joined(counting(50), {51})), 50);
}

TEST(Scheduling, ComputesASharedPromptOnceWhenAllArriveTogether) {
  ToyEngine engine({});
  std::vector<ToyRequest> requests;
  for (Token own = 50; own < 55; ++own)
    requests.push_back(engine.add(joined(counting(40), {own}), 3));
  const ToyRequest leader = engine.add({7, 8, 7}, 3);
  const ToyRequest sibling = engine.add({7, 8, 7}, 3);
  sibling.sequence->leader = leader.sequence;
  engine.finish();
  EXPECT_EQ(engine.loop.scheduler().statistics().prompt_tokens, 40 + 5 + 3 + 1);
}

TEST(Scheduling, ALongPromptStallsNeitherRepliesNorShortPrompts) {
  ToyEngine engine({.overlaps = false});
  const ToyRequest reply = engine.add({1}, 50);
  engine.loop.step();
  const ToyRequest long_prompt = engine.add(counting(200), 1);
  engine.loop.step();
  const ToyRequest short_prompt = engine.add({2, 2, 2}, 1);
  engine.loop.step();
  engine.loop.step();
  EXPECT_THAT(engine.executor->row_tokens, ElementsAre(ElementsAre(1), ElementsAre(1, 15),
                                                       ElementsAre(1, 12, 3), ElementsAre(1, 15)));
  EXPECT_EQ(reply.outcome->tokens.size(), 4);
  EXPECT_EQ(short_prompt.outcome->ends, 1);
}

TEST(Scheduling, AShortPromptPassesSeveralLongOnes) {
  ToyEngine engine({.groups = {{.capacity = 1000}}, .overlaps = false});
  for (const Token first : {1000, 2000, 3000}) engine.add(counting(500, first), 1);
  const ToyRequest short_prompt = engine.add({2, 2, 2}, 1);
  engine.loop.step();
  engine.loop.step();
  EXPECT_EQ(short_prompt.outcome->ends, 1);
  EXPECT_THAT(engine.executor->row_tokens, ElementsAre(ElementsAre(32), ElementsAre(16, 3, 13)));
}

TEST(Scheduling, MakesDoWithAPoolThatCannotGrow) {
  ToyEngine engine({});
  engine.executor->most_pages = 10;
  std::vector<ToyRequest> requests;
  for (Token first = 100; first < 700; first += 100)
    requests.push_back(engine.add(counting(8, first), first == 300 ? 50 : 20));
  ASSERT_TRUE(engine.finish());
  for (const auto& [sequence, outcome] : requests) {
    const Token first = sequence->tokens[0];
    EXPECT_EQ(outcome->failures, first == 300 ? 1 : 0);
    EXPECT_EQ(outcome->tokens,
              toy_reply(engine.windows, counting(8, first), 0, first == 300 ? 33 : 20));
  }
  engine.executor->most_pages = 100;
  const ToyRequest later = engine.add(counting(8), 50);
  engine.finish();
  EXPECT_EQ(later.outcome->tokens.size(), 50);
}

TEST(Scheduling, LeavesAPageForEachReplyThatMayNeedOne) {
  for (const auto& [most_tokens, running] : {std::pair(3, 4), std::pair(4, 2)}) {
    ToyEngine engine({.groups = {{.capacity = 4, .least_size = 4}}});
    for (const Token first : {100, 200, 300, 400}) engine.add(counting(2, first), most_tokens);
    engine.loop.step();
    EXPECT_EQ(engine.loop.scheduler().statistics().running, running);
    EXPECT_TRUE(engine.finish());
    EXPECT_EQ(engine.loop.scheduler().statistics().preemptions, 0);
  }
}

TEST(Scheduling, PreemptsTheNewestWhichResumesFromWhatIsStillCached) {
  ToyEngine engine({.groups = {{.capacity = 10, .least_size = 10}}});
  const ToyRequest older = engine.add(counting(8), 16);
  const ToyRequest newer = engine.add(counting(8, 200), 16);
  while (older.outcome->ends == 0) engine.loop.step();
  EXPECT_EQ(newer.sequence->state, Sequence::State::waiting);
  engine.finish();
  EXPECT_EQ(newer.outcome->tokens, toy_reply(engine.windows, counting(8, 200), 0, 16));
  const EngineStatistics statistics = engine.loop.scheduler().statistics();
  EXPECT_EQ(statistics.preemptions, 1);
  EXPECT_EQ(statistics.prompt_tokens, 8 + 8 + 5);
}

TEST(Scheduling, AStepTouchesNoneOfALongQueue) {
  ToyEngine engine({});
  std::vector<ToyRequest> requests;
  for (int i = 0; i < 10'000; ++i)
    requests.push_back(engine.add({1, static_cast<Token>(100 + i)}, 2));
  engine.loop.step();
  EXPECT_EQ(engine.loop.scheduler().statistics().waiting, 10'000 - 8);
  EXPECT_TRUE(engine.finish());
  EXPECT_THAT(requests,
              Each(testing::Truly([](const ToyRequest& each) { return each.outcome->ends == 1; })));
}

/// Always drafts right, or always wrong.
struct FixedDrafter final : Drafter {
  explicit FixedDrafter(bool right) : is_right(right) {}

  void propose(std::span<const Wish> wishes) override {
    for (const auto& [sequence, count] : wishes) {
      sequence->drafts = toy_reply({std::nullopt}, sequence->tokens, sequence->seed, count);
      if (!is_right) sequence->drafts[0] = toy_vocabulary;
    }
  }

  bool is_right;
};

EngineStatistics speculate(bool is_right, const DraftCosts& costs, int sequences = 1) {
  ToyEngine engine({.groups = {{.capacity = 1000}}, .limits = {8, 64, 64}},
                   std::make_unique<Speculation>(std::make_unique<FixedDrafter>(is_right), costs));
  for (int i = 0; i < sequences; ++i) engine.add(counting(4, 100 + i), 300);
  engine.finish();
  return engine.loop.scheduler().statistics();
}

TEST(Speculating, BacksOffWhereItDoesNotPay) {
  EXPECT_LT(speculate(true, {.row = 0.01}).steps, 300 / 5 + 5);
  EXPECT_LT(speculate(false, {.row = 0.01}).draft_tokens, 300 / 4);
  EXPECT_EQ(speculate(true, {.row = 0.01, .round = 1}).draft_tokens, 0);
  EXPECT_GT(speculate(true, {.row = 0.5}).draft_tokens, 0);
  EXPECT_EQ(speculate(true, {.row = 0.5}, 8).draft_tokens, 0);
}

TEST(Speculating, NgramsContinueTheLongestEarlierMatch) {
  const auto draft_after = [](const std::vector<Token>& tokens) {
    Sequence sequence(tokens, std::make_shared<Settings>(), nullptr);
    const Drafter::Wish wish{&sequence, 4};
    make_ngram_drafter()->propose({&wish, 1});
    return sequence.drafts;
  };
  EXPECT_THAT(draft_after({9, 1, 2, 3, 4, 5, 8, 1, 2, 3, 6, 9, 1, 2, 3}), ElementsAre(4, 5, 8, 1));
  EXPECT_THAT(draft_after({1, 2, 1, 2, 1}), ElementsAre(2, 1, 2, 1));
  EXPECT_THAT(draft_after({1, 2, 3, 4, 2, 3}), ElementsAre());
  EXPECT_THAT(draft_after({1, 1}), ElementsAre());
}

}  // namespace
}  // namespace lanewise::engine
