// Random models under grammars. They choose nonsense, so only the masks keep a reply valid.

#include <cmath>
#include <random>
#include <regex>
#include <set>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <lanewise/engine/engine.h>
#include <lanewise/models/context.h>

#include "engine/random_model.h"
#include "engine/reply.h"
#include "grammar/small_tokenizer.h"
#include "models/loaded.h"
#include "support/dry_device.h"
#include "support/late_device.h"

namespace lanewise {
namespace {

using Structured = WithGrammars;

Model model_with_tokenizer(const ModelOptions& options, int64_t vocabulary = padded_vocabulary) {
  suite::RandomSource source([](const std::string&) { return "bf16"; });
  const ModelConfig config{.architecture = "qwen3",
                           .vocabulary = vocabulary,
                           .width = 64,
                           .layers = {{}},
                           .heads = 2,
                           .key_heads = 1,
                           .head_size = 32,
                           .rope = {.size = 32},
                           .mlp_width = 64};
  return models::load(config, source, options, [] { return small_tokenizer(); });
}

constexpr const char* pet_schema = R"({"properties": {"kind": {"enum": ["cat", "dog"]},
  "legs": {"type": "integer", "minimum": 0, "maximum": 4}}, "required": ["kind", "legs"]})";

bool is_pet(const std::string& text) {
  const auto pet = nlohmann::json::parse(text, nullptr, false);
  return pet.size() == 2 && (pet["kind"] == "cat" || pet["kind"] == "dog") && pet["legs"] >= 0 &&
         pet["legs"] <= 4;
}

bool is_valid(const GenerateOptions& options, const std::string& text) {
  if (!options.json_schema.empty()) return is_pet(text);
  const std::string regex = options.grammar.empty() ? options.regex : R"(\[(xy,){6,9}\])";
  return regex.empty() || std::regex_match(text, std::regex(regex));
}

GenerateOptions mixed_options(int index, std::mt19937& random) {
  GenerateOptions options{.max_tokens = 150, .sampling = {.temperature = 0}, .seed = index};
  if (index % 4 == 0) options.json_schema = pet_schema;
  if (index % 4 == 1) options.regex = "(ab|c a){4,8}[0-9]{3}";
  if (index % 4 == 2) options.grammar = R"(root ::= "[" ("xy" ","){6,9} "]")";
  if (index % 4 == 3) options.max_tokens = 20;
  if (random() % 2 == 0) options.sampling = {.temperature = 1, .top_k = random() % 2 * 5};
  if (random() % 4 == 0) options.frequency_penalty = 0.5F;
  if (random() % 4 == 0) options.logit_bias = {{' ', 5}, {'~', 100}, {'c', 1}};
  if (random() % 2 == 0) options.logprobs = 2;
  return options;
}

Completion reply_alone(Context& context, const Prompt& prompt, const GenerateOptions& options) {
  context.clear();
  context.start_reply(prompt, options);
  Completion reply;
  while (const std::optional<ReplyPiece> piece = context.next_piece()) reply.append(*piece);
  return reply;
}

/// Each reply must be valid, and the one that its request gets alone and without drafts.
EngineStatistics run_mixed_crowd(const Model& model, EngineOptions options, int count, int seed) {
  options.reproducible = true;
  options.warm_up = false;
  Engine engine(model, options);
  std::mt19937 random(seed);
  std::vector<std::tuple<Prompt, GenerateOptions, Request>> crowd;
  for (int i = 0; i < count; ++i) {
    const Prompt prompt(std::vector<Token>(1 + random() % 20, 'a' + i % 3), Prompt::Kind::text);
    const GenerateOptions its_options = mixed_options(i, random);
    crowd.emplace_back(prompt, its_options, engine.submit(prompt, its_options));
  }
  Context context(model, {.reproducible = true});
  for (const auto& [prompt, its_options, request] : crowd) {
    const Completion reply = request.result()[0];
    EXPECT_TRUE(is_valid(its_options, reply.text)) << reply.text;
    const Completion alone = reply_alone(context, prompt, its_options);
    EXPECT_EQ(reply.tokens, alone.tokens);
    EXPECT_TRUE(reply.logprobs == alone.logprobs);
  }
  return engine.statistics();
}

TEST_F(Structured, RepliesAreValidAndAsAloneWithDraftsOverlapAndPreemption) {
  const Model model = model_with_tokenizer({.context = 200});
  const std::vector<Draft> drafts{{}, NgramDraft(), model};
  EngineStatistics total;
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const EngineStatistics one = run_mixed_crowd(model,
                                                 {.max_sequences = 4 + seed,
                                                  .cache_tokens = 200 + seed % 2 * 400,
                                                  .draft = drafts[seed % 3],
                                                  .step_tokens = 40,
                                                  .tuning = {{"engine.page", 8},
                                                             {"engine.overlaps", seed / 3 % 2},
                                                             {"engine.pads", seed / 6},
                                                             {"engine.drafts", 3}}},
                                                 20, seed);
    total.preemptions += one.preemptions;
    total.accepted_tokens += one.accepted_tokens;
  }
  EXPECT_GT(total.preemptions, 0);
  EXPECT_GT(total.accepted_tokens, 0);
}

TEST_F(Structured, RepliesAreValidOnADeviceThatRunsLate) {
  if (const auto reason = why_no_cpu()) GTEST_SKIP() << *reason;
  run_mixed_crowd(model_with_tokenizer({.device = open_late_device(), .context = 200}),
                  {.max_sequences = 8, .cache_tokens = 1024, .tuning = {{"engine.overlaps", 1}}},
                  12, 1);
}

TEST_F(Structured, MasksSpanSeveralGroupsOnTheCheckDevice) {
  for (const char* device : {"check:sm_90a", "check:metal"}) {
    Engine engine(model_with_tokenizer({.device = Device::open(device), .context = 20}, 8200),
                  {.max_sequences = 2, .cache_tokens = 256, .warm_up = false});
    const Prompt prompt({'a'}, Prompt::Kind::text);
    GenerateOptions options{.max_tokens = 3, .sampling = {.temperature = 0}};
    options.logit_bias = {{8199, 50}};
    const Request plain = engine.submit(prompt, options);
    options.regex = "xy";
    EXPECT_EQ(engine.submit(prompt, options).result()[0].text, "xy");
    EXPECT_THAT(plain.result()[0].tokens, testing::Each(8199));
  }
}

TEST_F(Structured, NeedsNoKernelAfterWarmUpOnAGpu) {
  const DryDevice gpu;
  Engine engine(model_with_tokenizer({.device = gpu.device(), .context = 256}),
                {.max_sequences = 24, .cache_tokens = 1 << 13, .step_tokens = 64});
  const size_t kernels = gpu.sources().size();
  std::mt19937 random(1);
  for (int count = 1; count < 30; ++count) {
    std::vector<Request> requests;
    for (int i = 0; i < count; ++i) {
      GenerateOptions options = mixed_options(3, random);
      if (random() % 2 == 0) options.regex = ".*";
      requests.push_back(engine.submit(std::vector<Token>(1 + random() % 50, i), options));
    }
    for (const Request& request : requests) EXPECT_EQ(request.result()[0].tokens.size(), 20);
  }
  EXPECT_EQ(gpu.sources().size(), kernels);
}

TEST_F(Structured, LogProbabilitiesAreTheModelsOwn) {
  Context context(model_with_tokenizer({.context = 20}));
  const Prompt prompt({'a'});
  const Completion plain = reply_alone(context, prompt, {.max_tokens = 1, .logprobs = 5});
  const Completion forced = reply_alone(context, prompt, {.logprobs = 5, .regex = "~"});
  ASSERT_THAT(forced.tokens, testing::ElementsAre('~'));
  EXPECT_EQ(forced.logprobs[0].top, plain.logprobs[0].top);
  EXPECT_LT(forced.logprobs[0].logprob, -1);
}

TEST_F(Structured, EachCompletionReasonsFreelyAndThenAnswers) {
  const Model model = model_with_tokenizer({.context = 600});
  Engine engine(model, {.warm_up = false});
  const Prompt prompt =
      Prompt::of_chat(model.tokenizer(), {{"user", "?"}}, {.variables = R"({"think": true})"});
  GenerateOptions options{.seed = 1, .n = 4, .json_schema = pet_schema};
  options.logit_bias = {{end_think_token, 3}};
  std::set<std::string> thoughts;
  for (const Completion& reply : engine.submit(prompt, options).result()) {
    EXPECT_TRUE(is_pet(reply.text)) << reply.text;
    thoughts.insert(reply.reasoning);
  }
  EXPECT_EQ(thoughts.size(), 4);
}

TEST_F(Structured, ADeadEndFailsItsRequestAlone) {
  Engine engine(model_with_tokenizer({.context = 50}),
                {.warm_up = false, .tuning = {{"engine.overlaps", 1}}});
  const Prompt prompt({'a'}, Prompt::Kind::text);
  GenerateOptions options{.regex = "x{9}yz"};
  const Request sound = engine.submit(prompt, options);
  options.stop_tokens = std::vector<Token>();
  const Request without_stop = engine.submit(prompt, options);
  options.logit_bias = {{'y', -INFINITY}};
  const Request stuck = engine.submit(prompt, options);
  EXPECT_THAT([&] { stuck.result(); }, testing::ThrowsMessage<Error>(testing::HasSubstr(
                                           "no token can continue the reply after 9 tokens")));
  for (const Request& request : {sound, without_stop}) {
    EXPECT_EQ(request.result()[0].text, "xxxxxxxxxyz");
    EXPECT_EQ(request.result()[0].stop_reason, StopReason::stop_token);
  }
}

TEST_F(Structured, HeldTextPrecedesACallInWhichStopStringsDoNotApply) {
  const Model model = model_with_tokenizer({.context = 200});
  const Prompt prompt =
      Prompt::of_chat(model.tokenizer(), {{"user", "?"}}, {.tools = R"([{"name": "f"}])"});
  const auto settings =
      std::make_shared<const engine::Settings>(engine::Settings{.stop_strings = {"END"}});
  Completion joined;
  std::string before_call;
  engine::Reply reply(model, prompt, settings, 0, [&](const engine::ReplyEvent& event) {
    const bool had_call = !joined.tool_calls.empty();
    joined.append(std::get<ReplyPiece>(event));
    if (!had_call) before_call = joined.text;
  });
  const std::string_view script =
      R"(EN<tool_call>{"name": "f", "arguments": {"a":"END"}}</tool_call>D. END more)";
  for (const char byte : script) {
    if (!reply.on_token({byte})) break;
  }
  EXPECT_EQ(before_call, "EN");
  EXPECT_EQ(joined.text, "END. ");
  ASSERT_EQ(joined.tool_calls.size(), 1);
  EXPECT_EQ(nlohmann::json::parse(joined.tool_calls[0].arguments)["a"], "END");
  EXPECT_EQ(joined.stop_reason, StopReason::stop_string);
}

}  // namespace
}  // namespace lanewise
