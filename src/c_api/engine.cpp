#include <chrono>
#include <cmath>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "c_api/arguments.h"
#include "c_api/handles.h"
#include "c_api/replies.h"
#include "c_api/status.h"
#include "engine/named_options.h"
#include "models/named_options.h"

using namespace lanewise;
using namespace lanewise::c_api;

namespace {

using NamedValues = std::span<const schema::NamedValue>;

/// Also reads the options, since a chat takes more of them than a text does.
Prompt prompt_of(const char* call, const Model& model, const lanewise_prompt& given,
                 NamedValues arguments, GenerateOptions& options) {
  const auto& [messages, text, tokens, count] = given;
  if (int{messages != nullptr} + int{text != nullptr} + int{tokens != nullptr} != 1)
    refuse("{}: a prompt must have exactly one of 'messages', 'text' and 'tokens'", call);
  if (messages != nullptr) {
    std::vector<ChatMessage> chat = messages_of(call, messages, count);
    options = models::answer_options(arguments, chat);
    return Prompt::of_chat(model.tokenizer(), chat, options.chat);
  }
  options = models::generate_options(arguments);
  if (text != nullptr) return Prompt::of_text(model.tokenizer(), {text, count});
  return std::vector<Token>(tokens, tokens + count);
}

struct PromptBatch {
  std::vector<Prompt> prompts;
  GenerateOptions options;
};

PromptBatch batch_of(const char* call, const Model& model, const lanewise_prompt* prompts,
                     size_t count, NamedValues arguments) {
  PromptBatch batch;
  for (const lanewise_prompt& each : required_list(call, "prompts", prompts, count)) {
    try {
      batch.prompts.push_back(prompt_of(call, model, each, arguments, batch.options));
    } catch (const Error& error) {
      fail(error.code(), "prompt {}: {}", batch.prompts.size(), error.what());
    }
  }
  return batch;
}

Request submit_with_sink(Engine& engine, const Prompt& prompt, const GenerateOptions& options,
                         lanewise_piece_sink sink, void* user) {
  // The sink may want to stop before `submit` has returned.
  struct Own {
    std::mutex mutex;
    std::function<void()> cancel;
  };
  const auto own = std::make_shared<Own>();
  const std::scoped_lock submitting(own->mutex);
  Request request = engine.submit(prompt, options, [own, sink, user](const ReplyPiece& piece) {
    if (sink(user, PieceView(piece).get())) return;
    const std::scoped_lock submitted(own->mutex);
    if (own->cancel) own->cancel();
  });
  own->cancel = request.canceller();
  return request;
}

Request::Event event_of(const char* call, lanewise_event event) {
  if (event != LANEWISE_EVENT_PIECE && event != LANEWISE_EVENT_END)
    refuse("{}: 'event' is {}, which is none", call, event);
  return event == LANEWISE_EVENT_END ? Request::Event::end : Request::Event::piece;
}

}  // namespace

lanewise_status lanewise_engine_create(const lanewise_model* model, const lanewise_model* draft,
                                       const lanewise_argument* arguments, size_t count,
                                       lanewise_engine** engine) {
  return guarded([&](const char* call) {
    lanewise_engine*& result = cleared(call, "engine", engine);
    const EngineOptions options = engine::engine_options(
        values_of(call, arguments, count), draft != nullptr ? &draft->value : nullptr);
    hand_over(result, Engine(required(call, "model", model).value, options));
  });
}

lanewise_status lanewise_engine_close(lanewise_engine* engine) {
  return guarded([&](const char* call) { required(call, "engine", engine).value.close(); });
}

void lanewise_engine_release(lanewise_engine* engine) { release(engine); }

lanewise_status lanewise_engine_statistics(const lanewise_engine* engine,
                                           const lanewise_engine_counts** counts) {
  return guarded([&](const char* call) {
    thread_local lanewise_engine_counts kept;
    const lanewise_engine_counts*& result = cleared(call, "counts", counts);
    const Engine& own = required(call, "engine", engine).value;
    const EngineStatistics s = own.statistics();
    kept = {own.context(),  s.running,         s.waiting,       s.cache_tokens,  s.used_tokens,
            s.requests,     s.steps,           s.prompt_tokens, s.cached_tokens, s.generated_tokens,
            s.draft_tokens, s.accepted_tokens, s.preemptions};
    result = &kept;
  });
}

lanewise_status lanewise_engine_submit(lanewise_engine* engine, lanewise_prompt prompt,
                                       const lanewise_argument* arguments, size_t count,
                                       lanewise_piece_sink sink, void* user,
                                       lanewise_request** request) {
  return guarded([&](const char* call) {
    lanewise_request*& result = cleared(call, "request", request);
    Engine& own = required(call, "engine", engine).value;
    GenerateOptions options;
    const Prompt tokens =
        prompt_of(call, own.model(), prompt, values_of(call, arguments, count), options);
    hand_over(result, sink != nullptr ? submit_with_sink(own, tokens, options, sink, user)
                                      : own.submit(tokens, options));
  });
}

void lanewise_request_release(lanewise_request* request) { release(request); }

lanewise_status lanewise_request_next(lanewise_request* request, const lanewise_piece** piece) {
  return guarded([&](const char* call) {
    const lanewise_piece*& result = cleared(call, "piece", piece);
    result = kept_for_thread(required(call, "request", request).value.next());
  });
}

lanewise_status lanewise_request_result(const lanewise_request* request,
                                        lanewise_completions** completions) {
  return guarded([&](const char* call) {
    lanewise_completions*& result = cleared(call, "completions", completions);
    hand_over(result, handle_of(required(call, "request", request).value.result()));
  });
}

lanewise_status lanewise_request_wait(const lanewise_request* request, lanewise_event event,
                                      double seconds, bool* has_happened) {
  return guarded([&](const char* call) {
    bool& result = required(call, "has_happened", has_happened) = false;
    if (std::isnan(seconds) || seconds < 0)
      refuse("{}: 'seconds' is {}, but must be at least 0", call, seconds);
    result = required(call, "request", request)
                 .value.wait_for(event_of(call, event), std::chrono::duration<double>(seconds));
  });
}

lanewise_status lanewise_request_notify(const lanewise_request* request, lanewise_event event,
                                        void (*wake)(void* user), void* user) {
  return guarded([&](const char* call) {
    if (wake == nullptr) refuse("{}: 'wake' is NULL", call);
    required(call, "request", request).value.notify(event_of(call, event), [=] { wake(user); });
  });
}

lanewise_status lanewise_request_cancel(lanewise_request* request) {
  return guarded([&](const char* call) { required(call, "request", request).value.cancel(); });
}

lanewise_status lanewise_request_prompt_tokens(const lanewise_request* request, int64_t* all,
                                               int64_t* cached) {
  return guarded([&](const char* call) {
    const Request& own = required(call, "request", request).value;
    required(call, "all", all) = own.prompt_tokens();
    required(call, "cached", cached) = own.cached_tokens();
  });
}

lanewise_status lanewise_engine_generate_batch(lanewise_engine* engine,
                                               const lanewise_prompt* prompts, size_t prompt_count,
                                               const lanewise_argument* arguments, size_t count,
                                               lanewise_completions** completions) {
  return guarded([&](const char* call) {
    lanewise_completions*& result = cleared(call, "completions", completions);
    Engine& own = required(call, "engine", engine).value;
    const PromptBatch batch =
        batch_of(call, own.model(), prompts, prompt_count, values_of(call, arguments, count));
    hand_over(result, handle_of(own.generate_batch(batch.prompts, batch.options)));
  });
}

lanewise_status lanewise_model_generate_batch(const lanewise_model* model,
                                              const lanewise_prompt* prompts, size_t prompt_count,
                                              const lanewise_argument* arguments, size_t count,
                                              lanewise_completions** completions) {
  return guarded([&](const char* call) {
    lanewise_completions*& result = cleared(call, "completions", completions);
    const Model& own = required(call, "model", model).value;
    const PromptBatch batch =
        batch_of(call, own, prompts, prompt_count, values_of(call, arguments, count));
    hand_over(result, handle_of(generate_batch(own, batch.prompts, batch.options)));
  });
}
