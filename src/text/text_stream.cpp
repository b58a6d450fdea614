#include <algorithm>
#include <utility>

#include "text/chat/reply_parser.h"
#include "text/tokenizer_parts.h"
#include "text/unicode/utf8.h"

namespace lanewise {

TextStream::TextStream(Tokenizer tokenizer, const DecodeOptions& options)
    : tokenizer_(std::move(tokenizer)), options_(options) {}
TextStream::TextStream(TextStream&& other) noexcept = default;
TextStream& TextStream::operator=(TextStream&& other) noexcept = default;
TextStream::~TextStream() = default;

TextStream TextStream::of_continuation(Tokenizer tokenizer, std::span<const Token> prompt) {
  TextStream stream(std::move(tokenizer));
  const text::Vocabulary& vocabulary = stream.tokenizer_.parts().codec->vocabulary;
  stream.opens_text_ =
      std::ranges::all_of(prompt, [&](Token token) { return vocabulary.is_control(token); });
  return stream;
}

TextStream TextStream::of_reply(Tokenizer tokenizer, std::span<const Token> prompt,
                                std::string_view tools) {
  auto reply = std::make_unique<text::ReplyParser>(text::start_of_reply(tokenizer, prompt),
                                                   tokenizer.parts().templates.source(true),
                                                   text::read_tools(tools));
  TextStream stream(std::move(tokenizer), {.control_tokens = false});
  stream.reply_ = std::move(reply);
  return stream;
}

TextPiece TextStream::add(Token token) {
  using Role = text::ReplyParser::Role;
  const text::Codec& codec = *tokenizer_.parts().codec;
  const std::string_view name = codec.vocabulary.text_of(token);
  const bool is_control = codec.vocabulary.is_control(token);
  Role role = is_control && !options_.control_tokens ? Role::hidden : Role::text;
  if (reply_ && codec.vocabulary.is_added(token)) role = reply_->role_of_added(name, is_control);
  const bool is_markup = role != Role::text && role != Role::hidden;
  if (role == Role::text && !name.empty())
    held_ += codec.decode(token, std::exchange(opens_text_, false));
  std::string characters = text::take_characters(held_, is_markup);
  return reply_ ? reply_->add(characters, role, is_markup ? name : "")
                : TextPiece{std::move(characters)};
}

TextPiece TextStream::finish() {
  std::string characters = text::take_characters(held_, true);
  return reply_ ? reply_->finish(characters) : TextPiece{std::move(characters)};
}

}  // namespace lanewise
