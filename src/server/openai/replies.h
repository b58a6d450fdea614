#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/openai/task.h"

// The parts that the endpoints' replies share.

namespace lanewise::server {

/// So many random letters and digits.
std::string random_id(int length = 24);
/// Mistral's templates refuse an id of any other length.
inline std::string random_call_id() { return random_id(9); }
int64_t unix_time();

bool is_cut_short(StopReason reason);
/// "stop", "length" or "tool_calls".
std::string_view finish_reason(StopReason reason, bool has_calls);

/// A token as text. Where its bytes are not whole characters, it is like "bytes:\xe2\x80".
std::string token_name(const Tokenizer& tokenizer, Token token);
/// JSON has no infinity, so -9999 stands for it.
double finite_logprob(float logprob);
/// {"token", "logprob", "bytes", "top_logprobs"} for a piece that has log-probabilities.
Json logprobs_entry(const Tokenizer& tokenizer, const ReplyPiece& piece);

/// Appends an item to the text of a JSON list without its brackets.
void append_item(std::string& items, std::string_view item);

/// What surrounds the choices of Chat Completions and of Completions.
class ChoicesWriter : public ReplyWriter {
 public:
  void end(std::string& out, const Usage& usage) final;
  void fail(std::string& out, const ApiError& error) final;

 protected:
  struct Names {
    std::string_view id_prefix;
    std::string_view whole;  ///< The "object" of a plain reply.
    std::string_view chunk;
  };

  ChoicesWriter(const Field& body, const ServedModel& model, const Task& task, const Names& names);

  bool is_stream() const { return is_stream_; }

  /// `members` is the text of the choice's members besides its index and finish reason, which is
  /// empty until the choice's last chunk.
  static std::string choice_text(int64_t index, std::string_view members, std::string_view finish);
  void write_chunk(std::string& out, std::string_view choice) const;
  /// The items of a plain reply's "choices".
  virtual std::string whole_choices() const = 0;

 private:
  bool is_stream_;
  bool streams_usage_;
  std::string opening_;  // All that comes before the choices.
};

}  // namespace lanewise::server
