#include "server/generation.h"

#include <utility>

namespace lanewise::server {
namespace {

double seconds_since(Generation::Clock::time_point start) {
  return std::chrono::duration<double>(Generation::Clock::now() - start).count();
}

/// Only the engine's end cancels a request that is still being read.
std::optional<ReplyPiece> next_of(Request& request) {
  std::optional<ReplyPiece> piece = request.next();
  if (piece && piece->stop_reason == StopReason::cancelled)
    throw ApiError(503, "the server shut down before the reply was complete");
  return piece;
}

}  // namespace

Generation::Generation(Engine& engine, Task task, Clock::time_point arrival, Metrics& metrics,
                       const Log& log)
    : metrics_(metrics),
      log_(log),
      writer_(std::move(task.writer)),
      n_(task.options.n),
      scores_prompts_(task.scores_prompts),
      unfinished_(std::ssize(task.prompts)),
      arrival_(arrival) {
  for (const Prompt& prompt : task.prompts) {
    Part& part = parts_.emplace_back();
    if (task.scores_prompts) part.scoring = engine.score(prompt.tokens, *task.options.logprobs);
    part.reply = engine.submit(prompt, task.options);
  }
}

Generation::~Generation() { metrics_.count_outcome(outcome_); }

bool Generation::advance(HttpResponse& response, const std::function<void()>& wake) {
  try {
    if (!std::exchange(has_begun_, true)) writer_->begin(response.body);
    int pieces = 256;  // Other connections share the thread.
    for (int64_t index = 0; index < std::ssize(parts_); ++index) {
      Part& part = parts_[index];
      if (*part.is_waiting) continue;
      while (part.reply && pieces > 0 && take(response.body, index)) --pieces;
      if (!part.reply) continue;
      *part.is_waiting = true;
      part.scoring.value_or(*part.reply)
          .notify(Request::Event::piece, [is_waiting = part.is_waiting, wake] {
            *is_waiting = false;
            wake();
          });
    }
    if (unfinished_ == 0) finish(response.body);
    return unfinished_ == 0;
  } catch (...) {
    const ApiError error = ApiError::of_failure();
    outcome_ = "failed";
    if (error.status >= 500) log_(fmt::format("a request failed: {}", error.what()));
    if (response.is_stream) {
      writer_->fail(response.body, error);
    } else {
      response.status = error.status;
      response.body = json_text(error.json());
    }
    return true;
  }
}

bool Generation::take(std::string& out, int64_t index) {
  Part& part = parts_[index];
  if (part.scoring) return take_score(part);
  if (!std::exchange(part.has_begun, true))
    writer_->add_prompt(out, index, std::exchange(part.scores, {}));
  if (!part.reply->wait_for(Request::Event::piece, {})) return false;
  if (std::optional<ReplyPiece> piece = next_of(*part.reply)) {
    piece->index += index * n_;
    add_piece(out, *piece);
    return true;
  }
  usage_.prompt_tokens += part.reply->prompt_tokens();
  // Scoring computes the whole prompt, and leaves it in the cache for the reply.
  if (!scores_prompts_) usage_.cached_tokens += part.reply->cached_tokens();
  part.reply.reset();
  --unfinished_;
  return true;
}

bool Generation::take_score(Part& part) {
  if (!part.scoring->wait_for(Request::Event::piece, {})) return false;
  std::optional<ReplyPiece> piece = next_of(*part.scoring);
  if (!piece) part.scoring.reset();
  if (piece && piece->logprobs) part.scores.push_back(*std::move(piece->logprobs));
  return true;
}

void Generation::add_piece(std::string& out, const ReplyPiece& piece) {
  if (!first_token_) {
    first_token_ = Clock::now();
    metrics_.observe(Metrics::Time::first_token, seconds_since(arrival_));
  }
  if (piece.token) ++usage_.completion_tokens;
  if (piece.token && piece.text.is_reasoning) ++usage_.reasoning_tokens;
  writer_->add(out, piece);
}

void Generation::finish(std::string& out) {
  writer_->end(out, usage_);
  outcome_ = "completed";
  metrics_.observe(Metrics::Time::request, seconds_since(arrival_));
  const int64_t gaps = usage_.completion_tokens / (std::ssize(parts_) * n_) - 1;
  if (gaps > 0)
    metrics_.observe(Metrics::Time::between_tokens, seconds_since(*first_token_) / gaps);
}

}  // namespace lanewise::server
