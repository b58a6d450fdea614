#include "models/sizes.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "models/decoder.h"
#include "models/layers/experts.h"

namespace lanewise {
namespace {

double gigabytes(int64_t bytes) { return static_cast<double>(bytes) * 1e-9; }

}  // namespace

std::string MemoryNeed::to_string() const {
  return fmt::format("{:.2f} GB (weights {:.2f}, KV cache {:.2f}, working {:.2f})",
                     gigabytes(total()), gigabytes(weights), gigabytes(cache), gigabytes(working));
}

namespace models {
namespace {

DType usual_dtype(const Device& device, const std::string& type) {
  if (!device.target().simt || type == "f32") return f32;
  return type == "f16" ? f16 : bf16;
}

int64_t cached_bytes_of(const ModelConfig& config, DType dtype) {
  return 2 * config.key_heads * config.head_size * size_of(dtype);
}

/// An upper bound on one token's elements in all the activations and scratch of a layer.
int64_t working_elements(const ModelConfig& c) {
  const int64_t heads = (c.heads + 2 * c.key_heads) * c.head_size;
  const int64_t experts = c.active_experts * (2 * loaded_expert_width(c) + 2 * c.width);
  return 3 * c.width + 3 * heads + std::max(c.mlp_width, experts);
}

/// One token's gate and up activations, which are stored in f32 if they come from separate GEMMs.
int64_t gate_and_up_bytes(const ModelConfig& c) {
  return 2 * std::max(c.mlp_width, c.active_experts * loaded_expert_width(c)) * size_of(f32);
}

}  // namespace

Survey::Survey(const ModelConfig& config, Source& source) {
  int64_t matrices = 0;
  const auto count = [&](const Stored& stored, bool is_read) {
    parameters += stored.shape.product();
    bytes += stored.bytes;
    const bool has_experts = stored.shape.size() == 3;
    if (is_read)
      bytes_per_token +=
          has_experts ? stored.bytes / config.experts * config.active_experts : stored.bytes;
    return Tensor();
  };
  const auto matrix = [&](const Stored& stored) {
    if (matrices == (config.ties_embeddings ? 1 : 2)) usual_type = stored.type;
    return count(stored, matrices++ > 0 || config.ties_embeddings);
  };
  const auto vector = [&](const Stored& stored) { return count(stored, true); };
  const Needs needs = assemble(config, source, {matrix, vector}).needs;
  caches = needs.caches;
  has_gates_apart = needs.has_gates_apart;
}

int64_t seen_cache_bytes(const ModelConfig& config, DType dtype, int64_t length) {
  int64_t seen = 0;
  for (const LayerConfig& layer : config.layers)
    seen += std::min(length, layer.window.value_or(length));
  return seen * cached_bytes_of(config, dtype);
}

Sizes::Sizes(const ModelConfig& config, const Survey& survey, const ModelOptions& options)
    : device(options.device ? *options.device : Device::open_default()),
      dtype(options.dtype.value_or(usual_dtype(device, survey.usual_type))),
      weight_bytes(survey.bytes),
      cached_bytes(std::ssize(config.layers) * cached_bytes_of(config, dtype)),
      working_bytes(working_elements(config) * size_of(dtype) +
                    (survey.has_gates_apart ? gate_and_up_bytes(config) : 0)) {
  if (dtype != f32 && dtype != f16 && dtype != bf16)
    refuse("Model: 'dtype' is {}, but must be f32, f16 or bf16", dtype);
  // Longer chunks make no GEMM faster, and on a CPU their activations would overflow the cache.
  const int64_t most_tokens = device.target().simt ? 4096 : 512;
  const int64_t room = std::max<int64_t>(200'000'000, weight_bytes / 20);
  chunk = std::clamp<int64_t>(std::bit_floor<uint64_t>(room / working_bytes), 16, most_tokens);
  scored_rows = std::clamp<int64_t>((32 << 20) / (config.vocabulary * size_of(f32)), 1, chunk);
  scored_bytes = scored_rows * config.vocabulary * size_of(f32);
}

MemoryNeed Sizes::need(int64_t context) const {
  constexpr int64_t most_tokens = 1 << 24;
  if (context < 1 || context > most_tokens)
    refuse("the context is {} tokens, but must be from 1 to {}", context, most_tokens);
  return {.weights = weight_bytes,
          .cache = context * cached_bytes,
          .working = std::min(context, chunk) * working_bytes + scored_bytes};
}

void Sizes::expect_room(const MemoryNeed& wanted, int64_t context) const {
  const MemoryStats memory = device.memory_stats();
  if (wanted.total() <= memory.total - memory.in_use) return;
  const bool weights_fit = wanted.weights < memory.total - memory.in_use;
  fail(ErrorCode::out_of_memory,
       "a context of {} tokens needs {}, but {} has {:.2f} GB, of which Lanewise holds {:.2f}; "
       "take {}",
       context, wanted.to_string(), device.name(), gigabytes(memory.total),
       gigabytes(memory.in_use),
       weights_fit ? "a shorter context" : "a smaller or more quantized model");
}

}  // namespace models
}  // namespace lanewise
