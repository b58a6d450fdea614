#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <lanewise/text/tokenizer.h>

#include "text/chat/reply_formats.h"

namespace lanewise::text {

/// Tells a reply's reasoning from its answer as the text comes, and drops the markup between them.
/// It reads text, because a model may spell its tags in ordinary tokens.
class [[gnu::visibility("hidden")]] ReasoningParser {
 public:
  explicit ReasoningParser(const ReplyStart& start);

  /// Whether an added token is markup here, which `add` needs even if it is a control token. An
  /// ordinary one in the middle of a text is not: the model is speaking of the tag.
  bool is_markup(std::string_view name, bool is_control) const;

  /// Takes a token's characters. Those that may be the start of a tag are held back.
  TextPiece add(std::string_view text, bool is_markup);
  /// The same for text after which the answer has begun. It is not for reasoning, or Harmony.
  TextPiece begin_answer(std::string_view text);
  TextPiece finish(std::string_view text);

  bool is_reasoning() const { return place_ == Place::reasoning; }
  /// Whether it is in the header of a message of Harmony, and what it has read of that.
  bool is_in_header() const { return place_ == Place::header; }
  std::string_view header() const { return held_; }

 private:
  enum class Place : uint8_t { start, reasoning, answer, header };

  TextPiece take(bool is_last);
  /// Leaves the start once it is clear whether the held text opens reasoning.
  void read_opening(bool is_last);
  TextPiece add_in_harmony(std::string_view text, bool is_markup);
  void pass_tag(size_t end, Place next);

  Place place_ = Place::start;
  bool is_harmony_ = false;
  bool has_markup_ = false;   // Of Harmony.
  std::string_view closing_;  // The tag that ends the reasoning.
  std::string held_;
  size_t leading_blanks_ = 0;  // Of the held text, at the start.
  bool skips_newlines_ = false;
  bool has_text_ = false;  // Since the last tag, other than blanks.
};

}  // namespace lanewise::text
