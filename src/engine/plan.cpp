#include "engine/plan.h"

#include <algorithm>
#include <cstdlib>
#include <variant>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "models/loaded.h"

namespace lanewise::engine {
namespace {

/// Slots are i32.
constexpr int64_t most_pool_tokens = 1 << 30;

int64_t checked(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    refuse("Engine: '{}' is {}, but must be from {} to {}", name, value, least, most);
  return value;
}

/// Whether two tokenizers agree on a sample of their ordinary tokens. A model may have none.
bool have_same_tokens(const Model& a, const Model& b) {
  constexpr Token samples = 64;
  const auto step = static_cast<Token>(a.config().vocabulary / 2 / samples + 1);
  std::vector<Token> tokens;
  for (Token token = 0; token < a.config().vocabulary / 2; token += step) tokens.push_back(token);
  try {
    return a.tokenizer().decode(tokens, {.control_tokens = false}) ==
           b.tokenizer().decode(tokens, {.control_tokens = false});
  } catch (const Error&) {
    return true;
  }
}

void check_draft(const Model& model, const Model& draft) {
  if (draft.device() != model.device()) {
    refuse("the draft model is on {}, but the model is on {}", draft.device().name(),
           model.device().name());
  }
  // The sizes of one family pad their vocabulary differently.
  const int64_t own = model.config().vocabulary;
  if (std::abs(draft.config().vocabulary - own) > own / 100 || !have_same_tokens(model, draft)) {
    refuse(
        "the draft model must have the model's tokenizer, but its {} tokens differ from those {}",
        draft.config().vocabulary, own);
  }
}

Plan basic_plan(const Model& model, const Draft& draft, bool is_reproducible,
                const std::map<std::string, int64_t>& tuning) {
  Plan plan{.model = model, .draft = draft, .tuning = tuning};
  if (is_reproducible) plan.tuning["reproducible"] = 1;
  // Small experts make a run of short launches after attention. With attention's early PDL trigger,
  // a step of such a model is an eighth slower.
  constexpr int64_t widest_small_expert = 1024;
  if (model.config().experts > 0 && model.config().expert_width <= widest_small_expert)
    plan.tuning.try_emplace("attention.makes_way", 0);
  if (const auto* smaller = std::get_if<Model>(&draft)) check_draft(model, *smaller);
  if (draft.index() != 0) plan.longest_decoding = 1 + most_drafts;
  checked("engine.drafts", plan.tuned("engine.drafts", 0), 0, most_drafts);
  const models::Sizes& sizes = model.loaded().sizes;
  plan.limits.prefill_tokens = std::max<int64_t>(plan.tuned("model.chunk", sizes.chunk), 1);
  plan.pool.page_size = checked("engine.page", plan.tuned("engine.page", sizes.page_size), 1, 1024);
  return plan;
}

/// Each running sequence holds a page of its own.
int64_t most_running(const Plan& plan) {
  return std::min(plan.limits.sequences, ceil_div(plan.pool.tokens, plan.pool.page_size));
}

/// The bytes of the KV caches, the draft model's included.
int64_t pool_bytes(const Plan& plan) {
  const int64_t own = plan.model.loaded().sizes.cache.bytes(plan.pool);
  return std::holds_alternative<Model>(plan.draft) ? own + pool_bytes(plan.for_drafting()) : own;
}

/// The bytes of the activations for so many tokens, the draft model's included.
int64_t working_bytes(const Plan& plan, int64_t tokens) {
  const auto* draft = std::get_if<Model>(&plan.draft);
  return tokens * (plan.model.loaded().sizes.working_bytes +
                   (draft != nullptr ? draft->loaded().sizes.working_bytes : 0));
}

MemoryNeed need_of(const Plan& plan) {
  const int64_t rows = std::min(most_running(plan) * plan.longest_decoding, plan.limits.tokens);
  // The logits, their log-softmax, the sampler's scores, and its smaller buffers.
  constexpr int64_t copies_of_logits = 4;
  const int64_t sampler = copies_of_logits * rows * plan.model.config().vocabulary * size_of(f32);
  const int64_t activations =
      working_bytes(plan, rows + std::min(plan.pool.step_tokens, plan.pool.tokens));
  return {.cache = pool_bytes(plan),
          .working = activations * (plan.rounds_scratch_up() ? 2 : 1) + sampler};
}

/// A pool that grows is copied each time, so it may take only half of the free memory.
int64_t default_pool_tokens(Plan plan) {
  const models::Sizes& sizes = plan.model.loaded().sizes;
  const int64_t page_size = plan.pool.page_size;
  // Room for every sequence at its longest, and as much again for cached prefixes, is plenty.
  const int64_t plenty = 2 * plan.limits.sequences * round_up(plan.model.context(), page_size);
  plan.pool.tokens = std::min(plenty, most_pool_tokens);
  const int64_t room = sizes.free_bytes() / 10 * (plan.grows ? 5 : 9);
  return std::max(models::most_tokens_within(room, plan.pool.tokens, page_size,
                                             [&](int64_t tokens) {
                                               plan.pool.tokens = tokens;
                                               return need_of(plan).total();
                                             }),
                  page_size);
}

}  // namespace

Plan Plan::of(const Model& model, const EngineOptions& options) {
  constexpr int64_t most_sequences = 4096;
  constexpr int64_t most_step_tokens = 16384;
  const bool is_gpu = model.device().target().simt;
  Plan plan = basic_plan(model, options.draft, options.reproducible, options.tuning);
  StepLimits& limits = plan.limits;
  const int64_t usual_sequences =
      std::clamp<int64_t>(options.step_tokens.value_or(INT32_MAX), 1, is_gpu ? 256 : 32);
  limits.sequences =
      checked("max_sequences", options.max_sequences.value_or(usual_sequences), 1, most_sequences);
  // Small chunks of prompts ride along in many decode steps, which read the weights anyway.
  const int64_t usual_tokens = std::min<int64_t>(is_gpu ? 512 : 128, limits.prefill_tokens);
  limits.tokens = checked(
      "step_tokens", options.step_tokens.value_or(std::max(usual_tokens, 2 * limits.sequences)),
      limits.sequences, most_step_tokens);
  limits.prefill_tokens =
      options.step_tokens ? limits.tokens : std::max(limits.prefill_tokens, limits.tokens);
  plan.warms_up = options.warm_up;
  plan.grows = !is_gpu || (!options.warm_up && !options.cache_tokens);
  plan.pool.sequences = limits.sequences;
  plan.pool.step_tokens = limits.prefill_tokens;
  plan.pool.tokens = options.cache_tokens
                         ? checked("cache_tokens", *options.cache_tokens, 2, most_pool_tokens)
                         : default_pool_tokens(plan);
  plan.context = std::min(model.context(), plan.pool.tokens);

  const models::Sizes& sizes = model.loaded().sizes;
  constexpr int64_t cached_bytes = 512 << 20;
  plan.least_cached_tokens = options.cache_tokens
                                 ? round_up(plan.pool.tokens, plan.pool.page_size)
                                 : sizes.cache.tokens_within(cached_bytes, plan.pool);
  const MemoryNeed need = need_of(plan);
  if (need.total() > sizes.free_bytes()) {
    fail(ErrorCode::out_of_memory,
         "Engine: a pool of {} tokens needs {}, but {} has {:.2f} GB free; lower 'cache_tokens' or "
         "'max_sequences'",
         plan.pool.tokens, need.to_string(), model.device().name(),
         static_cast<double>(sizes.free_bytes()) * 1e-9);
  }
  return plan;
}

Plan Plan::of(const Model& model, const ContextOptions& options) {
  const models::Sizes& sizes = model.loaded().sizes;
  Plan plan = basic_plan(model, options.draft, options.reproducible, options.tuning);
  plan.context = options.size.value_or(model.context());
  plan.limits.tokens = plan.longest_decoding;
  plan.pool = {plan.pool.page_size, plan.context + plan.pool.page_size, 1,
               std::max(plan.limits.prefill_tokens, plan.limits.tokens)};
  // A GPU reserves a size that was asked for. The default one leaves room for the copies of growth.
  plan.grows = !model.device().target().simt || (!options.size && sizes.has_default_context);
  if (options.size || !plan.grows) {
    MemoryNeed need = sizes.need(plan.context);
    need.weights = 0;
    sizes.expect_room(need, plan.context);
  }
  return plan;
}

Plan Plan::for_drafting() const {
  Plan plan = *this;
  plan.model = std::get<Model>(draft);
  plan.draft = {};
  plan.progress = {};
  plan.tuning.erase("reproducible");
  // If all its drafts were accepted, it has still to take in the last of them, and the next token.
  plan.longest_decoding = 2;
  plan.limits.tokens = std::max(limits.tokens, 2 * limits.sequences);
  // Each round of drafting starts with a copy of each sequence's partly filled page.
  plan.pool.tokens += (most_running(*this) + 1) * pool.page_size;
  return plan;
}

PageCache Plan::make_cache() const {
  const models::CacheLayout& layout = model.loaded().sizes.cache;
  std::vector<PageGroup> groups;
  for (size_t group = 0; group < layout.groups.size(); ++group) {
    const int64_t capacity = layout.pages(group, pool);
    groups.push_back({layout.groups[group].cache.window, capacity,
                      grows ? least_cached_tokens / pool.page_size : capacity});
  }
  return {pool.page_size, std::move(groups)};
}

Buckets Plan::buckets() const {
  return {.pads_rows = tuned("engine.pads", model.device().target().simt) != 0,
          .page_size = pool.page_size,
          .most_pages = ceil_div(context, pool.page_size),
          .longest_decoding = longest_decoding,
          .has_constant_filters = limits.sequences == 1 && !warms_up};
}

int64_t Plan::tuned(const std::string& key, int64_t otherwise) const {
  const auto found = tuning.find(key);
  return found == tuning.end() ? otherwise : found->second;
}

}  // namespace lanewise::engine
