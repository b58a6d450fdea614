#include "suite/models/models.h"

#include <algorithm>
#include <cmath>
#include <random>

#include <lanewise/models/context.h>

#include "base/fail.h"
#include "models/loaded.h"
#include "suite/harness/verdict.h"
#include "suite/models/shapes.h"

namespace lanewise::suite {
namespace {

constexpr int64_t timed_steps = 64;
constexpr int timed_runs = 7;

struct Work {
  ModelShape shape;
  /// The prompt's length for prefill, or the length halfway through the decode steps.
  int64_t tokens;
  bool is_prefill = false;
  bool draws = false;
  bool is_sustained = false;

  int64_t prompt_length() const { return is_prefill ? tokens : tokens - timed_steps / 2; }
  int64_t context() const { return prompt_length() + timed_steps + 1; }
};

Model random_model(const Work& work, const Device& device) {
  RandomSource source(work.shape.format_of);
  try {
    return models::load(
        work.shape.config, source, {.device = device, .context = work.context()},
        []() -> Tokenizer { fail(ErrorCode::unsupported, "random weights have no tokenizer"); });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    throw Skip(error.what());
  }
}

std::vector<Token> reply_to(Context& context, const std::vector<Token>& prompt, int64_t length,
                            bool draws) {
  const Sampling sampling =
      draws ? Sampling{.temperature = 0.7f, .top_k = 20, .top_p = 0.9f} : Sampling{};
  context.start(prompt, {.max_tokens = length, .sampling = sampling});
  std::vector<Token> reply;
  while (const std::optional<Token> token = context.next()) reply.push_back(*token);
  return reply;
}

/// Decode and prefill use different kernels, so each checks the other. A correct greedy token is at
/// or near the top of the prefill's logits, and a wrong one is about four standard deviations
/// below. Some may disagree, since rounding occasionally routes a token to another expert.
void check_steps_against_chunk(Context& context, std::vector<Token> tokens) {
  constexpr int64_t length = 16;
  const std::vector<Token> reply = reply_to(context, tokens, length, false);
  tokens.insert(tokens.end(), reply.begin(), reply.end() - 1);
  const Tensor logits = context.logits(tokens, length);
  int64_t agreeing = 0;
  for (int64_t i = 0; i < length; ++i) {
    const std::vector<float> row = logits.at(0, i).to_vector<float>();
    double squares = 0;
    for (const double logit : row) squares += logit * logit;
    agreeing += std::ranges::max(row) - row[reply[i]] < 0.5 * std::sqrt(squares / row.size());
  }
  if (4 * agreeing < 3 * length)
    mismatch("of {} tokens that steps chose, a chunk agrees with {}", length, agreeing);
}

OwnTiming time_work(const Work& work, const Model& model, const Tuning& tuning) {
  std::vector<Token> prompt(work.prompt_length());
  std::minstd_rand random(static_cast<uint32_t>(work.tokens));
  for (Token& token : prompt) token = static_cast<Token>(random() % model.config().vocabulary);
  Context context(model, {.tuning = tuning});
  check_steps_against_chunk(context, prompt);

  const auto run = [&] {
    if (work.is_prefill) context.clear();
    reply_to(context, prompt, work.is_prefill ? 1 : timed_steps + 1, work.draws);
    const ReplyStatistics& s = context.statistics();
    return work.is_prefill ? s.read_seconds : s.step_seconds / s.steps;
  };
  const auto runs_of = [&](size_t fewest, double sustained_for) {
    std::vector<double> seconds;
    for (double spent = 0;
         seconds.size() < fewest || (work.is_sustained && spent < sustained_for);) {
      spent += seconds.emplace_back(run());
    }
    return seconds;
  };
  runs_of(1, sustained_warm_up_seconds);
  OwnTiming timing{.seconds = runs_of(timed_runs, sustained_seconds)};
  const MemoryNeed need = model.memory_need();
  timing.scratch_bytes = model.device().memory_stats().peak - need.weights - need.cache;
  return timing;
}

Case model_case(const Work& work, DType dtype) {
  const ModelConfig& config = work.shape.config;
  RandomSource source(work.shape.format_of);
  const models::Survey survey(config, source);
  return {.op = work.is_prefill ? "prefill" : "decode",
          .dtype = dtype,
          .shape = {work.tokens},
          .details = {"model=" + work.shape.name, "weights=" + work.shape.format,
                      detail_if(work.draws, "sampled")},
          .bytes = survey.bytes_per_token +
                   models::CacheLayout(survey.caches, dtype).seen_bytes(work.tokens),
          .prepare_timer = [work](const Device& device) -> OwnTimer {
            device.reset_peak_memory();
            return [work, model = random_model(work, device)](const Tuning& tuning) {
              return time_work(work, model, tuning);
            };
          }};
}

}  // namespace

std::vector<Case> model_speed_rows() {
  std::vector<Case> cases;
  const auto add_for_gpu = [&](const char* group, Work work) {
    work.is_sustained = work.is_prefill;
    const Timing timing = work.is_sustained ? Timing::sustained : Timing::throughput;
    Group(cases, group, Tier::gpu_speed).timed(timing).add(model_case(work, bf16));
  };
  add_for_gpu("decode-1b", {llama_1b(), 128});
  add_for_gpu("decode-long", {llama_1b(), 32768});
  add_for_gpu("decode-8b-q4", {llama_8b(), 128});
  add_for_gpu("decode-gpt-oss", {gpt_oss_20b(), 128});
  add_for_gpu("prefill-1b", {llama_1b(), 4096, true});
  add_for_gpu("decode-more", {llama_1b(), 2000});
  add_for_gpu("decode-more", {.shape = llama_1b(), .tokens = 128, .draws = true});
  add_for_gpu("decode-more", {qwen3_30b(), 128});
  add_for_gpu("prefill-more", {llama_8b(), 2048, true});
  add_for_gpu("prefill-more", {gpt_oss_20b(), 2048, true});
  for (const char* format : {"q8_0", "q4_0"}) {
    Group(cases, "cpu-decode", Tier::cpu_speed).add(model_case({smollm2_135m(format), 128}, f32));
    Group(cases, "cpu-prefill", Tier::cpu_speed)
        .add(model_case({smollm2_135m(format), 512, true}, f32));
  }
  return cases;
}

}  // namespace lanewise::suite
