#include "text/chat.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/fail.h"
#include "text/utf8.h"

namespace lanewise::text {
namespace {

constexpr auto none = std::string_view::npos;

/// With the newlines and the backslashes of its string literals as themselves.
std::string unescaped(std::string_view chat_template) {
  std::string text;
  for (size_t at = 0; at < chat_template.size(); ++at) {
    const std::string_view two = chat_template.substr(at, 2);
    text += two == "\\n" ? '\n' : two[0];
    if (two == "\\n" || two == R"(\\)") ++at;
  }
  return text;
}

/// A system message that the template spells out.
std::optional<std::string> literal_system_message(std::string_view text) {
  constexpr std::string_view opening = "<|im_start|>system\n";
  for (size_t at = 0; (at = text.find(opening, at)) != none;) {
    at += opening.size();
    const std::string_view content = text.substr(at, text.find("<|im_end|>", at) - at);
    const bool has_code =
        content.find("{{") != none || content.find("{%") != none || content.find("}}") != none;
    if (content.find_first_of("'\"") != 0 && !has_code) return std::string(content);
  }
  return std::nullopt;
}

/// Whether the template writes nothing but a blank line after the developer's message.
bool has_blank_line_after_instructions(std::string_view text) {
  constexpr std::string_view message = "developer_message }}";
  const size_t at = text.find(message);
  return at != none && trimmed(text.substr(at + message.size())).starts_with("{{- \"\n\n\"");
}

std::tm today() {
  const std::time_t now = std::time(nullptr);
  std::tm date{};
  localtime_r(&now, &date);
  return date;
}

/// As in "26 Jul 2024", whatever the locale.
std::string in_words(const std::tm& date) {
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  return fmt::format("{:02} {} {}", date.tm_mday, months.substr(size_t{3} * date.tm_mon, 3),
                     date.tm_year + 1900);
}

std::string_view without_reasoning(std::string_view content) {
  constexpr std::string_view closing = "</think>";
  const size_t at = content.rfind(closing);
  if (at == none) return content;
  return content.substr(
      std::min(content.find_first_not_of('\n', at + closing.size()), content.size()));
}

void check_roles(const std::vector<ChatMessage>& messages) {
  for (size_t i = 0; i < messages.size(); ++i) {
    const std::string& role = messages[i].role;
    if (role == "user" || role == "assistant" || (role == "system" && i == 0)) continue;
    refuse("encode_chat: message {} has the role '{}', but must be {}user or assistant", i, role,
           i == 0 ? "system, " : "");
  }
  if (messages.empty() || messages.back().role != "user")
    refuse("encode_chat: the last message must be a user's");
}

bool has_system(const std::vector<ChatMessage>& messages) { return messages[0].role == "system"; }

}  // namespace

class ChatFormat::Writer {
 public:
  Writer& control(std::string_view name) {
    segments.push_back({std::string(name), true});
    return *this;
  }

  Writer& text(std::string_view more) {
    if (segments.empty() || segments.back().is_control) segments.emplace_back();
    segments.back().text += more;
    return *this;
  }

  std::vector<Segment> segments;
};

ChatFormat::ChatFormat(std::string_view chat_template) {
  const std::string text = unescaped(chat_template);
  const auto has = [&](std::string_view words) { return text.find(words) != none; };
  if (!text.empty()) kind_ = Kind::unknown;
  if (has("<|im_start|>")) kind_ = Kind::chatml;
  if (has("<|start_header_id|>")) kind_ = Kind::llama3;
  if (has("<|channel|>")) kind_ = Kind::harmony;
  has_markers_ = kind_ == Kind::chatml && has("bos_token");
  opens_reasoning_ = has("<|im_start|>assistant\n<think>\n'");
  drops_old_reasoning_ = has("split('</think>')");
  states_dates_ = has("Cutting Knowledge Date");
  reads_clock_ = has("strftime_now");
  ends_instructions_with_blank_line_ = has_blank_line_after_instructions(text);
  default_system_ = literal_system_message(text);
}

std::string_view ChatFormat::name() const {
  constexpr auto names =
      std::to_array<std::string_view>({"", "unknown", "chatml", "llama3", "harmony"});
  return names.at(static_cast<size_t>(kind_));
}

std::vector<Segment> ChatFormat::prompt(const std::vector<ChatMessage>& messages) const {
  if (kind_ == Kind::none || kind_ == Kind::unknown) {
    fail(ErrorCode::unsupported, "the model {}; give it a raw prompt instead",
         kind_ == Kind::none ? "has no chat template"
                             : "has a chat template that is not ChatML, Llama 3 or Harmony");
  }
  check_roles(messages);
  Writer out;
  if (kind_ == Kind::chatml) write_chatml(out, messages);
  if (kind_ == Kind::llama3) write_llama3(out, messages);
  if (kind_ == Kind::harmony) write_harmony(out, messages);
  return std::move(out.segments);
}

void ChatFormat::write_chatml(Writer& out, const std::vector<ChatMessage>& messages) const {
  const auto open = [&](std::string_view role) -> Writer& {
    return out.control("<|im_start|>").text(role).text("\n");
  };
  const auto write = [&](std::string_view role, std::string_view content) {
    open(role).text(content).control("<|im_end|>").text("\n");
  };
  if (default_system_ && !has_system(messages)) write("system", *default_system_);
  for (const auto& [role, content] : messages)
    write(role, role == "assistant" && drops_old_reasoning_ ? without_reasoning(content) : content);
  open("assistant");
  if (opens_reasoning_) out.control("<think>").text("\n");
}

void ChatFormat::write_llama3(Writer& out, const std::vector<ChatMessage>& messages) const {
  const auto open = [&](std::string_view role) -> Writer& {
    return out.control("<|start_header_id|>").text(role).control("<|end_header_id|>").text("\n\n");
  };
  out.control("<|begin_of_text|>");
  if (states_dates_) {
    open("system")
        .text("Cutting Knowledge Date: December 2023\nToday Date: ")
        .text(reads_clock_ ? in_words(today()) : "26 Jul 2024")
        .text("\n\n")
        .text(has_system(messages) ? trimmed(messages[0].content) : "")
        .control("<|eot_id|>");
  }
  for (const auto& [role, content] : messages) {
    if (role != "system" || !states_dates_) open(role).text(trimmed(content)).control("<|eot_id|>");
  }
  open("assistant");
}

void ChatFormat::write_harmony(Writer& out, const std::vector<ChatMessage>& messages) const {
  const auto write = [&](std::string_view role, std::string_view content) {
    out.control("<|start|>").text(role);
    if (role == "assistant") out.control("<|channel|>").text("final");
    out.control("<|message|>").text(content).control("<|end|>");
  };
  const std::tm date = today();
  write("system",
        fmt::format("You are ChatGPT, a large language model trained by OpenAI.\n"
                    "Knowledge cutoff: 2024-06\nCurrent date: {}-{:02}-{:02}\n\n"
                    "Reasoning: medium\n\n"
                    "# Valid channels: analysis, commentary, final. Channel must be included for "
                    "every message.",
                    date.tm_year + 1900, date.tm_mon + 1, date.tm_mday));
  for (const auto& [role, content] : messages) {
    if (role != "system") {
      write(role, content);
    } else if (!content.empty()) {
      write("developer",
            "# Instructions\n\n" + content + (ends_instructions_with_blank_line_ ? "\n\n" : ""));
    }
  }
  out.control("<|start|>").text("assistant");
}

}  // namespace lanewise::text
