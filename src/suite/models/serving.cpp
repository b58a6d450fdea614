// The engine's rows. They use it as a client would: they submit requests with random prompts, and
// note when each token reaches its callback.

#include <algorithm>
#include <chrono>
#include <future>
#include <utility>

#include <fmt/format.h>

#include <lanewise/engine/engine.h>

#include "base/arithmetic.h"
#include "engine/plan.h"
#include "models/loaded.h"
#include "suite/harness/verdict.h"
#include "suite/models/models.h"
#include "suite/models/random_model.h"

namespace lanewise::suite {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Requests that run together, with the time of each token since they were submitted.
struct Crowd {
  Crowd(const Model& model, int64_t count, int64_t length) : times(count) {
    for (int64_t i = 0; i < count; ++i) prompts.push_back(random_prompt(model, length, i));
  }

  /// `meanwhile` runs once all have been submitted, and holds the engine up at its first token.
  void run(Engine& engine, const GenerateOptions& options,
           const std::function<void()>& meanwhile = {}) {
    const auto start = Clock::now();
    std::promise<void> ready;
    const std::shared_future<void> gate =
        meanwhile ? ready.get_future().share() : std::shared_future<void>();
    std::vector<Request> requests;
    for (size_t i = 0; i < prompts.size(); ++i) {
      times[i].clear();
      requests.push_back(engine.submit(prompts[i], options,
                                       [start, gate, &own = times[i]](const ReplyPiece& piece) {
                                         if (gate.valid()) gate.wait();
                                         if (piece.token) own.push_back(seconds_since(start));
                                       }));
    }
    if (meanwhile) meanwhile();
    ready.set_value();
    replies.clear();
    for (const Request& request : requests) replies.push_back(request.result()[0].tokens);
  }

  void check(const Model& model) const {
    Context context(model);
    check_against_prefill(context, prompts.front(), replies.front());
    check_against_prefill(context, prompts.back(), replies.back());
  }

  std::vector<std::vector<Token>> prompts;
  std::vector<std::vector<Token>> replies;
  std::vector<std::vector<double>> times;
};

/// The peak beyond the weights and the pool.
int64_t scratch_bytes(const Model& model, const EngineOptions& options, int64_t pool_tokens) {
  EngineOptions settled = options;
  settled.cache_tokens = 2;
  models::PoolDemand pool = engine::Plan::of(model, settled).pool;
  pool.tokens = pool_tokens;
  const int64_t beyond_weights = model.device().memory_stats().peak - model.memory_need().weights;
  return std::max<int64_t>(beyond_weights - model.loaded().sizes.cache.bytes(pool), 0);
}

struct Steps {
  ModelShape shape;
  int64_t sequences;
  int64_t length = 1024;  ///< Halfway through the timed steps.
  bool is_reproducible = false;
  bool verifies = false;  ///< Whether each step checks four draft tokens.
  int64_t queued = 0;     ///< Other requests that wait meanwhile.

  static constexpr int64_t reply_tokens = 80;
  int64_t context() const { return length + reply_tokens; }
};

OwnTiming time_steps(const Steps& work, const Model& model, const Tuning& tuning) {
  const int64_t page_size = model.loaded().sizes.page_size;
  const EngineOptions options{
      .max_sequences = work.sequences,
      .cache_tokens = work.sequences * round_up(work.context() + page_size, page_size),
      .draft = work.verifies ? Draft(NgramDraft()) : Draft(),
      .reproducible = work.is_reproducible,
      .warm_up = false,
      .tuning = tuning};
  Engine engine(model, options);
  Crowd crowd(model, work.sequences, work.length - Steps::reply_tokens / 2);
  crowd.run(engine,
            {.max_tokens = 1});  // The prompts are cached now, so all start to decode at once.
  GenerateOptions generate{.max_tokens = Steps::reply_tokens};
  if (work.verifies)
    generate.logit_bias = {{0, 1e4f}};  // The reply repeats, so every draft is right.
  std::vector<Request> queue;
  crowd.run(engine, generate, [&] {
    for (int64_t i = 0; i < work.queued; ++i)
      queue.push_back(engine.submit(std::vector{0, 1}, generate));
  });
  queue.clear();

  // The first and the last steps lack some sequences.
  constexpr size_t margin = 12;
  const size_t per_step = work.verifies ? 1 + engine::most_drafts : 1;
  const std::vector<double>& times = crowd.times.back();
  OwnTiming timing;
  for (size_t i = margin; i + per_step + margin < times.size(); i += per_step)
    timing.seconds.push_back(times[i + per_step] - times[i]);
  const EngineStatistics statistics = engine.statistics();
  engine.close();
  if (work.verifies && 10 * statistics.accepted_tokens < 7 * Steps::reply_tokens)
    mismatch("only {} draft tokens were accepted", statistics.accepted_tokens);
  if (statistics.cached_tokens < work.sequences * (std::ssize(crowd.prompts[0]) - 1))
    mismatch("the prompts were not all cached, so their replies did not run together");
  if (!work.verifies) crowd.check(model);
  return timing;
}

struct Serving {
  ModelShape shape;
  int64_t requests;
  int64_t prompt_tokens;
  int64_t reply_tokens;
  bool is_reproducible = false;
};

void add_percentiles(OwnTiming& timing, std::string_view name, std::vector<double> seconds) {
  std::ranges::sort(seconds);
  timing.figures.emplace_back(fmt::format("{}_median_ms", name), 1e3 * seconds[seconds.size() / 2]);
  timing.figures.emplace_back(fmt::format("{}_p99_ms", name),
                              1e3 * seconds[seconds.size() * 99 / 100]);
}

/// All requests arrive at once. The row's time is that of the whole run for each token of a reply.
OwnTiming time_serving(const Serving& work, const Model& model, const Tuning& tuning) {
  const EngineOptions options{.reproducible = work.is_reproducible, .tuning = tuning};
  Crowd crowd(model, work.requests, work.prompt_tokens);
  const auto start = Clock::now();
  Engine engine(model, options);
  const double ready = seconds_since(start);
  const CompileStats before = model.device().compile_stats();
  crowd.run(engine, {.max_tokens = work.reply_tokens});
  const double per_token = (seconds_since(start) - ready) / (work.requests * work.reply_tokens);
  const CompileStats after = model.device().compile_stats();
  const EngineStatistics statistics = engine.statistics();
  engine.close();

  OwnTiming timing{.seconds = {per_token},
                   .scratch_bytes = scratch_bytes(model, options, statistics.cache_tokens),
                   .figures = {{"tokens_per_second", 1 / per_token}}};
  std::vector<double> firsts;
  std::vector<double> gaps;
  for (const std::vector<double>& times : crowd.times) {
    firsts.push_back(times[0]);
    for (size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i] - times[i - 1]);
  }
  add_percentiles(timing, "first_token", std::move(firsts));
  add_percentiles(timing, "between_tokens", std::move(gaps));
  timing.figures.insert(
      timing.figures.end(),
      {{"preemptions", statistics.preemptions},
       {"warm_up_seconds", ready},
       {"late_kernels", after.compiled + after.from_disk - before.compiled - before.from_disk}});
  crowd.check(model);
  return timing;
}

template <class Work>
Case engine_case(const Work& work, Case row, int64_t context,
                 OwnTiming (*time)(const Work&, const Model&, const Tuning&)) {
  row.details.insert(row.details.begin(),
                     {"model=" + work.shape.name, "weights=" + work.shape.format,
                      detail_if(work.is_reproducible, "reproducible")});
  row.prepare_timer = [=](const Device& device) -> OwnTimer {
    device.reset_peak_memory();
    return [=, model = random_model(work.shape, device, context)](const Tuning& tuning) {
      return time(work, model, tuning);
    };
  };
  return row;
}

Case case_of(const Steps& work, DType dtype) {
  return engine_case(
      work,
      {.op = "step",
       .dtype = dtype,
       .shape = {work.sequences, work.length},
       .details = {detail_if(work.verifies, "drafts=4"),
                   detail_if(work.queued > 0, fmt::format("queued={}", work.queued))},
       .bytes = step_bytes(work.shape, dtype, work.sequences, work.length)},
      work.context(), time_steps);
}

Case case_of(const Serving& work, DType dtype) {
  return engine_case(work,
                     {.op = "serve",
                      .dtype = dtype,
                      .shape = {work.requests, work.prompt_tokens, work.reply_tokens}},
                     work.prompt_tokens + work.reply_tokens, time_serving);
}

}  // namespace

void add_serving_rows(std::vector<Case>& cases) {
  const auto add_for_gpu = [&](const char* group, const auto& work) {
    Group(cases, group, Tier::gpu_speed).add(case_of(work, bf16));
  };
  for (const bool is_reproducible : {false, true}) {
    for (const int64_t sequences : {1, 8, 32, 64, 128, 256})
      add_for_gpu(is_reproducible ? "reproducible" : "step-8b",
                  Steps{llama_8b("bf16"), sequences, 1024, is_reproducible});
  }
  add_for_gpu("verify", Steps{.shape = llama_8b("bf16"), .sequences = 1, .verifies = true});
  add_for_gpu("batch-8", Steps{llama_8b("q4_k_m"), 8});
  add_for_gpu("batch-64", Steps{llama_8b("q4_k_m"), 64});
  add_for_gpu("serve-more", Serving{llama_8b("bf16"), 300, 200, 100});
  add_for_gpu("serve-8b", Serving{llama_8b("bf16"), 1000, 1000, 1000});
  add_for_gpu("reproducible", Serving{llama_8b("bf16"), 1000, 1000, 1000, true});

  const auto add_for_cpu = [&](const char* group, const auto& work) {
    Group(cases, group, Tier::cpu_speed).add(case_of(work, f32));
  };
  for (const char* format : {"q8_0", "q4_0"})
    add_for_cpu("cpu-step", Steps{smollm2_135m(format), 16, 128});
  add_for_cpu("cpu-serve", Serving{smollm2_135m("q8_0"), 48, 64, 32});
  for (const int64_t queued : {0, 10'000})
    add_for_cpu(queued > 0 ? "cpu-queue" : "cpu-tiny",
                Steps{.shape = tiny_llama(), .sequences = 256, .length = 128, .queued = queued});
}

}  // namespace lanewise::suite
