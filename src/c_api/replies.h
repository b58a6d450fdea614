#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include <lanewise/c_api.h>
#include <lanewise/models/generation.h>

// Prompts and replies between C and C++.

namespace lanewise::c_api {

std::string_view text_of(const char* call, const char* text, size_t bytes);
std::vector<ChatMessage> messages_of(const char* call, const lanewise_message* messages,
                                     size_t count);

const char* name_of(StopReason reason);

/// A piece as C sees it. It points into `piece`.
class PieceView {
 public:
  explicit PieceView(const ReplyPiece& piece);
  PieceView(const PieceView&) = delete;
  PieceView& operator=(const PieceView&) = delete;

  const lanewise_piece* get() const { return &view_; }

 private:
  lanewise_logprobs logprobs_;
  std::vector<lanewise_tool_call> calls_;
  lanewise_piece view_;
};

/// Keeps the piece until this thread's next call. It gives null for none.
const lanewise_piece* kept_for_thread(std::optional<ReplyPiece> piece);

lanewise_completions handle_of(std::vector<Completion> completions);

}  // namespace lanewise::c_api
