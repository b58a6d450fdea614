#include <algorithm>
#include <utility>

#include <lanewise/engine/engine.h>

#include "base/fail.h"
#include "engine/worker.h"

namespace lanewise {
namespace {

engine::Job& job_of(const engine::Ticket& ticket) {
  ticket.thread->worker();
  return *ticket.job;
}

template <class Action>
auto for_prompt(size_t index, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.code(), "prompt {}: {}", index, error.what());
  }
}

}  // namespace

std::optional<ReplyPiece> Request::next() { return job_of(*ticket_).next(); }
std::vector<Completion> Request::result() const { return job_of(*ticket_).result(); }

bool Request::wait_for(Event event, std::chrono::duration<double> time) const {
  return job_of(*ticket_).wait_for(event, time);
}

void Request::notify(Event event, std::function<void()> wake) const {
  job_of(*ticket_).notify(event, std::move(wake));
}

void Request::cancel() { ticket_->thread->worker().cancel(ticket_->job); }

std::function<void()> Request::canceller() const {
  return [&worker = ticket_->thread->worker(), job = std::weak_ptr(ticket_->job)] {
    if (const std::shared_ptr<engine::Job> alive = job.lock()) worker.cancel(alive);
  };
}

StopReason Request::stop_reason(int64_t index) const { return job_of(*ticket_).stop_reason(index); }
int64_t Request::prompt_tokens() const { return ticket_->job->prompt_tokens(); }
int64_t Request::cached_tokens() const { return job_of(*ticket_).cached_tokens(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Engine::Engine(Model model, const EngineOptions& options)
    : thread_(std::make_shared<engine::WorkerThread>(engine::Plan::of(model, options))) {}

const Model& Engine::model() const { return thread_->worker().plan().model; }
int64_t Engine::context() const { return thread_->worker().plan().context; }
EngineStatistics Engine::statistics() const { return thread_->worker().statistics(); }
bool Engine::has_failed() const { return thread_->worker().has_failed(); }
void Engine::close() { thread_->close(); }

Request Engine::submit(const Prompt& prompt, const GenerateOptions& options,
                       PieceCallback on_piece) {
  return Request(std::make_shared<engine::Ticket>(
      thread_, thread_->worker().submit(prompt, options, std::move(on_piece))));
}

Request Engine::score(std::vector<Token> tokens, int64_t top) {
  return Request(
      std::make_shared<engine::Ticket>(thread_, thread_->worker().score(std::move(tokens), top)));
}

std::vector<Completion> Engine::generate_batch(const std::vector<Prompt>& prompts,
                                               const GenerateOptions& options) {
  std::vector<Request> requests;
  for (size_t i = 0; i < prompts.size(); ++i)
    requests.push_back(for_prompt(i, [&] { return submit(prompts[i], options); }));
  std::vector<Completion> all;
  for (size_t i = 0; i < requests.size(); ++i)
    std::ranges::move(for_prompt(i, [&] { return requests[i].result(); }), std::back_inserter(all));
  return all;
}

std::vector<Completion> generate_batch(const Model& model, const std::vector<Prompt>& prompts,
                                       const GenerateOptions& options) {
  return Engine(model, {.warm_up = false}).generate_batch(prompts, options);
}

}  // namespace lanewise
