#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <lanewise/base/error.h>

#include "grammar/backend.h"
#include "text/description.h"

namespace lanewise {

inline constexpr Token end_token = 256;
inline constexpr Token think_token = 257;
inline constexpr Token end_think_token = 258;
/// That of a model, which is larger than its tokenizer's.
inline constexpr int64_t padded_vocabulary = 288;

/// In SentencePiece's manner, it drops the space before a text's first word. Each byte's token has
/// the byte's value as its id. Three control tokens follow, and then some words.
inline Tokenizer small_tokenizer(const std::string& last_word = "\"]") {
  std::vector<std::string> pieces;
  for (int byte = 0; byte < 256; ++byte) pieces.push_back(fmt::format("<0x{:02X}>", byte));
  pieces.insert(pieces.end(), {"", "", "", "▁a", "▁{", "ab", "\":", "\",", "\"}", "{\"", "12", "é",
                               "true", "null", "▁▁", "\\n", last_word});
  text::Description description{.source = "the test", .pieces = {pieces.begin(), pieces.end()}};
  for (const char* name : {"<end>", "<think>", "</think>"}) {
    const auto id = static_cast<Token>(end_token + description.added.size());
    description.added.push_back({.text = name, .id = id, .is_control = true});
  }
  description.words.has_byte_fallback = true;
  description.decoders = {text::replace_decoder("▁", " "), text::byte_decoder(),
                          text::strip_decoder(" ", 1, false)};
  description.stop_tokens = {end_token};
  description.chat_templates["default"] = {
      "the test",
      "{# </think> <tool_call> </tool_call> #}{{ tools }}{{ messages[0].content }}"
      "{% if think %}<think>{% endif %}"};
  return text::make_tokenizer(description);
}

/// Skips its tests in a build without grammars.
class WithGrammars : public testing::Test {
 protected:
  void SetUp() override {
    try {
      const grammar::TokenTable table(small_tokenizer(), padded_vocabulary);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      GTEST_SKIP() << error.what();
    }
  }
};

}  // namespace lanewise
