#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/engine/request.h>
#include <lanewise/models/speculation.h>

// Continuous batching. An engine's own thread runs the model step after step. Each step takes the
// next token of every running reply, and fills the rest of its token budget with chunks of prompts.
// The KV cache is a pool of pages, and requests with a common prefix share its pages.

namespace [[gnu::visibility("default")]] lanewise {

struct EngineOptions {
  /// The most completions that run at once, up to 4096. Others wait in order of arrival. If absent
  /// it is 256 on a GPU and 32 on a CPU.
  std::optional<int64_t> max_sequences;
  /// The tokens that the KV cache holds, for all requests together. If absent, a GPU's pool takes
  /// nine tenths of the free memory, and a CPU's may take half. A CPU's pool grows on demand.
  std::optional<int64_t> cache_tokens;
  Draft draft;
  /// Whether a request's logits have the same bits in any batch, however its prompt was chunked,
  /// cached or preempted, and with any drafts. A CPU always gives that. It slows a GPU down.
  bool reproducible = false;
  /// The token budget of a step while replies are running, which bounds the time between their
  /// tokens. If absent it is 512 on a GPU and 128 on a CPU.
  std::optional<int64_t> step_tokens;
  /// Whether the constructor allocates a GPU's whole pool and compiles every kernel, so that no
  /// request waits for either. Otherwise both happen on demand.
  bool warm_up = true;
  std::map<std::string, int64_t> tuning;  ///< For `Commands::set_tuning`.
};

struct EngineStatistics {
  int64_t running = 0;       ///< Completions that hold pages now.
  int64_t waiting = 0;       ///< Completions in the queue.
  int64_t cache_tokens = 0;  ///< The most that the pool holds.
  int64_t used_tokens = 0;   ///< The size of the pages that running completions hold.

  // These are totals since the engine started.
  int64_t requests = 0;
  int64_t steps = 0;
  int64_t prompt_tokens = 0;  ///< Those that were computed, again after a preemption too.
  int64_t cached_tokens = 0;  ///< Prompt tokens that were found in the cache.
  int64_t generated_tokens = 0;
  int64_t draft_tokens = 0;
  int64_t accepted_tokens = 0;  ///< Of the draft tokens.
  int64_t preemptions = 0;
};

/// Copies name the same engine, and any thread may call them. The engine lives until it is closed,
/// or until its last copy and its last `Request` are gone. In the child of a fork, an engine and
/// its requests throw `unavailable`.
class Engine {
 public:
  /// Throws `invalid_argument` for a bad option, and `out_of_memory` if the pool does not fit.
  explicit Engine(Model model, const EngineOptions& options = {});

  const Model& model() const;
  /// The most tokens in a prompt and its reply: the model's context, or the pool if that is less.
  int64_t context() const;
  EngineStatistics statistics() const;
  /// Whether its device has failed. Every request then fails too.
  bool has_failed() const;

  /// Queues a request, and returns at once. Throws `invalid_argument` for a bad option or token, or
  /// for a prompt that leaves no room for a reply, and `unavailable` once the engine is closed. If
  /// the device has failed, it throws that error.
  ///
  /// `on_piece` gets each piece on the engine's thread, so it must be quick and must not wait for a
  /// request. If it throws, that request fails with its exception.
  Request submit(const Prompt& prompt, const GenerateOptions& options = {},
                 PieceCallback on_piece = {});

  /// Queues a request for the log-probabilities of the tokens themselves. Each token after the
  /// first has a piece, with the `top` likeliest tokens in its place. They all come at the end.
  Request score(std::vector<Token> tokens, int64_t top = 0);

  /// Submits all the prompts and waits. Completion i of prompt p is at p * n + i. If a prompt is
  /// refused or fails, it cancels the others and throws an error that names that prompt.
  std::vector<Completion> generate_batch(const std::vector<Prompt>& prompts,
                                         const GenerateOptions& options = {});

  /// Cancels every request, waits for the engine's thread, and frees the pool.
  void close();

 private:
  std::shared_ptr<engine::WorkerThread> thread_;
};

/// `Engine::generate_batch` on a temporary engine, which takes only the memory that it needs.
std::vector<Completion> generate_batch(const Model& model, const std::vector<Prompt>& prompts,
                                       const GenerateOptions& options = {});

}  // namespace lanewise
