#include "c_api/replies.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "c_api/handles.h"

namespace lanewise::c_api {
namespace {

lanewise_logprobs logprobs_of(const TokenLogprobs& own) {
  lanewise_logprobs view{
      .logprob = own.logprob,
      .top_count = static_cast<int32_t>(std::min<size_t>(own.top.size(), LANEWISE_MOST_LOGPROBS))};
  for (int32_t i = 0; i < view.top_count; ++i) {
    view.top_tokens[i] = own.top[i].first;
    view.top_logprobs[i] = own.top[i].second;
  }
  return view;
}

}  // namespace

std::string_view text_of(const char* call, const char* text, size_t bytes) {
  return {required_list(call, "text", text, bytes).data(), bytes};
}

std::vector<ChatMessage> messages_of(const char* call, const lanewise_message* messages,
                                     size_t count) {
  std::vector<ChatMessage> all;
  for (const auto& [role, content] : required_list(call, "messages", messages, count))
    all.push_back({&required(call, "role", role), &required(call, "content", content)});
  return all;
}

const char* name_of(StopReason reason) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a literal
  return stop_reason_name(reason).data();
}

PieceView::PieceView(const ReplyPiece& piece)
    : logprobs_(piece.logprobs ? logprobs_of(*piece.logprobs) : lanewise_logprobs{}),
      view_{.index = piece.index,
            .token = piece.token.value_or(-1),
            .text = piece.text.text.c_str(),
            .bytes = piece.text.text.size(),
            .is_reasoning = piece.text.is_reasoning,
            .logprobs = piece.logprobs ? &logprobs_ : nullptr,
            .stop_reason = name_of(piece.stop_reason)} {
  for (const ToolCallPiece& call : piece.text.calls)
    calls_.push_back({call.index, call.name.c_str(), call.arguments.c_str()});
  view_.calls = calls_.data();
  view_.call_count = calls_.size();
}

const lanewise_piece* kept_for_thread(std::optional<ReplyPiece> piece) {
  thread_local ReplyPiece kept;
  thread_local std::optional<PieceView> view;
  if (!piece) return nullptr;
  kept = std::move(*piece);
  return view.emplace(kept).get();
}

lanewise_completions handle_of(std::vector<Completion> completions) {
  lanewise_completions handle{std::move(completions)};
  handle.logprobs.reserve(handle.value.size());
  for (const Completion& each : handle.value) {
    std::vector<lanewise_logprobs>& logprobs = handle.logprobs.emplace_back();
    std::ranges::transform(each.logprobs, std::back_inserter(logprobs), logprobs_of);
    std::vector<lanewise_tool_call>& calls = handle.calls.emplace_back();
    for (const ToolCall& call : each.tool_calls)
      calls.push_back({std::ssize(calls), call.name.c_str(), call.arguments.c_str()});
    handle.views.push_back({.tokens = each.tokens.data(),
                            .token_count = each.tokens.size(),
                            .text = each.text.c_str(),
                            .bytes = each.text.size(),
                            .reasoning = each.reasoning.c_str(),
                            .reasoning_bytes = each.reasoning.size(),
                            .logprobs = logprobs.empty() ? nullptr : logprobs.data(),
                            .stop_reason = name_of(each.stop_reason),
                            .calls = calls.data(),
                            .call_count = calls.size()});
  }
  return handle;
}

}  // namespace lanewise::c_api

size_t lanewise_completions_count(const lanewise_completions* completions) {
  return completions != nullptr ? completions->views.size() : 0;
}

const lanewise_completion* lanewise_completions_at(const lanewise_completions* completions,
                                                   size_t position) {
  return position < lanewise_completions_count(completions) ? &completions->views[position]
                                                            : nullptr;
}

void lanewise_completions_release(lanewise_completions* completions) {
  lanewise::c_api::release(completions);
}
