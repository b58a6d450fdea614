// The host's side of an engine, with models of their real sizes. No kernel runs.

#include <random>
#include <ranges>

#include <gmock/gmock.h>

#include <lanewise/engine/engine.h>

#include "backends/cuda/nvrtc.h"
#include "engine/random_model.h"
#include "suite/models/random_model.h"
#include "support/dry_device.h"
#include "support/kernels.h"
#include "support/threads.h"

namespace lanewise {
namespace {

constexpr int64_t context = 1 << 14;

/// Bursts of requests, with prompts of every order of magnitude, and with every kind of sampling.
/// None may need a kernel that the engine has not loaded yet.
void serve_at_random(const DryDevice& dry, Engine& engine, int bursts) {
  const size_t kernels = dry.sources().size();
  std::mt19937 random(1);
  const auto below = [&](int64_t end) { return static_cast<int>(random() % end); };
  for (int burst = 0; burst < bursts; ++burst) {
    const bool varies_sampling = below(2) == 0;
    std::vector<Request> requests;
    for (int count = 1 + below(1 << below(9)); count > 0; --count) {
      GenerateOptions options{.max_tokens = 1 + below(40), .sampling = {.temperature = 0}};
      if (varies_sampling) {
        if (below(4) == 0) options.sampling = {.temperature = 0.7f, .top_k = 40 * below(2)};
        if (below(8) == 0) options.frequency_penalty = 0.1f;
        if (below(8) == 0) options.logprobs = below(5);
        if (below(8) == 0) options.logit_bias = {{5, 1}};
      }
      const int64_t length =
          1 + below(std::max<int64_t>(engine.context() >> below(14), 1)) * 9 / 10;
      requests.push_back(
          engine.submit(suite::random_prompt(engine.model(), length, random()), options));
    }
    for (const Request& request : requests) request.result();
  }
  for (const codegen::Source& late : dry.sources() | std::views::drop(kernels))
    ADD_FAILURE() << "a request waited for " << late.entry;
}

TEST(WarmUp, CoversEachScheduleOfAttentionOnACpu) {
  const DryDevice cpu("avx512", 2);
  Engine engine(random_model({.device = cpu.device(), .context = 1500}), {.step_tokens = 200});
  serve_at_random(cpu, engine, rounds(200));
}

struct Served {
  const char* name;
  suite::ModelShape shape;
  EngineOptions options;
};

class FullSize : public testing::TestWithParam<Served> {};

TEST_P(FullSize, NeedsNoKernelAfterWarmUpAndATenthMoreMemoryAtMost) {
  const DryDevice gpu;
  const Model model = suite::random_model(GetParam().shape, gpu.device(), context);
  Engine engine(model, GetParam().options);
  const int64_t weights_and_pool = gpu.device().memory_stats().in_use;
  serve_at_random(gpu, engine, rounds(30));
  EXPECT_LE(gpu.peak(), weights_and_pool / 10 * 11);
}

TEST_P(FullSize, HasKernelsThatAssembleWithOverlappedWgmmas) {
  if (!is_full_run()) GTEST_SKIP() << "it takes half a minute; set LANEWISE_TEST_FULL=1";
  std::optional<cuda::Nvrtc> nvrtc;
  try {
    nvrtc = cuda::Nvrtc::find({.architecture = 90});
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const DryDevice gpu;
  const Engine engine(suite::random_model(GetParam().shape, gpu.device(), context),
                      GetParam().options);
  for (const codegen::Source& source : gpu.sources()) {
    EXPECT_THAT(nvrtc->assembler_report(source.text, source.entry, "sm_90a"),
                Not(HasSubstr("serialized")));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Models, FullSize,
    testing::Values(Served{"llama_8b", suite::llama_8b("bf16"), {}},
                    Served{"small_pool", suite::llama_8b("bf16"), {.cache_tokens = 1 << 16}},
                    Served{"drafts", suite::llama_8b("q4_k_m"), {.draft = NgramDraft()}},
                    Served{"reproducible", suite::llama_1b(), {.reproducible = true}},
                    Served{"windows", suite::gpt_oss_20b(), {}},
                    Served{"experts", suite::qwen3_30b(), {.draft = NgramDraft()}}),
    [](const testing::TestParamInfo<Served>& test) { return test.param.name; });

}  // namespace
}  // namespace lanewise
