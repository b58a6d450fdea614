#include <algorithm>

#include "base/fail.h"
#include "text/codec.h"
#include "text/utf8.h"

namespace lanewise {
namespace text {
namespace {

void check_utf8(std::string_view what, std::string_view text) {
  if (const std::optional<size_t> at = first_invalid_byte(text)) {
    refuse("{} is not UTF-8: its byte {} is 0x{:02x}", what, *at, static_cast<uint8_t>(text[*at]));
  }
}

std::vector<Pattern> compiled(const Description& description) {
  constexpr size_t most_patterns = 64;  // Each is a level of recursion.
  if (description.patterns.size() > most_patterns)
    fail(ErrorCode::unsupported, "{}: it has more than {} patterns", description.source,
         most_patterns);
  std::vector<Pattern> patterns;
  for (const std::string& pattern : description.patterns)
    patterns.emplace_back(description.source, pattern);
  return patterns;
}

}  // namespace

Codec::Codec(const Description& description)
    : patterns(compiled(description)),
      vocabulary(description),
      composes(description.composes),
      before(description.before),
      after(description.after),
      chat(description.chat_template) {
  for (const std::vector<Token>& markers : {before, after}) {
    for (const Token token : markers) {
      if (vocabulary.kind_of(token) != TokenKind::unused) continue;
      fail(ErrorCode::bad_format, "{}: the token {} should go around each text, but does not exist",
           description.source, token);
    }
  }
  for (const auto& [name, kind] : description.tokens) {
    if (kind >= TokenKind::added && first_invalid_byte(name))
      fail(ErrorCode::bad_format, "{}: an added token is not UTF-8", description.source);
  }
}

void Codec::encode(std::string_view text, bool control_tokens, std::vector<Token>& tokens) const {
  size_t done = 0;
  const auto encode_up_to = [&](size_t end) {
    const std::string_view plain = text.substr(done, end - done);
    encode_words(composes ? composed(plain) : plain, patterns, tokens);
  };
  for (size_t at = 0; at < text.size();) {
    const std::optional<Token> added = vocabulary.added_at_start_of(text.substr(at));
    const size_t next = at + (added ? vocabulary.bytes_of(*added).size() : 1);
    if (added && (control_tokens || vocabulary.kind_of(*added) != TokenKind::control)) {
      encode_up_to(at);
      tokens.push_back(*added);
      done = next;
    }
    at = next;
  }
  encode_up_to(text.size());
}

void Codec::encode_words(std::string_view text, std::span<const Pattern> splitters,
                         std::vector<Token>& tokens) const {
  if (splitters.empty()) return vocabulary.encode_word(text, tokens);
  splitters[0].split(
      text, [&](std::string_view piece) { encode_words(piece, splitters.subspan(1), tokens); });
}

Tokenizer make_tokenizer(const Description& description) {
  return Tokenizer(std::make_shared<const Codec>(description));
}

}  // namespace text

int64_t Tokenizer::size() const { return codec_->vocabulary.size(); }

std::optional<Token> Tokenizer::find(std::string_view text) const {
  return codec_->vocabulary.find(text);
}

std::vector<Token> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  text::check_utf8("the text", text);
  std::vector<Token> tokens;
  codec_->encode(text, options.control_tokens, tokens);
  if (!options.markers) return tokens;
  const std::vector<Token>& before = codec_->before;
  if (std::ranges::mismatch(before, tokens).in1 != before.end())
    tokens.insert(tokens.begin(), before.begin(), before.end());
  tokens.insert(tokens.end(), codec_->after.begin(), codec_->after.end());
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens, const DecodeOptions& options) const {
  TextStream stream(*this, options);
  std::string text;
  for (const Token token : tokens) text += stream.add(token).text;
  return text + stream.finish().text;
}

std::string_view Tokenizer::chat_format() const { return codec_->chat.name(); }

std::vector<Token> Tokenizer::encode_chat(const std::vector<ChatMessage>& messages) const {
  for (const ChatMessage& message : messages) text::check_utf8("a message", message.content);
  std::vector<Token> tokens = codec_->chat.has_markers() ? codec_->before : std::vector<Token>{};
  for (const auto& [text, is_control] : codec_->chat.prompt(messages)) {
    if (!is_control) {
      codec_->encode(text, false, tokens);
    } else if (const std::optional<Token> token = find(text)) {
      tokens.push_back(*token);
    } else {
      fail(ErrorCode::bad_format, "the {} format needs the token {}, which the model lacks",
           chat_format(), text);
    }
  }
  return tokens;
}

}  // namespace lanewise
