#include "text/chat/reply_formats.h"

#include <algorithm>

namespace lanewise::text {
namespace {

using Body = CallFormat::Body;

constexpr ParameterTags qwen_tags{
    .opening = "<parameter=$>", .closing = "</parameter>", .is_padded = true, .end = "</function>"};

constexpr ParameterTags glm_tags{.opening = "<arg_key>$</arg_key>~<arg_value>",
                                 .closing = "</arg_value>",
                                 .end = "</tool_call>"};

constexpr ParameterTags dsml_tags{.opening = R"(<｜DSML｜parameter name="$" string="false">)",
                                  .string_opening = R"(<｜DSML｜parameter name="$" string="true">)",
                                  .closing = "</｜DSML｜parameter>",
                                  .end = "</｜DSML｜invoke>"};

/// The first whose signs a template has is its format.
constexpr auto call_formats = std::to_array<CallFormat>({
    // gpt-oss
    {.signs = {"<|channel|>", "<|call|>"},
     .head = "<|channel|>commentary to=functions.$ <|constrain|>json<|message|>",
     .other_head = " to=functions.$<|channel|>commentary json<|message|>",
     .is_harmony = true},
    // Gemma 4
    {.signs = {"<|tool_call>"},
     .head = "<|tool_call>~call:$",
     .tail = "<tool_call|>",
     .style = "gemma",
     .quote = R"(<|"|>)"},
    // DeepSeek V3.2
    {.signs = {"｜DSML｜", "function_calls>"},
     .opening = "<｜DSML｜function_calls>\n",
     .head = "<｜DSML｜invoke name=\"$\">\n",
     .body = Body::tags,
     .tail = "\n",
     .closing = "</｜DSML｜function_calls>",
     .style = "deepseek_xml",
     .tags = dsml_tags},
    // DeepSeek V4
    {.signs = {"｜DSML｜", "tool_calls>"},
     .opening = "<｜DSML｜tool_calls>\n",
     .head = "<｜DSML｜invoke name=\"$\">\n",
     .body = Body::tags,
     .tail = "\n",
     .closing = "</｜DSML｜tool_calls>",
     .style = "deepseek_xml",
     .tags = dsml_tags},
    // DeepSeek R1 and V3
    {.signs = {"<｜tool▁call▁begin｜>", "```json"},
     .opening = "<｜tool▁calls▁begin｜>~",
     .head = "<｜tool▁call▁begin｜>function<｜tool▁sep｜>$\n```json\n",
     .tail = "\n```~<｜tool▁call▁end｜>",
     .separator = "\n",
     .closing = "<｜tool▁calls▁end｜>"},
    // DeepSeek V3.1
    {.signs = {"<｜tool▁call▁begin｜>"},
     .opening = "<｜tool▁calls▁begin｜>~",
     .head = "<｜tool▁call▁begin｜>$<｜tool▁sep｜>",
     .tail = "<｜tool▁call▁end｜>",
     .closing = "<｜tool▁calls▁end｜>"},
    // GLM 4.7
    {.signs = {"<tool_call>", "</arg_key><arg_value>"},
     .head = "<tool_call>~$",
     .body = Body::tags,
     .style = "glm_xml",
     .tags = glm_tags},
    // GLM 4.5 and 4.6
    {.signs = {"<tool_call>", "<arg_key>"},
     .head = "<tool_call>~$\n",
     .body = Body::tags,
     .separator = "\n",
     .style = "glm_xml",
     .tags = glm_tags},
    // Qwen3-Coder and Qwen3.5
    {.signs = {"<tool_call>", "<parameter="},
     .head = "<tool_call>\n<function=$>\n",
     .other_head = "<function=$>",
     .body = Body::tags,
     .tail = "\n</tool_call>",
     .separator = "\n",
     .style = "qwen_xml",
     .tags = qwen_tags},
    // Apriel
    {.signs = {"<tool_calls>["},
     .opening = "<tool_calls>~[~",
     .head = "{",
     .body = Body::envelope,
     .separator = ", ",
     .closing = "]~</tool_calls>"},
    // Hermes, Qwen2.5 and Qwen3
    {.signs = {"<tool_call>"},
     .head = "<tool_call>\n{",
     .body = Body::envelope,
     .tail = "\n</tool_call>",
     .separator = "\n"},
    // Mistral Small 3.2
    {.signs = {"[TOOL_CALLS]", "[CALL_ID]"},
     .head = "[TOOL_CALLS]~$[CALL_ID]*[ARGS]",
     .other_head = "[TOOL_CALLS]~$[ARGS]"},
    // Devstral and Ministral 3
    {.signs = {"[TOOL_CALLS]", "[ARGS]"},
     .head = "[TOOL_CALLS]~$[ARGS]",
     .other_head = "[TOOL_CALLS]~$[CALL_ID]*[ARGS]"},
    // Mistral 7B and Nemo
    {.signs = {"[TOOL_CALLS]"},
     .opening = "[TOOL_CALLS]~[~",
     .head = "{",
     .body = Body::envelope,
     .separator = ", ",
     .closing = "]"},
    // Llama 3
    {.signs = {"<|start_header_id|>", R"("parameters": )"},
     .head = "{",
     .other_head = "<|python_tag|>~{",
     .body = Body::envelope,
     .separator = "; ",
     .arguments_key = "parameters"},
});

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

bool is_reasoning_tag(std::string_view name) {
  return std::ranges::any_of(reasoning_tags, [&](const ReasoningTags& tags) {
    return name == tags.closing || name == tags.opening ||
           (name.ends_with('>') && tags.opening.starts_with(name));
  });
}

ReplyStart::ReplyStart(std::string_view prompt) {
  prompt = prompt.substr(0, prompt.find_last_not_of(" \t\n") + 1);
  is_harmony = prompt.ends_with("<|start|>assistant");
  for (const ReasoningTags& tags : reasoning_tags) {
    if (prompt.ends_with(tags.opening)) opened = &tags;
    has_closed |= prompt.ends_with(tags.closing);
  }
}

bool CallFormat::has_marker(std::string_view name) const {
  const std::array markup = {opening, head,         other_head,   tail,    closing,
                             quote,   tags.opening, tags.closing, tags.end};
  return !name.empty() &&
         std::ranges::any_of(markup, [&](auto pattern) { return has_part(pattern, name); });
}

bool is_argument_marker(std::string_view name) {
  return !name.empty() && std::ranges::any_of(call_formats, [&](const CallFormat& format) {
    return has_part(format.quote, name) || has_part(format.tags.opening, name) ||
           has_part(format.tags.closing, name);
  });
}

const CallFormat* call_format_of(std::string_view chat_template, const ReplyStart& start) {
  const CallFormat* format = call_format_of(chat_template);
  return format != nullptr && format->is_harmony == start.is_harmony ? format : nullptr;
}

const CallFormat* call_format_of(std::string_view chat_template) {
  for (const CallFormat& format : call_formats) {
    if (std::ranges::all_of(format.signs, [&](auto sign) { return has_part(chat_template, sign); }))
      return &format;
  }
  return nullptr;
}

}  // namespace lanewise::text
