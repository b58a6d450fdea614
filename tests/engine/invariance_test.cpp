// On a CPU, logits have the same bits with any length of chunk and any number of threads. The
// Python tests vary the architecture, the types and what is cached.

#include <lanewise/models/context.h>

#include "backends/cpu/cpu_backend.h"
#include "runtime/device_state.h"
#include "suite/models/random_model.h"
#include "suite/models/random_source.h"
#include "support/kernels.h"
#include "support/scoped_environment.h"

namespace lanewise {
namespace {

/// One layer has a window, and one has experts. Only the attention's weights are dense.
Model model_on_threads(const char* threads) {
  ScopedEnvironment environment;
  environment.set({{"LANEWISE_THREADS", threads}});
  const Device cpu(std::make_shared<runtime::DeviceState>("cpu", cpu::open_backend()));
  suite::RandomSource source([](const std::string& name) {
    return name.find("attn") == std::string::npos ? "q8_0" : "bf16";
  });
  const ModelConfig config{.architecture = "qwen3_moe",
                           .vocabulary = 100,
                           .width = 160,
                           .layers = {{.window = 300}, {.has_experts = true}},
                           .heads = 2,
                           .key_heads = 1,
                           .head_size = 32,
                           .rope = {.size = 32},
                           .mlp_width = 64,
                           .experts = 4,
                           .active_experts = 2,
                           .expert_width = 32};
  return suite::load_random(config, source, {.device = cpu, .dtype = bf16, .context = 1000});
}

TEST(ModelInvariance, HoldsForAnyChunksAndThreads) {
  const std::vector<Token> tokens = random_below(100, 800, 1);
  const std::vector<float> whole =
      Context(model_on_threads("1"), {.tuning = {{"model.chunk", 1000}}})
          .logits(tokens)
          .to_vector<float>();
  const Model model = model_on_threads("5");
  for (const int64_t chunk : {1, 7, 333}) {
    Context context(model, {.tuning = {{"model.chunk", chunk}}});
    EXPECT_TRUE(context.logits(tokens).to_vector<float>() == whole) << "chunks of " << chunk;
  }
}

}  // namespace
}  // namespace lanewise
