#pragma once

// Lanewise from C99, or from any language that can call it. docs/reference/c.md is its manual.
//
// A call that can fail returns a status, and `lanewise_last_error` then says why. It leaves its
// results NULL and records nothing. Each handle that a call gives is the caller's to release, once
// and in any order; releasing NULL does nothing. Any thread may use a handle, but only one at a
// time may use a `lanewise_commands` or a `lanewise_context`.

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct lanewise_device lanewise_device;
typedef struct lanewise_tensor lanewise_tensor;
typedef struct lanewise_commands lanewise_commands;
typedef struct lanewise_submission lanewise_submission;
typedef struct lanewise_graph lanewise_graph;
typedef struct lanewise_rope_table lanewise_rope_table;
typedef struct lanewise_weight_file lanewise_weight_file;
typedef struct lanewise_packed_weights lanewise_packed_weights;
typedef struct lanewise_tokenizer lanewise_tokenizer;
typedef struct lanewise_model lanewise_model;
typedef struct lanewise_context lanewise_context;
typedef struct lanewise_engine lanewise_engine;
typedef struct lanewise_request lanewise_request;
typedef struct lanewise_completions lanewise_completions;

/// After any but LANEWISE_DEVICE_FAILED, the device works on. Later releases may add to them.
typedef int32_t lanewise_status;
enum {
  LANEWISE_OK = 0,
  LANEWISE_INVALID_ARGUMENT = 1,  ///< The call was refused before anything ran.
  LANEWISE_INVALID_KERNEL = 2,    ///< A kernel breaks a limit of its target.
  LANEWISE_UNSUPPORTED = 3,       ///< This build or device cannot serve the request.
  LANEWISE_UNAVAILABLE = 4,       ///< A device, or a library that it needs, is absent.
  LANEWISE_OUT_OF_MEMORY = 5,
  LANEWISE_COMPILE_FAILED = 6,
  LANEWISE_DEVICE_FAILED = 7,
  LANEWISE_KERNEL_FAULT = 8,  ///< A kernel met a bad index, or the check device found a fault.
  LANEWISE_IO = 9,
  LANEWISE_BAD_FORMAT = 10,
  LANEWISE_INTERNAL = 11,  ///< A bug in Lanewise.
};

typedef int32_t lanewise_dtype;
enum {
  LANEWISE_BOOL = 0,  ///< Stored in one byte.
  LANEWISE_I8 = 1,
  LANEWISE_I16 = 2,
  LANEWISE_I32 = 3,
  LANEWISE_I64 = 4,
  LANEWISE_U8 = 5,
  LANEWISE_U16 = 6,
  LANEWISE_U32 = 7,
  LANEWISE_U64 = 8,
  LANEWISE_F16 = 9,
  LANEWISE_BF16 = 10,
  LANEWISE_F32 = 11,
  LANEWISE_F64 = 12,
};

/// As in "0.1.0".
const char* lanewise_version(void);

/// The message of this thread's latest failure, or "". It lasts until the thread's next one.
const char* lanewise_last_error(void);

// Devices

/// `name` is "cpu", "cuda", "cuda:N", "metal", "check" or "check:TARGET". NULL means the one that
/// LANEWISE_DEVICE names, or else the fastest one present.
lanewise_status lanewise_device_open(const char* name, lanewise_device** device);
void lanewise_device_release(lanewise_device* device);

/// Both last as long as the process, and are "" for NULL.
const char* lanewise_device_name(const lanewise_device* device);
const char* lanewise_device_description(const lanewise_device* device);

/// Waits for all submitted work.
lanewise_status lanewise_device_synchronize(const lanewise_device* device);

// Tensors. One may be released while work that uses it is recorded or in flight.

/// Where a tensor's elements are. Strides count elements, and may have any sign.
typedef struct lanewise_layout {
  lanewise_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides;  ///< NULL means row-major.
} lanewise_layout;

/// A new row-major tensor, for which `layout.strides` is NULL. It holds a copy of `bytes` of host
/// memory, which must be exactly its size. With NULL and 0, its contents are unspecified.
lanewise_status lanewise_tensor_create(const lanewise_device* device, lanewise_layout layout,
                                       const void* values, size_t bytes, lanewise_tensor** tensor);

/// Uses outside memory in place, with its first element at `data` in the device's address space.
/// `release`, unless NULL, gets `context` once no tensor and no work uses the memory, on any
/// thread. It is not called if this fails.
lanewise_status lanewise_tensor_wrap(const lanewise_device* device, lanewise_layout layout,
                                     void* data, bool is_read_only, void (*release)(void* context),
                                     void* context, lanewise_tensor** tensor);

/// Another view of the same dtype within the same memory, `offset` elements from the first of
/// `base`.
lanewise_status lanewise_tensor_view(const lanewise_tensor* base, lanewise_layout layout,
                                     int64_t offset, lanewise_tensor** view);

void lanewise_tensor_release(lanewise_tensor* tensor);

/// Its pointers last as long as the handle. The rank is -1 for NULL.
lanewise_layout lanewise_tensor_layout(const lanewise_tensor* tensor);
/// The first element, in the device's address space.
void* lanewise_tensor_data(const lanewise_tensor* tensor);
/// The size of all its elements together.
size_t lanewise_tensor_bytes(const lanewise_tensor* tensor);

/// Each waits for submitted work, and copies the elements in row-major order from or to `bytes` of
/// host memory, which must be exactly their size.
lanewise_status lanewise_tensor_read(const lanewise_tensor* tensor, void* values, size_t bytes);
lanewise_status lanewise_tensor_write(const lanewise_tensor* tensor, const void* values,
                                      size_t bytes);

// Files of weights

/// `path` is a safetensors file or its index, a GGUF file, or their folder. This reads the headers.
lanewise_status lanewise_weight_file_open(const char* path, lanewise_weight_file** file);
void lanewise_weight_file_release(lanewise_weight_file* file);

/// Its pointers last as long as the file's handle.
typedef struct lanewise_stored_tensor {
  const char* name;
  const char* type;  ///< A dtype's name, or the file's own, such as "q4_k".
  int32_t rank;
  const int64_t* shape;
  size_t bytes;
} lanewise_stored_tensor;

/// The number of its tensors, or 0 for NULL.
size_t lanewise_weight_file_count(const lanewise_weight_file* file);
lanewise_status lanewise_weight_file_describe(const lanewise_weight_file* file, size_t position,
                                              lanewise_stored_tensor* stored);
/// A tensor whose type is no dtype comes as u8, with the bytes of a row along its last axis.
lanewise_status lanewise_weight_file_load(const lanewise_weight_file* file,
                                          const lanewise_device* device, const char* name,
                                          lanewise_tensor** tensor);

// Arguments, which are passed by name. Make them with the functions below, or fill in the struct.

typedef int32_t lanewise_kind;
enum {
  LANEWISE_KIND_TENSOR = 1,
  LANEWISE_KIND_INTEGER = 2,
  LANEWISE_KIND_UNSIGNED = 3,
  LANEWISE_KIND_REAL = 4,
  LANEWISE_KIND_TEXT = 5,
  LANEWISE_KIND_TENSORS = 6,
  LANEWISE_KIND_INTEGERS = 7,
  LANEWISE_KIND_REALS = 8,
  LANEWISE_KIND_ROPE_TABLE = 9,
  LANEWISE_KIND_PACKED_WEIGHTS = 10,
  LANEWISE_KIND_LIST = 11,
};

typedef struct lanewise_argument {
  const char* name;
  lanewise_kind kind;
  const void* pointer;  ///< A handle, text, or the first of a list.
  int64_t integer;      ///< A number's bits, or the length of a list.
  double real;
} lanewise_argument;

/// NULL counts as no argument.
lanewise_argument lanewise_with_tensor(const char* name, const lanewise_tensor* tensor);
/// A flag is 0 or 1.
lanewise_argument lanewise_with_integer(const char* name, int64_t value);
lanewise_argument lanewise_with_unsigned(const char* name, uint64_t value);
lanewise_argument lanewise_with_real(const char* name, double value);
/// For a choice or a dtype, such as "silu" or "bf16". NULL counts as no argument.
lanewise_argument lanewise_with_text(const char* name, const char* text);
lanewise_argument lanewise_with_tensors(const char* name, lanewise_tensor* const* tensors,
                                        size_t count);
lanewise_argument lanewise_with_integers(const char* name, const int64_t* values, size_t count);
lanewise_argument lanewise_with_reals(const char* name, const double* values, size_t count);
lanewise_argument lanewise_with_rope_table(const char* name, const lanewise_rope_table* table);
lanewise_argument lanewise_with_packed_weights(const char* name,
                                               const lanewise_packed_weights* weights);
/// For a list of mixed kinds, such as the weights of "project_qkv". The items' names do not count,
/// and none may be a list.
lanewise_argument lanewise_with_list(const char* name, const lanewise_argument* items,
                                     size_t count);

/// The frequencies of a model, for the op "rope". Make one and keep it.
lanewise_status lanewise_rope_table_create(const lanewise_device* device,
                                           const lanewise_argument* arguments, size_t count,
                                           lanewise_rope_table** table);
void lanewise_rope_table_release(lanewise_rope_table* table);

// Commands: an ordered list of ops for one device. Nothing runs until it is submitted.

lanewise_status lanewise_commands_create(const lanewise_device* device,
                                         lanewise_commands** commands);
/// What has not been submitted never runs.
void lanewise_commands_release(lanewise_commands* commands);

/// Checks an op's arguments and records it, compiling its kernels on their first use. `results`
/// gets a handle for each result, and `result_count` must be their number. It may be 0 if the
/// argument "out" names the tensors to write.
lanewise_status lanewise_commands_record(lanewise_commands* commands, const char* op,
                                         const lanewise_argument* arguments, size_t count,
                                         lanewise_tensor** results, size_t result_count);

/// Records the packing of the tensors that store weights in a format such as "q4_k", for the ops
/// "linear", "expert_linear", "embedding" and "dequantize".
lanewise_status lanewise_commands_pack_weights(lanewise_commands* commands, const char* format,
                                               lanewise_tensor* const* stored, size_t count,
                                               lanewise_packed_weights** weights);
void lanewise_packed_weights_release(lanewise_packed_weights* weights);

/// Hands the list to the device and empties it, ready for more. `submission` may be NULL.
lanewise_status lanewise_commands_submit(lanewise_commands* commands,
                                         lanewise_submission** submission);
/// The same on a `cudaStream_t` of the caller's, which may be capturing a graph.
lanewise_status lanewise_commands_submit_on_stream(lanewise_commands* commands, void* stream,
                                                   lanewise_submission** submission);

/// Waits for this work and all before it.
lanewise_status lanewise_submission_wait(const lanewise_submission* submission);
lanewise_status lanewise_submission_is_done(const lanewise_submission* submission, bool* is_done);
/// Neither waits nor cancels.
void lanewise_submission_release(lanewise_submission* submission);

/// Takes what `commands` has recorded, without running it. The graph keeps its tensors alive.
lanewise_status lanewise_graph_create(lanewise_commands* commands, lanewise_graph** graph);
/// `submission` may be NULL.
lanewise_status lanewise_graph_replay(const lanewise_graph* graph,
                                      lanewise_submission** submission);
lanewise_status lanewise_graph_replay_on_stream(const lanewise_graph* graph, void* stream,
                                                lanewise_submission** submission);
void lanewise_graph_release(lanewise_graph* graph);

// Tokenizers. A `source` is a Hugging Face folder, a GGUF file, or a hub name. A call with a
// `capacity` writes at most that many results, and sets `count` to how many there are in all.

typedef struct lanewise_message {
  const char* role;  ///< Such as "system", "user", "assistant" or "tool".
  const char* content;
} lanewise_message;

lanewise_status lanewise_tokenizer_load(const char* source, lanewise_tokenizer** tokenizer);
void lanewise_tokenizer_release(lanewise_tokenizer* tokenizer);

/// With `is_plain`, no BOS is added and the names of control tokens stay text.
lanewise_status lanewise_tokenizer_encode(const lanewise_tokenizer* tokenizer, const char* text,
                                          size_t bytes, bool is_plain, int32_t* tokens,
                                          size_t capacity, size_t* count);

// A chat's arguments are "add_generation_prompt", and these, whose texts are JSON: "tools",
// "chat_template_kwargs" for the template's variables, and "members", a list with an object or an
// empty text for each message. That holds its other members, such as "tool_calls".

/// `choice` is a file, Jinja source, or the name of another of the tokenizer's templates.
lanewise_status lanewise_tokenizer_with_chat_template(const lanewise_tokenizer* tokenizer,
                                                      const char* choice,
                                                      lanewise_tokenizer** changed);
/// The prompt that the chat template makes. It gets no terminating zero.
lanewise_status lanewise_tokenizer_render_chat(const lanewise_tokenizer* tokenizer,
                                               const lanewise_message* messages,
                                               size_t message_count,
                                               const lanewise_argument* arguments,
                                               size_t argument_count, char* text, size_t capacity,
                                               size_t* count);
/// Its tokens. Only what the template itself wrote becomes a control token.
lanewise_status lanewise_tokenizer_encode_chat_with(const lanewise_tokenizer* tokenizer,
                                                    const lanewise_message* messages,
                                                    size_t message_count,
                                                    const lanewise_argument* arguments,
                                                    size_t argument_count, int32_t* tokens,
                                                    size_t capacity, size_t* count);
/// The same without arguments.
lanewise_status lanewise_tokenizer_encode_chat(const lanewise_tokenizer* tokenizer,
                                               const lanewise_message* messages,
                                               size_t message_count, int32_t* tokens,
                                               size_t capacity, size_t* count);
/// The text is UTF-8, and gets no terminating zero.
lanewise_status lanewise_tokenizer_decode(const lanewise_tokenizer* tokenizer,
                                          const int32_t* tokens, size_t token_count, char* text,
                                          size_t capacity, size_t* count);

// Models. Their arguments are "dtype", "exact_activations", "context" and "chat_template".

/// The bytes that the model and one context would take on the device. This loads nothing.
lanewise_status lanewise_model_memory_need(const char* source, const lanewise_device* device,
                                           const lanewise_argument* arguments, size_t count,
                                           int64_t* bytes);
lanewise_status lanewise_model_load(const char* source, const lanewise_device* device,
                                    const lanewise_argument* arguments, size_t count,
                                    lanewise_model** model);
void lanewise_model_release(lanewise_model* model);

/// A model's main sizes. Later releases may add fields at its end.
typedef struct lanewise_model_config {
  const char* architecture;  ///< Such as "llama" or "gpt_oss".
  int64_t vocabulary;
  int64_t width;
  int64_t layers;
  int64_t heads;
  int64_t key_heads;
  int64_t head_size;
  int64_t experts;
  int64_t trained_context;  ///< 0 if the files do not say.
  const int32_t* stop_tokens;
  size_t stop_token_count;
} lanewise_model_config;
/// It lasts as long as the handle, and is NULL for NULL.
const lanewise_model_config* lanewise_model_describe(const lanewise_model* model);

lanewise_status lanewise_model_tokenizer(const lanewise_model* model,
                                         lanewise_tokenizer** tokenizer);
/// A `window` of 0 means 512 tokens.
lanewise_status lanewise_model_perplexity(const lanewise_model* model, const char* text,
                                          size_t bytes, int64_t window, double* perplexity);

// Replies. Their arguments are "max_tokens", "temperature", "top_k", "top_p", "min_p",
// "repetition_penalty", "presence_penalty", "frequency_penalty", "seed", "stop_tokens", and these:
//   "stop"        A text, or a list of texts.
//   "logit_bias"  A list of numbers: a token, its bias, the next token, and so on.
//   "logprobs"    Asks for log-probabilities, with this many of the most likely tokens.
//   "n"           The number of completions. Only an engine takes more than 1.
//   "json_schema", "regex" or "grammar"  A text that the answer must match.
//   "tool_choice" "auto", "none", "required" or a tool's name, and the flag "parallel_tool_calls".

enum { LANEWISE_MOST_LOGPROBS = 20 };

typedef struct lanewise_logprobs {
  float logprob;  ///< Of the token that was chosen.
  int32_t top_count;
  int32_t top_tokens[LANEWISE_MOST_LOGPROBS];  ///< The most likely first.
  float top_logprobs[LANEWISE_MOST_LOGPROBS];
} lanewise_logprobs;

/// A call of a tool, or in a piece the next part of one. Both texts end in a zero.
typedef struct lanewise_tool_call {
  int64_t index;          ///< A reply's calls count from 0.
  const char* name;       ///< Empty in each part but the first.
  const char* arguments;  ///< Joined, these are a JSON object, unless the reply was cut short.
} lanewise_tool_call;

/// Each token of a completion has a piece. One more piece ends it, with any text that was held
/// back. Later releases may add fields at the end.
typedef struct lanewise_piece {
  int64_t index;     ///< Which of the "n" completions it belongs to.
  int32_t token;     ///< -1 in the last piece.
  const char* text;  ///< Whole characters, or none, and then a zero.
  size_t bytes;
  bool is_reasoning;
  const lanewise_logprobs* logprobs;  ///< NULL unless they were asked for.
  const char* stop_reason;            ///< "none" before the last piece.
  const lanewise_tool_call* calls;
  size_t call_count;
} lanewise_piece;

// Contexts: the KV cache of one sequence.

/// A `size` of 0 means the model's "context".
lanewise_status lanewise_context_create(const lanewise_model* model, int64_t size,
                                        lanewise_context** context);
/// The same with an engine's `draft`, and its arguments "draft" and "reproducible".
lanewise_status lanewise_context_create_with(const lanewise_model* model, int64_t size,
                                             const lanewise_model* draft,
                                             const lanewise_argument* arguments, size_t count,
                                             lanewise_context** context);
void lanewise_context_release(lanewise_context* context);

/// Takes the next whole characters of a reply, which may be none, and says whether to go on.
typedef bool (*lanewise_text_sink)(void* user, const char* text, size_t bytes, bool is_reasoning);

/// The assistant's answer to the last message. It takes a chat's arguments too.
lanewise_status lanewise_context_answer(lanewise_context* context, const lanewise_message* messages,
                                        size_t message_count, const lanewise_argument* arguments,
                                        size_t count, lanewise_text_sink sink, void* user);
/// What follows a text.
lanewise_status lanewise_context_complete(lanewise_context* context, const char* text, size_t bytes,
                                          const lanewise_argument* arguments, size_t count,
                                          lanewise_text_sink sink, void* user);

/// Reads a prompt. `lanewise_context_next` then gives each token of the reply, and at last -1.
lanewise_status lanewise_context_start(lanewise_context* context, const int32_t* prompt,
                                       size_t token_count, const lanewise_argument* arguments,
                                       size_t count);
lanewise_status lanewise_context_next(lanewise_context* context, int32_t* token);
/// The same as a piece, and at last NULL. It lasts until this thread next takes a piece.
lanewise_status lanewise_context_next_piece(lanewise_context* context,
                                            const lanewise_piece** piece);
/// "stop_token", "stop_string", "max_tokens" or "context_full" once a reply has run to its end, and
/// else "none".
const char* lanewise_context_stop_reason(const lanewise_context* context);

/// Of the latest reply. All are 0 for NULL.
typedef struct lanewise_reply_statistics {
  int64_t reused_tokens;
  int64_t read_tokens;
  double read_seconds;
  int64_t generated_tokens;
  int64_t steps;
  double step_seconds;
  int64_t step_bytes;
} lanewise_reply_statistics;
lanewise_reply_statistics lanewise_context_statistics(const lanewise_context* context);

/// The scores of what follows each of the `last` tokens, as f32 [last, vocabulary].
lanewise_status lanewise_context_logits(lanewise_context* context, const int32_t* tokens,
                                        size_t token_count, int64_t last, lanewise_tensor** logits);
/// The logarithm of each of the `last` tokens' probability, given those before it.
lanewise_status lanewise_context_log_probabilities(lanewise_context* context, const int32_t* tokens,
                                                   size_t token_count, int64_t last,
                                                   float* results);

// Engines: continuous batching, on a thread of the engine's own. Their arguments are
// "max_sequences", "cache_tokens", "step_tokens", "reproducible", "warm_up", and "draft", which may
// be "ngram".

/// `draft` is a smaller model for speculative decoding, or NULL.
lanewise_status lanewise_engine_create(const lanewise_model* model, const lanewise_model* draft,
                                       const lanewise_argument* arguments, size_t count,
                                       lanewise_engine** engine);
/// Cancels every request and frees the KV cache. No sink is called once it has returned.
lanewise_status lanewise_engine_close(lanewise_engine* engine);
/// The engine runs on until it is closed, or until its requests have been released too.
void lanewise_engine_release(lanewise_engine* engine);

/// Those from `requests` on are totals. Later releases may add fields at its end.
typedef struct lanewise_engine_counts {
  int64_t context;  ///< The most tokens in a prompt and its reply.
  int64_t running;
  int64_t waiting;
  int64_t cache_tokens;
  int64_t used_tokens;
  int64_t requests;
  int64_t steps;
  int64_t prompt_tokens;
  int64_t cached_tokens;
  int64_t generated_tokens;
  int64_t draft_tokens;
  int64_t accepted_tokens;
  int64_t preemptions;
} lanewise_engine_counts;
/// They last until this thread's next such call.
lanewise_status lanewise_engine_statistics(const lanewise_engine* engine,
                                           const lanewise_engine_counts** counts);

/// Exactly one of the pointers is set.
typedef struct lanewise_prompt {
  const lanewise_message* messages;  ///< A chat to answer, which takes a chat's arguments too.
  const char* text;                  ///< A text to continue.
  const int32_t* tokens;             ///< Tokens to continue. Their reply has no text.
  size_t count;                      ///< Of the messages, the bytes or the tokens.
} lanewise_prompt;

/// Takes a piece, which lasts for the call, and says whether to go on. It runs on the engine's
/// thread, so it must be quick, and must not wait for a request.
typedef bool (*lanewise_piece_sink)(void* user, const lanewise_piece* piece);

/// Queues a request with a reply's arguments, and returns at once. `sink` may be NULL.
lanewise_status lanewise_engine_submit(lanewise_engine* engine, lanewise_prompt prompt,
                                       const lanewise_argument* arguments, size_t count,
                                       lanewise_piece_sink sink, void* user,
                                       lanewise_request** request);
/// It cancels the request, unless that has a sink.
void lanewise_request_release(lanewise_request* request);

/// Waits for the next piece of any completion, and gives NULL after the last. The piece lasts until
/// this thread next takes one. If the request has failed, so does this.
lanewise_status lanewise_request_next(lanewise_request* request, const lanewise_piece** piece);
/// Waits for the end, and gives the "n" completions. If the request has failed, so does this.
lanewise_status lanewise_request_result(const lanewise_request* request,
                                        lanewise_completions** completions);

typedef int32_t lanewise_event;
enum {
  LANEWISE_EVENT_PIECE = 0,  ///< `lanewise_request_next` would not wait.
  LANEWISE_EVENT_END = 1,    ///< `lanewise_request_result` would not wait.
};
/// Waits for the event for at most `seconds`, which may be 0.
lanewise_status lanewise_request_wait(const lanewise_request* request, lanewise_event event,
                                      double seconds, bool* has_happened);
/// For event loops: calls `wake` once the event has happened. That may be at once, on the engine's
/// thread, or on one that cancels.
lanewise_status lanewise_request_notify(const lanewise_request* request, lanewise_event event,
                                        void (*wake)(void* user), void* user);
/// Returns at once. Completions that had not ended get the stop reason "cancelled".
lanewise_status lanewise_request_cancel(lanewise_request* request);

/// Each submits all the prompts and waits. Completion i of prompt p is at p * "n" + i. If a prompt
/// is refused or fails, the error names it. The second makes a temporary engine.
lanewise_status lanewise_engine_generate_batch(lanewise_engine* engine,
                                               const lanewise_prompt* prompts, size_t prompt_count,
                                               const lanewise_argument* arguments, size_t count,
                                               lanewise_completions** completions);
lanewise_status lanewise_model_generate_batch(const lanewise_model* model,
                                              const lanewise_prompt* prompts, size_t prompt_count,
                                              const lanewise_argument* arguments, size_t count,
                                              lanewise_completions** completions);

/// The tokens of a request's prompt, and how many of them were found in the KV cache. The second is
/// 0 until the first piece.
lanewise_status lanewise_request_prompt_tokens(const lanewise_request* request, int64_t* all,
                                               int64_t* cached);

/// Both texts end in a zero. Later releases may add fields at its end.
typedef struct lanewise_completion {
  const int32_t* tokens;
  size_t token_count;
  const char* text;  ///< Without the reasoning.
  size_t bytes;
  const char* reasoning;
  size_t reasoning_bytes;
  const lanewise_logprobs* logprobs;  ///< One for each token, or NULL.
  const char* stop_reason;
  const lanewise_tool_call* calls;
  size_t call_count;
} lanewise_completion;

/// Their number, or 0 for NULL.
size_t lanewise_completions_count(const lanewise_completions* completions);
/// It lasts as long as the handle, and is NULL for a position past the last.
const lanewise_completion* lanewise_completions_at(const lanewise_completions* completions,
                                                   size_t position);
void lanewise_completions_release(lanewise_completions* completions);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*, readability-identifier-naming)
