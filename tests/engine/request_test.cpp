// The life of a request in C++: limits, callbacks, cancellation, and the end of the engine.

#include <future>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <lanewise/base/error.h>
#include <lanewise/engine/engine.h>

#include "engine/random_model.h"

namespace lanewise {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Tokens = std::vector<Token>;

class Requests : public testing::Test {
 protected:
  Model model = random_model({.context = 100'000});
  Engine engine{model, {.reproducible = true, .warm_up = false}};
  Tokens prompt{1, 2, 3};

  void await_idle() const { EXPECT_EQ(statistics_once_idle(engine).used_tokens, 0); }
};

TEST_F(Requests, MayFillThePoolExactly) {
  for (const int64_t size : {128, 129}) {
    Engine small(model, {.cache_tokens = size, .warm_up = false});
    EXPECT_EQ(small.context(), size);
    EXPECT_THAT([&] { small.submit(Tokens(size)); },
                ThrowsMessage<Error>(HasSubstr(fmt::format(
                    "{0} tokens, which leaves no room for a reply in a context of {0}", size))));
    const std::vector<Completion> replies =
        small.generate_batch({Tokens(size - 1), Tokens(size - 1), prompt});
    EXPECT_EQ(replies[1].tokens.size(), 1);
    EXPECT_EQ(replies[2].tokens.size(), size - 3);
    EXPECT_EQ(replies[2].stop_reason, StopReason::context_full);
  }
}

TEST_F(Requests, ScoresAreTheLogprobsOfAReplyEvenInATinyPool) {
  Engine small(model,
               {.cache_tokens = 256, .reproducible = true, .step_tokens = 16, .warm_up = false});
  const Completion reply =
      small.submit(Tokens{1}, {.max_tokens = 150, .seed = 1, .logprobs = 3}).result()[0];
  Tokens all = reply.tokens;
  all.insert(all.begin(), 1);
  const Request beside = small.submit(prompt, {.max_tokens = 200});
  for (const Request& request : {small.score(all, 3), small.score(all, 3)}) {
    const Completion scored = request.result()[0];
    ASSERT_EQ(scored.tokens, reply.tokens);
    for (size_t i = 0; i < reply.tokens.size(); ++i) {
      EXPECT_NEAR(scored.logprobs[i].logprob, reply.logprobs[i].logprob, 1e-5);
      EXPECT_NEAR(scored.logprobs[i].top.at(2).second, reply.logprobs[i].top[2].second, 1e-5);
    }
  }
  EXPECT_TRUE(small.score({1}).result()[0].tokens.empty());
  beside.result();
  EXPECT_EQ(small.statistics().generated_tokens, 350);
  EXPECT_THAT([&] { small.score(all, 21); }, ThrowsMessage<Error>(HasSubstr("'top' is 21")));
}

TEST_F(Requests, BadOptionsAreRefusedWithTheirNumbers) {
  const auto expect_refused = [&](const EngineOptions& options, const char* words) {
    EXPECT_THAT([&] { Engine(model, options); }, ThrowsMessage<Error>(HasSubstr(words)));
  };
  expect_refused({.max_sequences = 0}, "'max_sequences' is 0, but must be from 1 to 4096");
  expect_refused({.cache_tokens = -1}, "'cache_tokens' is -1");
  expect_refused({.max_sequences = 8, .step_tokens = 4}, "'step_tokens' is 4, but must be from 8");
  expect_refused({.cache_tokens = 1 << 30}, "a pool of 1073741824 tokens needs");
  EXPECT_THAT([&] { engine.generate_batch({prompt, Tokens{50}}); },
              ThrowsMessage<Error>(HasSubstr("prompt 1: the token 50 is outside")));
  await_idle();
}

TEST_F(Requests, CompletionsShareThePromptAndRepeatWithTheSeed) {
  const Tokens long_prompt(150, 7);
  const GenerateOptions three{.max_tokens = 9, .seed = 5, .n = 3};
  const std::vector<Completion> first = engine.submit(long_prompt, three).result();
  EXPECT_EQ(engine.statistics().prompt_tokens, 150 + 2);
  EXPECT_NE(first[0].tokens, first[1].tokens);
  EXPECT_NE(first[1].tokens, first[2].tokens);
  const Request again = engine.submit(long_prompt, three);
  for (const int i : {0, 1, 2}) EXPECT_EQ(again.result()[i].tokens, first[i].tokens);
  EXPECT_EQ(again.cached_tokens(), 149);
}

TEST_F(Requests, APoolOfAGivenSizeKeepsThatManyTokensCached) {
  Engine sized(model, {.cache_tokens = 4096, .warm_up = false});
  for (const int64_t cached : {0, 7}) {
    for (Token token = 0; token < 10; ++token) {
      const Request request = sized.submit(Tokens(8, token), {.max_tokens = 1});
      request.result();
      EXPECT_EQ(request.cached_tokens(), cached);
    }
  }
}

TEST_F(Requests, ACallbackThatThrowsFailsItsRequestAlone) {
  int pieces = 0;
  Request failing = engine.submit(prompt, {.n = 2}, [&](const ReplyPiece&) {
    if (++pieces == 4) throw std::logic_error("mine");
  });
  EXPECT_EQ(engine.submit(prompt, {.max_tokens = 30}).result()[0].tokens.size(), 30);
  EXPECT_THROW(failing.result(), std::logic_error);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(failing.next().has_value());
  EXPECT_THROW(failing.next(), std::logic_error);
  await_idle();
  EXPECT_EQ(pieces, 4);
}

TEST_F(Requests, CancellingOrDroppingOneStopsItsWork) {
  Request request = engine.submit(prompt);
  engine.submit(prompt).next();
  const ReplyPiece first = request.next().value();
  request.cancel();
  EXPECT_EQ(request.stop_reason(), StopReason::cancelled);
  EXPECT_EQ(request.result()[0].tokens[0], first.token);
  await_idle();
}

TEST_F(Requests, NotifyWakesOnceTheEventHasHappened) {
  const Request request = engine.submit(prompt, {.max_tokens = 5});
  std::promise<StopReason> at_end;
  request.notify(Request::Event::end, [&] { at_end.set_value(request.stop_reason()); });
  EXPECT_EQ(at_end.get_future().get(), StopReason::max_tokens);
  bool is_woken = false;
  request.notify(Request::Event::piece, [&] { is_woken = true; });
  EXPECT_TRUE(is_woken);
  engine.close();
  EXPECT_TRUE(request.wait_for(Request::Event::end, {}));
}

TEST_F(Requests, ClosingCancelsThemAndFreesThePool) {
  const int64_t with_pool = model.device().memory_stats().in_use;
  const Request request = engine.submit(prompt);
  EXPECT_FALSE(request.wait_for(Request::Event::end, std::chrono::milliseconds(1)));
  engine.close();
  EXPECT_EQ(request.result()[0].stop_reason, StopReason::cancelled);
  EXPECT_THAT([&] { engine.submit(prompt); }, ThrowsMessage<Error>(HasSubstr("closed")));
  EXPECT_LT(model.device().memory_stats().in_use, with_pool);
}

TEST_F(Requests, KeepTheirEngineAliveEvenFromACallback) {
  EXPECT_EQ(
      Engine(model, {.warm_up = false}).submit(prompt, {.max_tokens = 4}).result()[0].tokens.size(),
      4);

  // The callback holds the last copy of the engine, which thus ends on its own thread.
  const std::weak_ptr<const models::Loaded> loaded = [&] {
    const auto owner = std::make_shared<const Model>(model);
    const std::shared_ptr<const models::Loaded> alias(owner, &owner->loaded());
    Engine own{Model(alias), {.warm_up = false}};
    std::promise<void> dropped;
    const auto wait = dropped.get_future().share();
    own.submit(prompt, {.max_tokens = 2}, [own, wait](const ReplyPiece&) { wait.wait(); });
    own = engine;
    dropped.set_value();
    return alias;
  }();
  while (!loaded.expired()) std::this_thread::yield();
}

}  // namespace
}  // namespace lanewise
