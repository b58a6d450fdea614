#include <algorithm>

#include "c_api/arguments.h"
#include "c_api/handles.h"
#include "c_api/replies.h"
#include "c_api/status.h"
#include "engine/named_options.h"
#include "models/named_options.h"

using namespace lanewise;
using namespace lanewise::c_api;

namespace {

template <class Results, class Item>
void write_up_to(const char* call, const Results& results, Item* first, size_t capacity,
                 size_t* count) {
  const std::span<Item> room = required_list(call, "the place for the results", first, capacity);
  required(call, "count", count) = results.size();
  std::copy_n(results.begin(), std::min(results.size(), capacity), room.begin());
}

lanewise_model_config summary_of(const ModelConfig& config) {
  return {.architecture = config.architecture.c_str(),
          .vocabulary = config.vocabulary,
          .width = config.width,
          .layers = std::ssize(config.layers),
          .heads = config.heads,
          .key_heads = config.key_heads,
          .head_size = config.head_size,
          .experts = config.experts,
          .trained_context = config.trained_context,
          .stop_tokens = config.stop_tokens.data(),
          .stop_token_count = config.stop_tokens.size()};
}

TextSink sink_of(const char* call, const GenerateOptions& options, lanewise_text_sink sink,
                 void* user) {
  if (options.logprobs)
    refuse("{}: a text sink cannot take 'logprobs'; lanewise_context_next_piece gives them", call);
  if (!options.chat.tools.empty())
    refuse("{}: a text sink cannot take the calls of 'tools'; an engine gives them", call);
  if (sink == nullptr) refuse("{}: 'sink' is NULL", call);
  return [=](const TextPiece& piece) {
    return sink(user, piece.text.c_str(), piece.text.size(), piece.is_reasoning);
  };
}

}  // namespace

lanewise_status lanewise_tokenizer_load(const char* source, lanewise_tokenizer** tokenizer) {
  return guarded([&](const char* call) {
    lanewise_tokenizer*& result = cleared(call, "tokenizer", tokenizer);
    hand_over(result, load_tokenizer(&required(call, "source", source)));
  });
}

void lanewise_tokenizer_release(lanewise_tokenizer* tokenizer) { release(tokenizer); }

lanewise_status lanewise_tokenizer_encode(const lanewise_tokenizer* tokenizer, const char* text,
                                          size_t bytes, bool is_plain, int32_t* tokens,
                                          size_t capacity, size_t* count) {
  return guarded([&](const char* call) {
    const Tokenizer& own = required(call, "tokenizer", tokenizer).value;
    const EncodeOptions options{.control_tokens = !is_plain, .markers = !is_plain};
    write_up_to(call, own.encode(text_of(call, text, bytes), options), tokens, capacity, count);
  });
}

lanewise_status lanewise_tokenizer_with_chat_template(const lanewise_tokenizer* tokenizer,
                                                      const char* choice,
                                                      lanewise_tokenizer** changed) {
  return guarded([&](const char* call) {
    lanewise_tokenizer*& result = cleared(call, "changed", changed);
    hand_over(result, with_chat_template(required(call, "tokenizer", tokenizer).value,
                                         &required(call, "choice", choice)));
  });
}

lanewise_status lanewise_tokenizer_render_chat(const lanewise_tokenizer* tokenizer,
                                               const lanewise_message* messages,
                                               size_t message_count,
                                               const lanewise_argument* arguments,
                                               size_t argument_count, char* text, size_t capacity,
                                               size_t* count) {
  return guarded([&](const char* call) {
    std::vector<ChatMessage> chat = messages_of(call, messages, message_count);
    const ChatOptions options =
        models::chat_options(values_of(call, arguments, argument_count), chat);
    write_up_to(call, required(call, "tokenizer", tokenizer).value.render_chat(chat, options), text,
                capacity, count);
  });
}

lanewise_status lanewise_tokenizer_encode_chat_with(const lanewise_tokenizer* tokenizer,
                                                    const lanewise_message* messages,
                                                    size_t message_count,
                                                    const lanewise_argument* arguments,
                                                    size_t argument_count, int32_t* tokens,
                                                    size_t capacity, size_t* count) {
  return guarded([&](const char* call) {
    std::vector<ChatMessage> chat = messages_of(call, messages, message_count);
    const ChatOptions options =
        models::chat_options(values_of(call, arguments, argument_count), chat);
    write_up_to(call, required(call, "tokenizer", tokenizer).value.encode_chat(chat, options),
                tokens, capacity, count);
  });
}

lanewise_status lanewise_tokenizer_encode_chat(const lanewise_tokenizer* tokenizer,
                                               const lanewise_message* messages,
                                               size_t message_count, int32_t* tokens,
                                               size_t capacity, size_t* count) {
  return lanewise_tokenizer_encode_chat_with(tokenizer, messages, message_count, nullptr, 0, tokens,
                                             capacity, count);
}

lanewise_status lanewise_tokenizer_decode(const lanewise_tokenizer* tokenizer,
                                          const int32_t* tokens, size_t token_count, char* text,
                                          size_t capacity, size_t* count) {
  return guarded([&](const char* call) {
    const Tokenizer& own = required(call, "tokenizer", tokenizer).value;
    write_up_to(call, own.decode(required_list(call, "tokens", tokens, token_count)), text,
                capacity, count);
  });
}

lanewise_status lanewise_model_memory_need(const char* source, const lanewise_device* device,
                                           const lanewise_argument* arguments, size_t count,
                                           int64_t* bytes) {
  return guarded([&](const char* call) {
    const ModelOptions options = models::model_options(required(call, "device", device).value,
                                                       values_of(call, arguments, count));
    required(call, "bytes", bytes) =
        ModelFiles(&required(call, "source", source)).memory_need(options).total();
  });
}

lanewise_status lanewise_model_load(const char* source, const lanewise_device* device,
                                    const lanewise_argument* arguments, size_t count,
                                    lanewise_model** model) {
  return guarded([&](const char* call) {
    lanewise_model*& result = cleared(call, "model", model);
    const ModelOptions options = models::model_options(required(call, "device", device).value,
                                                       values_of(call, arguments, count));
    hand_over(result, Model(&required(call, "source", source), options));
    result->config = summary_of(result->value.config());
  });
}

void lanewise_model_release(lanewise_model* model) { release(model); }

const lanewise_model_config* lanewise_model_describe(const lanewise_model* model) {
  return model != nullptr ? &model->config : nullptr;
}

lanewise_status lanewise_model_tokenizer(const lanewise_model* model,
                                         lanewise_tokenizer** tokenizer) {
  return guarded([&](const char* call) {
    lanewise_tokenizer*& result = cleared(call, "tokenizer", tokenizer);
    hand_over(result, required(call, "model", model).value.tokenizer());
  });
}

lanewise_status lanewise_model_perplexity(const lanewise_model* model, const char* text,
                                          size_t bytes, int64_t window, double* perplexity) {
  return guarded([&](const char* call) {
    double& result = required(call, "perplexity", perplexity);
    PerplexityOptions options;
    if (window != 0) options.window = window;
    result = lanewise::perplexity(required(call, "model", model).value, text_of(call, text, bytes),
                                  options)
                 .value;
  });
}

lanewise_status lanewise_context_create(const lanewise_model* model, int64_t size,
                                        lanewise_context** context) {
  return lanewise_context_create_with(model, size, nullptr, nullptr, 0, context);
}

lanewise_status lanewise_context_create_with(const lanewise_model* model, int64_t size,
                                             const lanewise_model* draft,
                                             const lanewise_argument* arguments, size_t count,
                                             lanewise_context** context) {
  return guarded([&](const char* call) {
    lanewise_context*& result = cleared(call, "context", context);
    ContextOptions options = engine::context_options(values_of(call, arguments, count),
                                                     draft != nullptr ? &draft->value : nullptr);
    if (size != 0) options.size = size;
    hand_over(result, Context(required(call, "model", model).value, options));
  });
}

void lanewise_context_release(lanewise_context* context) { release(context); }

lanewise_status lanewise_context_answer(lanewise_context* context, const lanewise_message* messages,
                                        size_t message_count, const lanewise_argument* arguments,
                                        size_t count, lanewise_text_sink sink, void* user) {
  return guarded([&](const char* call) {
    std::vector<ChatMessage> chat = messages_of(call, messages, message_count);
    const GenerateOptions options = models::answer_options(values_of(call, arguments, count), chat);
    required(call, "context", context)
        .value.answer(chat, options, sink_of(call, options, sink, user));
  });
}

lanewise_status lanewise_context_complete(lanewise_context* context, const char* text, size_t bytes,
                                          const lanewise_argument* arguments, size_t count,
                                          lanewise_text_sink sink, void* user) {
  return guarded([&](const char* call) {
    const GenerateOptions options = models::generate_options(values_of(call, arguments, count));
    required(call, "context", context)
        .value.complete(text_of(call, text, bytes), options, sink_of(call, options, sink, user));
  });
}

lanewise_status lanewise_context_start(lanewise_context* context, const int32_t* prompt,
                                       size_t token_count, const lanewise_argument* arguments,
                                       size_t count) {
  return guarded([&](const char* call) {
    required(call, "context", context)
        .value.start(required_list(call, "prompt", prompt, token_count),
                     models::generate_options(values_of(call, arguments, count)));
  });
}

lanewise_status lanewise_context_next(lanewise_context* context, int32_t* token) {
  return guarded([&](const char* call) {
    int32_t& result = required(call, "token", token) = -1;
    result = required(call, "context", context).value.next().value_or(-1);
  });
}

lanewise_status lanewise_context_next_piece(lanewise_context* context,
                                            const lanewise_piece** piece) {
  return guarded([&](const char* call) {
    const lanewise_piece*& result = cleared(call, "piece", piece);
    result = kept_for_thread(required(call, "context", context).value.next_piece());
  });
}

const char* lanewise_context_stop_reason(const lanewise_context* context) {
  return name_of(context != nullptr ? context->value.stop_reason() : StopReason::none);
}

lanewise_reply_statistics lanewise_context_statistics(const lanewise_context* context) {
  const ReplyStatistics s = context != nullptr ? context->value.statistics() : ReplyStatistics();
  return {s.reused_tokens, s.read_tokens,  s.read_seconds, s.generated_tokens,
          s.steps,         s.step_seconds, s.step_bytes};
}

lanewise_status lanewise_context_logits(lanewise_context* context, const int32_t* tokens,
                                        size_t token_count, int64_t last,
                                        lanewise_tensor** logits) {
  return guarded([&](const char* call) {
    lanewise_tensor*& result = cleared(call, "logits", logits);
    Context& own = required(call, "context", context).value;
    hand_over(result, own.logits(required_list(call, "tokens", tokens, token_count), last));
  });
}

lanewise_status lanewise_context_log_probabilities(lanewise_context* context, const int32_t* tokens,
                                                   size_t token_count, int64_t last,
                                                   float* results) {
  return guarded([&](const char* call) {
    Context& own = required(call, "context", context).value;
    const std::vector<float> scores =
        own.log_probabilities(required_list(call, "tokens", tokens, token_count), last);
    std::ranges::copy(scores, required_list(call, "results", results, scores.size()).begin());
  });
}
