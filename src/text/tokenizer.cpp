#include <algorithm>
#include <optional>

#include "text/tokenizer_parts.h"
#include "text/unicode/utf8.h"

namespace lanewise {
namespace text {
namespace {

std::vector<Token> tokens_of(const Tokenizer& tokenizer, const Prompt& prompt) {
  std::optional<std::vector<Token>> markers;  // Most prompts have no token to ask about.
  const auto marks_turns = [&](Token token) {
    if (!markers) markers = turn_markers_of(tokenizer);
    return std::ranges::count(*markers, token) > 0;
  };
  std::vector<Token> tokens;
  tokenizer.parts().codec->encode_prompt(prompt.text, prompt.is_foreign, marks_turns, tokens);
  return tokens;
}

}  // namespace

Tokenizer make_tokenizer(const Description& description) {
  return Tokenizer(std::make_shared<const TokenizerParts>(
      TokenizerParts{std::make_shared<const Codec>(description),
                     ChatTemplates(description.chat_templates, description.named_tokens),
                     description.stop_tokens}));
}

Tokenizer with_templates(const Tokenizer& tokenizer, ChatTemplates templates) {
  const TokenizerParts& parts = tokenizer.parts();
  return Tokenizer(std::make_shared<const TokenizerParts>(
      TokenizerParts{parts.codec, std::move(templates), parts.stop_tokens}));
}

ReplyStart start_of_reply(const Tokenizer& tokenizer, std::span<const Token> prompt) {
  constexpr size_t telling_tokens = 64;
  return ReplyStart(prompt.empty() && !tokenizer.chat_template().empty()
                        ? tokenizer.render_chat({{"user", "Why?"}})
                        : tokenizer.decode(prompt.last(std::min(prompt.size(), telling_tokens))));
}

std::vector<Token> prompt_to_answer(const Tokenizer& tokenizer,
                                    const std::vector<ChatMessage>& messages,
                                    const ChatOptions& options) {
  return tokens_of(tokenizer, tokenizer.parts().templates.render_whole(messages, options));
}

}  // namespace text

int64_t Tokenizer::size() const { return parts_->codec->vocabulary.size(); }

std::optional<Token> Tokenizer::find(std::string_view text) const {
  return parts_->codec->vocabulary.find(text);
}

std::vector<Token> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  const text::Codec& codec = *parts_->codec;
  text::check_utf8("the text", text);
  std::vector<Token> tokens;
  codec.encode(text, options.control_tokens, tokens);
  if (!options.markers) return tokens;
  if (std::ranges::mismatch(codec.before, tokens).in1 != codec.before.end())
    tokens.insert(tokens.begin(), codec.before.begin(), codec.before.end());
  tokens.insert(tokens.end(), codec.after.begin(), codec.after.end());
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens, const DecodeOptions& options) const {
  TextStream stream(*this, options);
  std::string text;
  for (const Token token : tokens) text += stream.add(token).text;
  return text + stream.finish().text;
}

std::string_view Tokenizer::chat_template() const { return parts_->templates.default_source(); }

std::string Tokenizer::render_chat(const std::vector<ChatMessage>& messages,
                                   const ChatOptions& options) const {
  return parts_->templates.render(messages, options).text;
}

std::vector<Token> Tokenizer::encode_chat(const std::vector<ChatMessage>& messages,
                                          const ChatOptions& options) const {
  return text::tokens_of(*this, parts_->templates.render(messages, options));
}

}  // namespace lanewise
