// The tokens that open and close turns, which a template shows when it renders a sample chat.

#include <algorithm>

#include <lanewise/base/error.h>

#include "text/chat/reply_formats.h"
#include "text/tokenizer_parts.h"
#include "text/unicode/characters.h"

namespace lanewise::text {
namespace {

/// Empty if the template fails. Whoever chats is told what is wrong with it.
std::string sample_chat(const Tokenizer& tokenizer, const std::vector<ChatMessage>& messages) {
  try {
    return tokenizer.render_chat(messages, {.add_generation_prompt = false});
  } catch (const Error&) {
    return "";
  }
}

/// Those that a text spells out, but for the blank ones.
std::vector<Token> added_tokens_in(const Tokenizer& tokenizer, std::string_view text) {
  const Vocabulary& vocabulary = tokenizer.parts().codec->vocabulary;
  std::vector<Token> tokens = tokenizer.encode(text, {.markers = false});
  std::erase_if(tokens, [&](Token token) {
    const std::string_view name = vocabulary.text_of(token);
    return !vocabulary.is_added(token) || text.find(name) == std::string::npos ||
           skip_forward(name, 0, is_white_space) == name.size();
  });
  return tokens;
}

/// The added token with which the template follows an assistant's answer. One that also ends the
/// reasoning before the answer does not end the turn.
std::optional<Token> end_of_turn(const Tokenizer& tokenizer) {
  const std::string chat = sample_chat(
      tokenizer,
      {{"user", "Why?"}, {"assistant", "ANSWER", R"({"reasoning_content": "REASONING"})"}});
  const size_t answer = chat.rfind("ANSWER");
  if (answer == std::string::npos) return std::nullopt;
  const size_t reasoning = std::min(chat.rfind("REASONING", answer), answer);
  const std::string_view between = std::string_view(chat).substr(reasoning, answer - reasoning);
  for (const Token token : added_tokens_in(tokenizer, chat.substr(answer))) {
    if (between.find(tokenizer.parts().codec->vocabulary.text_of(token)) == std::string::npos)
      return token;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Token> turn_markers_of(const Tokenizer& tokenizer) {
  const std::string chat =
      sample_chat(tokenizer, {{"user", "FIRST"}, {"assistant", "ANSWER"}, {"user", "Why?"}});
  // What comes before the first message may be a system prompt that speaks of other tokens.
  std::vector<Token> tokens =
      added_tokens_in(tokenizer, chat.substr(std::min(chat.find("FIRST"), chat.size())));
  std::erase_if(tokens, [&](Token token) {
    return is_reasoning_tag(tokenizer.parts().codec->vocabulary.text_of(token));
  });
  return tokens;
}

std::vector<Token> stop_tokens_of(const Tokenizer& tokenizer) {
  std::vector<Token> stops = tokenizer.parts().stop_tokens;
  if (const std::optional<Token> end = end_of_turn(tokenizer)) stops.push_back(*end);
  const auto has = [&](std::string_view name) {
    return std::ranges::count(stops, tokenizer.find(name).value_or(-1)) > 0;
  };
  // Llama 3, Harmony, Gemma and GLM end a turn with another token if it calls a tool.
  for (const auto& [answer, call] : {std::pair("<|eot_id|>", "<|eom_id|>"),
                                     {"<|return|>", "<|call|>"},
                                     {"<turn|>", "<|tool_response>"},
                                     {"<|user|>", "<|observation|>"}}) {
    if (has(answer) && tokenizer.find(call)) stops.push_back(*tokenizer.find(call));
  }
  // In Harmony and Solar this one ends a message, and the reasoning is a message of its own.
  if (has("<|return|>") || (has("<|calls|>") && has("<|flush|>")))
    std::erase(stops, tokenizer.find("<|end|>").value_or(-1));
  return stops;
}

}  // namespace lanewise::text
