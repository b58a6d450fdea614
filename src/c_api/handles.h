#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <lanewise/c_api.h>
#include <lanewise/engine/engine.h>
#include <lanewise/formats/weight_file.h>
#include <lanewise/models/context.h>
#include <lanewise/ops/rope.h>
#include <lanewise/ops/weights.h>
#include <lanewise/runtime/graph.h>

#include "base/fail.h"

// NOLINTBEGIN(readability-identifier-naming): the C header names them
struct lanewise_device {
  lanewise::Device value;
};
struct lanewise_tensor {
  lanewise::Tensor value;
};
struct lanewise_commands {
  lanewise::Commands value;
};
struct lanewise_submission {
  lanewise::Submission value;
};
struct lanewise_graph {
  lanewise::Graph value;
};
struct lanewise_rope_table {
  lanewise::RopeTable value;
};
struct lanewise_weight_file {
  lanewise::WeightFile value;
};
struct lanewise_packed_weights {
  lanewise::PackedWeights value;
};
struct lanewise_tokenizer {
  lanewise::Tokenizer value;
};
struct lanewise_model {
  lanewise::Model value;
  lanewise_model_config config{};  ///< It points into `value`.
};
struct lanewise_context {
  lanewise::Context value;
};
struct lanewise_engine {
  lanewise::Engine value;
};
struct lanewise_request {
  lanewise::Request value;
};
struct lanewise_completions {
  std::vector<lanewise::Completion> value;
  std::vector<std::vector<lanewise_logprobs>> logprobs;
  std::vector<std::vector<lanewise_tool_call>> calls;
  std::vector<lanewise_completion> views;  ///< They point into the others.
};
// NOLINTEND(readability-identifier-naming)

namespace lanewise::c_api {

template <class T>
T& required(const char* call, const char* name, T* pointer) {
  if (pointer == nullptr) refuse("{}: '{}' is NULL", call, name);
  return *pointer;
}

/// An empty list may be at NULL.
template <class T>
std::span<T> required_list(const char* call, const char* name, T* first, size_t count) {
  return {count > 0 ? &required(call, name, first) : first, count};
}

/// Checks an output parameter and sets it to NULL, so that it is NULL if the call fails.
template <class Handle>
Handle*& cleared(const char* call, const char* name, Handle** place) {
  return required(call, name, place) = nullptr;
}

template <class Handle, class Value>
void hand_over(Handle*& place, Value value) {
  place = std::make_unique<Handle>(Handle{std::move(value)}).release();
}

template <class Handle>
void release(Handle* handle) {
  const std::unique_ptr<Handle> owner(handle);
}

}  // namespace lanewise::c_api
