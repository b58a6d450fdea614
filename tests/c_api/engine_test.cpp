#include <array>
#include <atomic>
#include <cmath>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <lanewise/runtime/device.h>

#include "c_api/fixture.h"
#include "formats/files.h"
#include "support/small_model.h"

namespace lanewise {
namespace {

using Named = std::vector<lanewise_argument>;

class CApiEngine : public FileTest {
 protected:
  void SetUp() override {
    FileTest::SetUp();
    write_small_model(folder);
    lanewise_device* device = nullptr;
    ASSERT_THAT(lanewise_device_open(nullptr, &device), is_ok());
    const lanewise_argument size = lanewise_with_integer("context", 100'000);
    ASSERT_THAT(lanewise_model_load(folder.c_str(), device, &size, 1, &model), is_ok());
    lanewise_device_release(device);
    const Named options{lanewise_with_integer("max_sequences", 4),
                        lanewise_with_integer("cache_tokens", 1 << 17),
                        lanewise_with_integer("warm_up", 0), lanewise_with_text("draft", "ngram"),
                        lanewise_with_integer("reproducible", 1)};
    ASSERT_THAT(lanewise_engine_create(model, nullptr, options.data(), options.size(), &engine),
                is_ok());
  }

  void TearDown() override {
    lanewise_model_release(model);
    lanewise_engine_release(engine);
    lanewise_completions_release(completions);
    FileTest::TearDown();
  }

  lanewise_request* submit(lanewise_prompt prompt, const Named& arguments,
                           lanewise_piece_sink sink = nullptr, void* user = nullptr) const {
    lanewise_request* request = nullptr;
    EXPECT_THAT(lanewise_engine_submit(engine, prompt, arguments.data(), arguments.size(), sink,
                                       user, &request),
                is_ok());
    return request;
  }

  /// Releases the request, and gives its first completion.
  const lanewise_completion& finish(lanewise_request* request) {
    lanewise_completions_release(completions);
    EXPECT_THAT(lanewise_request_result(request, &completions), is_ok());
    lanewise_request_release(request);
    return *lanewise_completions_at(completions, 0);
  }

  /// The reply of a context.
  std::string alone(const std::string& text, const Named& arguments) const {
    lanewise_context* context = nullptr;
    const lanewise_argument same = lanewise_with_integer("reproducible", 1);
    EXPECT_THAT(lanewise_context_create_with(model, 64, nullptr, &same, 1, &context), is_ok());
    std::string reply;
    const auto append = [](void* user, const char* piece, size_t bytes, bool) {
      static_cast<std::string*>(user)->append(piece, bytes);
      return true;
    };
    EXPECT_THAT(lanewise_context_complete(context, text.data(), text.size(), arguments.data(),
                                          arguments.size(), append, &reply),
                is_ok());
    lanewise_context_release(context);
    return reply;
  }

  const lanewise_argument twelve = lanewise_with_integer("max_tokens", 12);
  const lanewise_argument endless = lanewise_with_integers("stop_tokens", nullptr, 0);
  const lanewise_prompt abc{.text = "abc", .count = 3};
  lanewise_model* model = nullptr;
  lanewise_engine* engine = nullptr;
  lanewise_completions* completions = nullptr;
};

TEST_F(CApiEngine, StreamsWhatItsResultHolds) {
  lanewise_request* request = submit(abc, {twelve, lanewise_with_integer("logprobs", 2)});
  std::string text;
  std::vector<float> scores;
  const lanewise_piece* piece = nullptr;
  while (lanewise_request_next(request, &piece) == LANEWISE_OK && piece != nullptr) {
    text.append(piece->text, piece->bytes);
    EXPECT_STREQ(piece->stop_reason, piece->token >= 0 ? "none" : "max_tokens");
    if (piece->token < 0) continue;
    ASSERT_EQ(piece->logprobs->top_count, 2);
    EXPECT_EQ(piece->logprobs->top_tokens[0], piece->token);
    EXPECT_GT(piece->logprobs->logprob, piece->logprobs->top_logprobs[1]);
    scores.push_back(piece->logprobs->logprob);
  }
  int64_t all = 0;
  int64_t cached = -1;
  ASSERT_THAT(lanewise_request_prompt_tokens(request, &all, &cached), is_ok());
  EXPECT_EQ(std::pair(all, cached), std::pair(int64_t{3}, int64_t{0}));

  const lanewise_completion& whole = finish(request);
  EXPECT_EQ(whole.text, text);
  EXPECT_EQ(text, alone("abc", {twelve}));
  ASSERT_EQ(whole.token_count, 12U);
  for (size_t i = 0; i < 12; ++i) EXPECT_EQ(whole.logprobs[i].logprob, scores.at(i));
  EXPECT_EQ(lanewise_completions_at(completions, 1), nullptr);
  const lanewise_engine_counts* counts = nullptr;
  ASSERT_THAT(lanewise_engine_statistics(engine, &counts), is_ok());
  EXPECT_EQ(counts->context, 100'000);
  EXPECT_EQ(counts->requests, 1);
  EXPECT_EQ(counts->generated_tokens, 12);
}

TEST_F(CApiEngine, TakesBiasesAndStopStrings) {
  const std::array<double, 4> biases{0, 100, 1, 90};
  Named arguments{twelve, lanewise_with_reals("logit_bias", biases.data(), biases.size()),
                  lanewise_with_real("presence_penalty", 30)};
  EXPECT_STREQ(finish(submit(abc, arguments)).text, "abaaaaaaaaaa");
  const std::array stops{lanewise_with_text(nullptr, "zz"), lanewise_with_text(nullptr, "ba")};
  arguments.push_back(lanewise_with_list("stop", stops.data(), stops.size()));
  const lanewise_completion& stopped = finish(submit(abc, arguments));
  EXPECT_STREQ(stopped.text, "a");
  EXPECT_STREQ(stopped.stop_reason, "stop_string");
  EXPECT_EQ(stopped.logprobs, nullptr);
  EXPECT_EQ(alone("abc", arguments), "a");
}

TEST_F(CApiEngine, GeneratesABatchOfEachKindOfPrompt) {
  const lanewise_message message{"user", "hi"};
  const std::array<int32_t, 3> tokens{0, 1, 2};
  std::array<lanewise_prompt, 3> prompts{
      {abc, {.messages = &message, .count = 1}, {.tokens = tokens.data(), .count = 3}}};
  const Named arguments{twelve, lanewise_with_integer("seed", 1), lanewise_with_integer("n", 2)};
  ASSERT_THAT(
      lanewise_engine_generate_batch(engine, prompts.data(), 3, arguments.data(), 3, &completions),
      is_ok());
  const auto tokens_at = [](const lanewise_completions* all, size_t position) {
    const lanewise_completion& one = *lanewise_completions_at(all, position);
    return std::vector(one.tokens, one.tokens + one.token_count);
  };
  ASSERT_EQ(lanewise_completions_count(completions), 6U);
  EXPECT_EQ(lanewise_completions_at(completions, 0)->text, alone("abc", {twelve, arguments[1]}));
  EXPECT_NE(tokens_at(completions, 0), tokens_at(completions, 1));
  EXPECT_EQ(tokens_at(completions, 1), tokens_at(completions, 5));

  lanewise_completions* again = nullptr;
  ASSERT_THAT(lanewise_model_generate_batch(model, prompts.data(), 3, arguments.data(), 3, &again),
              is_ok());
  EXPECT_EQ(tokens_at(again, 3), tokens_at(completions, 3));
  lanewise_completions_release(again);
  prompts[1].text = "too";
  EXPECT_THAT(lanewise_engine_generate_batch(engine, prompts.data(), 3, &twelve, 1, &again),
              is_refused_with("prompt 1: "));
  EXPECT_EQ(again, nullptr);
}

TEST_F(CApiEngine, StopsWhenItsSinkSaysSo) {
  std::atomic<int> pieces = 0;
  const auto count = [](void* user, const lanewise_piece*) {
    return ++*static_cast<std::atomic<int>*>(user) < 3;
  };
  EXPECT_STREQ(finish(submit(abc, {endless}, count, &pieces)).stop_reason, "cancelled");
  EXPECT_EQ(pieces, 3);
}

TEST_F(CApiEngine, StopsOnceItsLastHandleIsReleased) {
  const Device device = Device::open_default();
  const int64_t with_engine = device.memory_stats().in_use;
  std::atomic<int> pieces = 0;
  const auto count = [](void* user, const lanewise_piece*) {
    return ++*static_cast<std::atomic<int>*>(user) > 0;
  };
  lanewise_request_release(submit(abc, {endless}, count, &pieces));
  lanewise_engine_release(std::exchange(engine, nullptr));
  EXPECT_LT(device.memory_stats().in_use, with_engine);
}

TEST_F(CApiEngine, WaitsNotifiesCancelsAndCloses) {
  lanewise_request* request = submit(abc, {endless});
  std::atomic<bool> has_ended = false;
  const auto wake = [](void* user) { *static_cast<std::atomic<bool>*>(user) = true; };
  ASSERT_THAT(lanewise_request_notify(request, LANEWISE_EVENT_END, wake, &has_ended), is_ok());
  bool has_happened = false;
  ASSERT_THAT(lanewise_request_wait(request, LANEWISE_EVENT_PIECE, INFINITY, &has_happened),
              is_ok());
  EXPECT_TRUE(has_happened);
  ASSERT_THAT(lanewise_request_wait(request, LANEWISE_EVENT_END, 0, &has_happened), is_ok());
  EXPECT_FALSE(has_happened || has_ended);
  EXPECT_THAT(lanewise_request_wait(request, 7, 0, &has_happened), is_refused_with("'event' is 7"));
  ASSERT_THAT(lanewise_request_cancel(request), is_ok());
  EXPECT_STREQ(finish(request).stop_reason, "cancelled");

  ASSERT_THAT(lanewise_engine_close(engine), is_ok());
  EXPECT_TRUE(has_ended);
  EXPECT_EQ(lanewise_engine_submit(engine, abc, nullptr, 0, nullptr, nullptr, &request),
            LANEWISE_UNAVAILABLE);
}

TEST_F(CApiEngine, ServesManyThreads) {
  std::vector<std::string> replies(6);
  std::vector<std::thread> threads;
  threads.reserve(replies.size());
  for (size_t i = 0; i < replies.size(); ++i) {
    threads.emplace_back([&, i] {
      lanewise_request* request = submit({.text = "abcdef", .count = i + 1}, {twelve});
      const lanewise_piece* piece = nullptr;
      while (lanewise_request_next(request, &piece) == LANEWISE_OK && piece != nullptr)
        replies[i] += piece->text;
      lanewise_request_release(request);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < replies.size(); ++i)
    EXPECT_EQ(replies[i], alone(std::string("abcdef", i + 1), {twelve}));
}

TEST_F(CApiEngine, GivesAContextsLogprobsAsPieces) {
  lanewise_context* context = nullptr;
  ASSERT_THAT(lanewise_context_create(model, 64, &context), is_ok());
  const int32_t token = 0;
  const lanewise_argument logprobs = lanewise_with_integer("logprobs", 1);
  ASSERT_THAT(lanewise_context_start(context, &token, 1, &logprobs, 1), is_ok());
  const lanewise_piece* piece = nullptr;
  ASSERT_THAT(lanewise_context_next_piece(context, &piece), is_ok());
  const std::array<int32_t, 2> both{token, piece->token};
  float score = 0;
  ASSERT_THAT(lanewise_context_log_probabilities(context, both.data(), 2, 1, &score), is_ok());
  EXPECT_NEAR(piece->logprobs->logprob, score, 1e-4);
  EXPECT_THAT(lanewise_context_complete(context, "a", 1, &logprobs, 1, nullptr, nullptr),
              is_refused_with("cannot take 'logprobs'"));
  lanewise_context_release(context);
}

TEST_F(CApiEngine, FollowsARegularExpression) {
  const lanewise_completion& reply = finish(submit(abc, {lanewise_with_text("regex", "(no){3}")}));
  EXPECT_STREQ(reply.text, "nonono");
  EXPECT_EQ(reply.call_count, 0);
}

TEST_F(CApiEngine, RefusesBadArguments) {
  lanewise_request* request = nullptr;
  const auto refusal = [&](lanewise_prompt prompt, lanewise_argument argument) {
    return lanewise_engine_submit(engine, prompt, &argument, 1, nullptr, nullptr, &request);
  };
  const std::array<double, 2> numbers{0.5, 1};
  EXPECT_THAT(refusal({}, twelve), is_refused_with("exactly one of"));
  EXPECT_THAT(refusal(abc, lanewise_with_text("tools", "[]")), is_refused_with("no 'tools'"));
  EXPECT_THAT(refusal(abc, lanewise_with_reals("logit_bias", numbers.data(), 1)),
              is_refused_with("pairs"));
  EXPECT_THAT(refusal(abc, lanewise_with_reals("logit_bias", numbers.data(), 2)),
              is_refused_with("0.5, which is no token id"));
  EXPECT_THAT(lanewise_request_cancel(nullptr), is_refused_with("'request' is NULL"));
  lanewise_engine* other = nullptr;
  const lanewise_argument ngram = lanewise_with_text("draft", "ngram");
  EXPECT_THAT(lanewise_engine_create(model, model, &ngram, 1, &other),
              is_refused_with("a draft model is given too"));
}

}  // namespace
}  // namespace lanewise
