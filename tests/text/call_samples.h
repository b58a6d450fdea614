#pragma once

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <lanewise/text/tokenizer.h>

#include "text/description.h"

// A reply with calls in each format, and a tokenizer for it, for the tests and the fuzzer.

namespace lanewise::text::samples {

inline constexpr std::string_view tools = R"([
  {"type": "function", "function": {"name": "find", "parameters": {
    "type": "object", "required": ["zip", "days"], "additionalProperties": false,
    "$defs": {"unit": {"enum": ["C", "F"]}},
    "properties": {
      "zip": {"type": "string"},
      "days": {"anyOf": [{"type": "integer", "minimum": 0, "maximum": 99}, {"type": "null"}]},
      "unit": {"$ref": "#/$defs/unit"},
      "flags": {"type": "array", "items": {"type": "boolean"}, "maxItems": 2}}}}},
  {"name": "find_time"}])";

/// Of the first call of each sample. The second is of `find_time`, and has none.
inline constexpr std::string_view arguments =
    R"({"zip":"00501 é\n\"<","days":30,"unit":"C","flags":[true,false]})";

struct Family {
  std::string_view name;
  std::string_view signs;  ///< What its chat template has.
  std::vector<std::string> markers;
  std::string reply;
  size_t calls = 2;
  std::string_view prompt = "Hi";
};

inline void PrintTo(const Family& family, std::ostream* out) { *out << family.name; }

inline const std::string zip = "00501 é\n\"<";

inline std::string glm(std::string_view gap) {
  return fmt::format(
      "<tool_call>find{0}<arg_key>zip</arg_key>{0}<arg_value>{1}</arg_value>{0}"
      "<arg_key>days</arg_key>{0}<arg_value>30</arg_value>{0}"
      "<arg_key>unit</arg_key>{0}<arg_value>C</arg_value>{0}"
      "<arg_key>flags</arg_key>{0}<arg_value>[true, false]</arg_value>{0}</tool_call>{0}"
      "<tool_call>find_time{0}</tool_call>",
      gap, zip);
}

inline std::string dsml(std::string_view block) {
  return fmt::format(
      "<{0}{1}>\n<{0}invoke name=\"find\">\n"
      "<{0}parameter name=\"zip\" string=\"true\">{2}</{0}parameter>\n"
      "<{0}parameter name=\"days\" string=\"false\">30</{0}parameter>\n"
      "<{0}parameter name=\"unit\" string=\"true\">C</{0}parameter>\n"
      "<{0}parameter name=\"flags\" string=\"false\">[true, false]</{0}parameter>\n"
      "</{0}invoke>\n<{0}invoke name=\"find_time\">\n</{0}invoke>\n</{0}{1}>",
      "｜DSML｜", block, zip);
}

inline std::vector<Family> families() {
  const std::string json =
      R"({"zip": "00501 é\n\"<", "days": 30, "unit": "C", "flags": [true, false]})";
  const std::vector<std::string> tags = {"<tool_call>", "</tool_call>"};
  const std::vector<std::string> glm_tags = {"<tool_call>", "</tool_call>", "<arg_key>",
                                             "</arg_key>",  "<arg_value>",  "</arg_value>"};
  const std::vector<std::string> mistral = {"[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"};
  const std::vector<std::string> deepseek = {"<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>",
                                             "<｜tool▁sep｜>", "<｜tool▁call▁end｜>",
                                             "<｜tool▁calls▁end｜>"};
  return {
      {"hermes", "<tool_call>", tags,
       "<tool_call>\n{\"name\": \"find\", \"arguments\": " + json + "}\n</tool_call>\n" +
           "<tool_call>\n{\"name\": \"find_time\", \"arguments\": {}}\n</tool_call>"},
      {"qwen_xml", "<tool_call><parameter=", tags,
       "<tool_call>\n<function=find>\n<parameter=zip>\n" + zip + "\n</parameter>\n" +
           "<parameter=days>\n30\n</parameter>\n<parameter=unit>\nC\n</parameter>\n"
           "<parameter=flags>\n[true, false]\n</parameter>\n</function>\n</tool_call>\n"
           "<tool_call>\n<function=find_time>\n</function>\n</tool_call>"},
      {"llama",
       R"(<|start_header_id|> "parameters": )",
       {"<|python_tag|>"},
       R"(<|python_tag|>{"name": "find", "parameters": )" + json +
           R"(}; {"name": "find_time", "parameters": {}})"},
      {"mistral_list", "[TOOL_CALLS]", mistral,
       R"([TOOL_CALLS][{"name": "find", "arguments": )" + json +
           R"(}, {"name": "find_time", "arguments": {}}])"},
      {"apriel",
       "<tool_call><tool_calls>[",
       {"<tool_calls>", "</tool_calls>"},
       R"(<tool_calls>[{"name": "find", "arguments": )" + json +
           R"(}, {"name": "find_time", "arguments": {}}]</tool_calls>)"},
      {"mistral_args", "[TOOL_CALLS][ARGS]", mistral,
       "[TOOL_CALLS]find[ARGS]" + json + "[TOOL_CALLS]find_time[ARGS]{}"},
      {"mistral_ids", "[TOOL_CALLS][CALL_ID][ARGS]", mistral,
       "[TOOL_CALLS]find[CALL_ID]a1b2c3d4e[ARGS]" + json +
           "[TOOL_CALLS]find_time[CALL_ID]ABCDEFGHI[ARGS]{}"},
      {"deepseek_r1", "<｜tool▁call▁begin｜>```json", deepseek,
       fmt::format("{0}{1}function{2}find\n```json\n{5}\n```{3}\n"
                   "{1}function{2}find_time\n```json\n{{}}\n```{3}{4}",
                   deepseek[0], deepseek[1], deepseek[2], deepseek[3], deepseek[4], json)},
      {"deepseek_v31", "<｜tool▁call▁begin｜>", deepseek,
       fmt::format("{0}{1}find{2}{5}{3}{1}find_time{2}{{}}{3}{4}", deepseek[0], deepseek[1],
                   deepseek[2], deepseek[3], deepseek[4], json)},
      {"deepseek_v32", "<｜DSML｜function_calls>", {"｜DSML｜"}, dsml("function_calls")},
      {"deepseek_v4", "<｜DSML｜tool_calls>", {"｜DSML｜"}, dsml("tool_calls")},
      {"glm_46", "<tool_call><arg_key>", glm_tags, glm("\n")},
      {"glm_47", "<tool_call></arg_key><arg_value>", glm_tags, glm("")},
      {"gemma",
       "<|tool_call>",
       {"<|tool_call>", "<tool_call|>", R"(<|"|>)"},
       R"(<|tool_call>call:find{zip:<|"|>)" + zip +
           R"(<|"|>,days:30,unit:<|"|>C<|"|>,flags:[true,false]}<tool_call|>)"
           "<|tool_call>call:find_time{}<tool_call|>"},
      {"harmony",
       "<|channel|><|call|>",
       {"<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>"},
       "<|channel|>commentary to=functions.find <|constrain|>json<|message|>" + json,
       1,
       "<|start|>assistant"},
  };
}

inline Family family(std::string_view name) {
  const std::vector<Family> all = families();
  return *std::ranges::find(all, name, &Family::name);
}

enum class Markers : uint8_t { control, added, spelled };

/// Harmony's markers are always tokens.
inline std::vector<Markers> marker_kinds(const Family& family) {
  if (family.name == "harmony") return {Markers::control, Markers::added};
  return {Markers::control, Markers::added, Markers::spelled};
}

inline constexpr Token stop_token = 256;

/// It has a token for each byte, with the byte's value as its id, and then the stop token, the
/// tags of reasoning and the markers. The `words` follow as the last tokens, in their order.
inline Tokenizer tokenizer_of(const Family& family, Markers markers,
                              const std::vector<std::string>& words = {}) {
  std::vector<std::string> bytes;
  for (int byte = 0; byte < 256; ++byte) bytes.push_back(fmt::format("<0x{:02X}>", byte));
  Description description{.source = "the sample", .pieces = {bytes.begin(), bytes.end()}};
  const auto add = [&](const std::string& text, bool is_control) {
    const auto id = static_cast<Token>(bytes.size() + description.added.size());
    description.added.push_back({.text = text, .id = id, .is_control = is_control});
  };
  add("<stop>", true);
  if (markers != Markers::spelled) {
    for (const char* tag : {"<think>", "</think>"}) add(tag, markers == Markers::control);
    for (const std::string& marker : family.markers) add(marker, markers == Markers::control);
  }
  description.pieces.resize(bytes.size() + description.added.size());
  description.pieces.insert(description.pieces.end(), words.begin(), words.end());
  description.words.has_byte_fallback = true;
  description.decoders = {byte_decoder()};
  description.stop_tokens = {stop_token};
  description.chat_templates["default"] = {
      "the sample", fmt::format("{{# {} </think> #}}{{{{ tools }}}}", family.signs)};
  return make_tokenizer(description);
}

inline std::vector<TextPiece> pieces_of(const Tokenizer& tokenizer, std::string_view prompt,
                                        std::span<const Token> tokens, std::string_view its_tools) {
  TextStream stream = TextStream::of_reply(tokenizer, tokenizer.encode(prompt), its_tools);
  std::vector<TextPiece> pieces;
  for (const Token token : tokens) pieces.push_back(stream.add(token));
  pieces.push_back(stream.finish());
  return pieces;
}

/// A stream, joined.
struct Parsed {
  std::string reasoning;
  std::string content;
  std::vector<std::pair<std::string, std::string>> calls;  ///< Names and arguments.

  bool operator==(const Parsed&) const = default;
};

/// Throws if a call's pieces are out of order, or its name is not in the first of them alone.
inline Parsed joined(const std::vector<TextPiece>& pieces) {
  Parsed parsed;
  for (const TextPiece& piece : pieces) {
    (piece.is_reasoning ? parsed.reasoning : parsed.content) += piece.text;
    for (const ToolCallPiece& call : piece.calls) {
      if (!call.name.empty()) parsed.calls.emplace_back(call.name, "");
      if (call.index + 1 != std::ssize(parsed.calls)) throw std::logic_error("a wrong index");
      parsed.calls.back().second += call.arguments;
    }
  }
  return parsed;
}

}  // namespace lanewise::text::samples
