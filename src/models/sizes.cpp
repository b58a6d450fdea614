#include "models/sizes.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "models/decoder.h"
#include "models/layers/experts.h"
#include "runtime/device_state.h"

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

constexpr int64_t longest_context = 1 << 24;

/// The KV cache may take half of the memory that is left, since it is copied when it grows.
int64_t default_context(const Sizes& sizes, const ModelConfig& config) {
  constexpr int64_t if_unknown = 4096;
  const int64_t own =
      std::min(config.trained_context > 0 ? config.trained_context : if_unknown, longest_context);
  const MemoryNeed need = sizes.need(own);
  const int64_t room = (sizes.free_bytes() - need.weights - need.working) / 2;
  const int64_t fitting = sizes.cache.tokens_within(room, sizes.demand_of(own)) - sizes.page_size;
  return std::min(std::max(fitting, sizes.page_size), own);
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

Sizes::Sizes(const ModelConfig& config, const Survey& survey, const ModelOptions& options)
    : device(options.device ? *options.device : Device::open_default()),
      dtype(options.dtype.value_or(usual_dtype(device, survey.usual_type))),
      cache(survey.caches, dtype),
      // A page holds one KV tile of attention, so that a GPU can load it with TMA.
      page_size(device.target().simt ? 128 : 64),
      parameters(survey.parameters),
      weight_bytes(survey.bytes),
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
  has_default_context = !options.context;
  context = options.context ? *options.context : default_context(*this, config);
}

int64_t Sizes::free_bytes() const {
  const MemoryStats memory = device.memory_stats();
  const std::optional<int64_t> unused = device.state().backend->free_memory();
  return unused ? *unused + memory.pooled : memory.total - memory.in_use;
}

MemoryNeed Sizes::need(int64_t tokens) const {
  if (tokens < 1 || tokens > longest_context)
    refuse("the context is {} tokens, but must be from 1 to {}", tokens, longest_context);
  return {.weights = weight_bytes,
          .cache = cache.bytes(demand_of(tokens)),
          .working = std::min(tokens, chunk) * working_bytes + scored_bytes};
}

void Sizes::expect_room(const MemoryNeed& wanted, int64_t tokens) const {
  const MemoryStats memory = device.memory_stats();
  if (wanted.total() <= memory.total - memory.in_use) return;
  const bool weights_fit = wanted.weights < memory.total - memory.in_use;
  fail(ErrorCode::out_of_memory,
       "a context of {} tokens needs {}, but {} has {:.2f} GB, of which Lanewise holds {:.2f}; "
       "take {}",
       tokens, wanted.to_string(), device.name(), gigabytes(memory.total), gigabytes(memory.in_use),
       weights_fit ? "a shorter context" : "a smaller or more quantized model");
}

}  // namespace models
}  // namespace lanewise
