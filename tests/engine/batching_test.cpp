// A real model gives each request the same bits in a crowd as alone, on the default device and on
// the check device's GPUs.

#include <random>

#include <gmock/gmock.h>

#include <lanewise/engine/engine.h>
#include <lanewise/models/context.h>

#include "engine/random_model.h"
#include "support/kernels.h"
#include "support/late_device.h"
#include "support/threads.h"

namespace lanewise {
namespace {

struct Task {
  std::vector<Token> prompt;
  GenerateOptions options;
};

/// Prompts that start alike, each with settings of its own.
std::vector<Task> random_tasks(int count, int longest, uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  std::vector<Task> tasks;
  for (int i = 0; i < count; ++i) {
    std::vector<Token> prompt = random_below(50, 1 + below(longest), below(2));
    for (int more = below(4); more > 0; --more) prompt.push_back(below(50));
    GenerateOptions options{
        .max_tokens = 1 + below(longest / 2), .sampling = {.temperature = 0}, .seed = i};
    if (below(2) == 0)
      options.sampling = {.temperature = 0.1f, .top_k = below(2) * 5, .top_p = 1 - 0.2f * below(2)};
    if (below(4) == 0) options.sampling.repetition_penalty = 1.5f;
    if (below(4) == 0) options.frequency_penalty = options.presence_penalty = 0.1f;
    if (below(4) == 0) options.logit_bias = {{below(50), 0.3f}, {below(50), -INFINITY}};
    if (below(3) > 0) options.logprobs = below(4);
    if (below(4) == 0) options.stop_tokens = {below(50), below(50), below(50)};
    tasks.push_back({std::move(prompt), std::move(options)});
  }
  return tasks;
}

void expect_as_alone(Context& context, const Task& task, const Completion& got) {
  context.clear();
  context.start(task.prompt, task.options);
  Completion alone;
  while (const std::optional<ReplyPiece> piece = context.next_piece()) alone.append(*piece);
  EXPECT_EQ(got.tokens, alone.tokens);
  EXPECT_TRUE(got.logprobs == alone.logprobs);
  EXPECT_EQ(got.stop_reason, alone.stop_reason);
}

EngineStatistics run_crowd(const Model& model, EngineOptions options,
                           const std::vector<Task>& tasks) {
  options.reproducible = true;
  options.warm_up = false;
  Engine engine(model, options);
  std::vector<Request> requests;
  for (const Task& task : tasks) requests.push_back(engine.submit(task.prompt, task.options));
  Context context(model, {.reproducible = true});
  for (size_t i = 0; i < tasks.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "task " << i);
    expect_as_alone(context, tasks[i], requests[i].result()[0]);
  }
  const EngineStatistics statistics = engine.statistics();
  EXPECT_EQ(statistics.used_tokens + statistics.running + statistics.waiting, 0);
  return statistics;
}

TEST(Batching, ChangesNoBitWithATinyPoolChunksAndDrafts) {
  const Model model = random_model({.context = 100});
  const std::vector<Draft> drafts{{}, NgramDraft(), model, random_model({.context = 100}, 32)};
  EngineStatistics total;
  for (int seed = 0; seed < rounds(16); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const EngineStatistics one = run_crowd(model,
                                           {.max_sequences = 3 + seed % 9,
                                            .cache_tokens = 100 + seed % 3 * 40,
                                            .draft = drafts[seed % 4],
                                            .step_tokens = 12 + seed % 5 * 9,
                                            .tuning = {{"engine.page", 4 << (seed % 3)},
                                                       {"engine.overlaps", seed / 4 % 2},
                                                       {"engine.pads", seed / 8 % 2},
                                                       {"engine.drafts", 4}}},
                                           random_tasks(24, 50, seed));
    total.preemptions += one.preemptions;
    total.cached_tokens += one.cached_tokens;
    total.accepted_tokens += one.accepted_tokens;
    total.draft_tokens += one.draft_tokens;
  }
  EXPECT_GT(total.preemptions, 0);
  EXPECT_GT(total.cached_tokens, 0);
  EXPECT_GT(total.accepted_tokens, 0);
  EXPECT_GT(total.draft_tokens, total.accepted_tokens);
}

TEST(Batching, ChangesNoBitWithFullSizePagesAndAPoolThatGrows) {
  run_crowd(random_model({.context = 2000}), {.draft = NgramDraft()}, random_tasks(12, 900, 1));
}

TEST(Batching, TakesRequestsFromManyThreads) {
  const Model model = random_model({.context = 100});
  Engine engine(model, {.cache_tokens = 256, .reproducible = true, .warm_up = false});
  on_eight_threads([&](int thread) {
    Context context(model, {.reproducible = true});
    for (const Task& task : random_tasks(rounds(6), 50, thread)) {
      Request dropped = engine.submit(task.prompt);
      Request request = engine.submit(task.prompt, task.options);
      if (task.prompt.size() % 2 == 0) dropped.cancel();
      Completion streamed;
      while (const std::optional<ReplyPiece> piece = request.next()) streamed.append(*piece);
      expect_as_alone(context, task, streamed);
    }
  });
  EXPECT_EQ(statistics_once_idle(engine).used_tokens, 0);
}

class CheckedBatching : public testing::TestWithParam<const char*> {};

TEST_P(CheckedBatching, ChangesNoBitInReproducibleMode) {
  const Model model = random_model({.device = Device::open(GetParam()), .context = 40});
  run_crowd(model,
            {.max_sequences = 10, .cache_tokens = 384, .draft = NgramDraft(), .step_tokens = 24},
            random_tasks(5, 16, 3));
}

/// With heads of 64 and several pages, this takes the kernels of a real model in the default mode.
TEST_P(CheckedBatching, AgreesWithTheCpuAcrossPages) {
  if (const auto reason = why_no_cpu()) GTEST_SKIP() << *reason;
  const auto model_on = [](const char* device) {
    suite::RandomSource source([](const std::string&) { return "bf16"; });
    const ModelConfig config{.architecture = "qwen3",
                             .vocabulary = 20,
                             .width = 64,
                             .layers = {{.window = 140}, {}},
                             .heads = 2,
                             .key_heads = 1,
                             .head_size = 64,
                             .rope = {.size = 64},
                             .mlp_width = 64};
    return suite::load_random(config, source,
                              {.device = Device::open(device), .dtype = bf16, .context = 400});
  };
  // The second prompt shares a page and a part with the first. The third's reply starts a page.
  std::vector<std::vector<Token>> prompts{
      random_below(20, 290, 1), random_below(20, 170, 1), random_below(20, 127, 2), {3}};
  prompts[1].resize(200, 7);
  Engine engine(model_on(GetParam()),
                {.max_sequences = 4, .cache_tokens = 1024, .step_tokens = 200, .warm_up = false});
  const std::vector<Completion> replies =
      engine.generate_batch({prompts.begin(), prompts.end()},
                            {.max_tokens = 3, .sampling = {.temperature = 0}, .logprobs = 20});
  EXPECT_GE(engine.statistics().cached_tokens, 128);

  Context cpu(model_on("cpu"));
  for (size_t i = 0; i < prompts.size(); ++i) {
    std::vector<Token> tokens = prompts[i];
    ASSERT_EQ(replies[i].tokens.size(), 3);
    for (size_t at = 0; at < replies[i].tokens.size(); ++at) {
      const std::vector<float> logits = cpu.logits(tokens, 1).to_vector<float>();
      const auto& top = replies[i].logprobs[at].top;
      for (const auto& [token, logprob] : top) {
        EXPECT_NEAR(logprob - top[0].second, logits[token] - logits[top[0].first], 0.005)
            << "prompt " << i << ", token " << at;
      }
      tokens.push_back(replies[i].tokens[at]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, CheckedBatching,
                         testing::Values("check:sm_90a", "check:sm_80", "check:metal"));

TEST(WarmUp, LeavesNoKernelForARequestToWaitFor) {
  const Model model = random_model({.context = 1500});
  Engine engine(
      model,
      {.max_sequences = 24, .cache_tokens = 4000, .draft = NgramDraft(), .step_tokens = 200});
  const CompileStats before = model.device().compile_stats();
  std::vector<Request> requests;
  for (const int longest : {900, 20}) {
    for (const Task& task : random_tasks(40, longest, 2))
      requests.push_back(engine.submit(task.prompt, task.options));
    for (const Request& request : requests) request.result();
  }
  const CompileStats after = model.device().compile_stats();
  EXPECT_EQ(after.compiled + after.from_disk, before.compiled + before.from_disk);
}

}  // namespace
}  // namespace lanewise
