#include "suite/models/models.h"

#include "suite/models/random_model.h"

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

std::vector<Token> reply_to(Context& context, const std::vector<Token>& prompt, int64_t length,
                            bool draws) {
  const Sampling sampling =
      draws ? Sampling{.temperature = 0.7f, .top_k = 20, .top_p = 0.9f} : Sampling{};
  context.start(prompt, {.max_tokens = length, .sampling = sampling});
  std::vector<Token> reply;
  while (const std::optional<Token> token = context.next()) reply.push_back(*token);
  return reply;
}

OwnTiming time_work(const Work& work, const Model& model, const Tuning& tuning) {
  const std::vector<Token> prompt = random_prompt(model, work.prompt_length(), work.tokens);
  Context context(model, {.tuning = tuning});
  check_against_prefill(context, prompt, reply_to(context, prompt, 16, false));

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
  return {.op = work.is_prefill ? "prefill" : "decode",
          .dtype = dtype,
          .shape = {work.tokens},
          .details = {"model=" + work.shape.name, "weights=" + work.shape.format,
                      detail_if(work.draws, "sampled")},
          .bytes = step_bytes(work.shape, dtype, 1, work.tokens),
          .prepare_timer = [work](const Device& device) -> OwnTimer {
            device.reset_peak_memory();
            return [work, model = random_model(work.shape, device, work.context())](
                       const Tuning& tuning) { return time_work(work, model, tuning); };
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
  add_for_gpu("decode-8b-q4", {llama_8b("q4_0"), 128});
  add_for_gpu("decode-gpt-oss", {gpt_oss_20b(), 128});
  add_for_gpu("prefill-1b", {llama_1b(), 4096, true});
  add_for_gpu("decode-more", {llama_1b(), 2000});
  add_for_gpu("decode-more", {.shape = llama_1b(), .tokens = 128, .draws = true});
  add_for_gpu("decode-more", {qwen3_30b(), 128});
  add_for_gpu("prefill-more", {llama_8b("q4_0"), 2048, true});
  add_for_gpu("prefill-more", {gpt_oss_20b(), 2048, true});
  for (const char* format : {"q8_0", "q4_0"}) {
    Group(cases, "cpu-decode", Tier::cpu_speed).add(model_case({smollm2_135m(format), 128}, f32));
    Group(cases, "cpu-prefill", Tier::cpu_speed)
        .add(model_case({smollm2_135m(format), 512, true}, f32));
  }
  add_serving_rows(cases);
  return cases;
}

}  // namespace lanewise::suite
