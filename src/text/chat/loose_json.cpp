#include "text/chat/loose_json.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "text/unicode/utf8.h"

namespace lanewise::text {
namespace {

constexpr std::string_view escape_letters = R"("\nrtbf)";
constexpr std::string_view escaped_bytes = "\"\\\n\r\t\b\f";
constexpr std::string_view replacement_character = "\ufffd";

bool is_in_word(char c) {
  return is_ascii(c) && (std::isalnum(c) != 0 || c == '-' || c == '+' || c == '.' || c == '_');
}

bool is_in_bare_key(char c) {
  return std::string_view("{}[]<,:\"\n").find(c) == std::string_view::npos;
}

}  // namespace

void append_escaped(std::string& json, std::string_view text) {
  for (const char c : text) {
    if (const size_t known = escaped_bytes.find(c); known != std::string::npos) {
      (json += '\\') += escape_letters[known];
    } else if (is_ascii(c) && c < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
}

std::optional<std::string> json_scalar(std::string_view word) {
  if (word == "True" || word == "False") return ascii_lower(word);
  if (word == "None") return "null";
  if (std::ranges::all_of(word, is_in_word) && nlohmann::json::accept(word))
    return std::string(word);
  return std::nullopt;
}

Step LooseJson::end_value() {
  place_ = Place::after;
  return closers_.empty() ? Step::done : Step::more;
}

Step LooseJson::end_container(char c, std::string& json) {
  if (!closers_.ends_with(c)) return Step::failed;
  closers_.pop_back();
  lead_.clear();
  json += c;
  return end_value();
}

void LooseJson::begin_string(Place place, std::string& json) {
  place_ = place;
  if (!is_key_) json += std::exchange(lead_, "");
  target(json) += '"';
}

Step LooseJson::end_string(std::string& json) {
  target(json) += '"';
  place_ = Place::colon;
  return is_key_ ? Step::more : end_value();
}

Step LooseJson::begin_item(char c, std::string& json) {
  if (is_blank(c)) return Step::more;
  if (c == (is_key_ ? '}' : ']')) return end_container(c, json);
  if (c == '"' || c == '\'') {
    quote_ = c;
    begin_string(Place::string, json);
  } else if (!is_key_ && (c == '{' || c == '[')) {
    json += std::exchange(lead_, "") + c;
    closers_ += c == '{' ? '}' : ']';
    is_key_ = c == '{';
  } else if (raw_quote_.starts_with(c)) {
    place_ = Place::quote;
    held_ = c;
  } else if (is_key_ ? is_in_bare_key(c) : is_in_word(c)) {
    place_ = is_key_ ? Place::bare_key : Place::word;
    held_ = c;
  } else {
    return Step::failed;
  }
  return Step::more;
}

/// An escape that JSON lacks, such as a regex's \d, is kept as text.
void LooseJson::add_to_escape(char c, std::string& out) {
  held_ += c;
  if (held_.size() < 6 && held_.starts_with("\\u")) return;
  const std::string escape = std::exchange(held_, "");
  const char32_t high = std::exchange(high_surrogate_, 0);
  char32_t unit = escape[1] == 'u' ? std::stoi(escape.substr(2), nullptr, 16) : 0;
  const bool is_low = unit >= 0xdc00 && unit < 0xe000;
  if ((high != 0) != is_low) out += replacement_character;
  if (escape[1] != 'u') {
    if (escape_letters.find(c) != std::string::npos) return void(out += escape);
    return append_escaped(out, c == '/' || c == '\'' ? escape.substr(1) : escape);
  }
  if (unit >= 0xd800 && unit < 0xdc00) return void(high_surrogate_ = unit);
  if (is_low && high == 0) return;
  if (is_low) unit = 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff));
  std::string character;
  append_character(character, unit);
  append_escaped(out, character);
}

Step LooseJson::add_to_string(char c, std::string& json) {
  std::string& out = target(json);
  const bool breaks_escape = held_.size() > 1 && (!is_ascii(c) || std::isxdigit(c) == 0);
  if (!breaks_escape && (!held_.empty() || c == '\\')) {
    held_.empty() ? held_.push_back(c) : add_to_escape(c, out);
    return Step::more;
  }
  if (std::exchange(high_surrogate_, 0) != 0) out += replacement_character;
  if (breaks_escape) {
    append_escaped(out, std::exchange(held_, ""));
    return add_to_string(c, json);
  }
  if (c == quote_) return end_string(json);
  append_escaped(out, {&c, 1});
  return Step::more;
}

Step LooseJson::add_to_raw_string(char c, std::string& json) {
  held_ += c;
  if (held_ == raw_quote_) {
    held_.clear();
    return end_string(json);
  }
  const size_t settled = held_.size() - partial_tag(held_, raw_quote_);
  append_escaped(target(json), std::string_view(held_).substr(0, settled));
  held_.erase(0, settled);
  return Step::more;
}

Step LooseJson::add(char c, std::string& json) {
  switch (place_) {
    case Place::item: return begin_item(c, json);
    case Place::string: return add_to_string(c, json);
    case Place::raw_string: return add_to_raw_string(c, json);
    case Place::quote:
      held_ += c;
      if (!raw_quote_.starts_with(held_)) return Step::failed;
      if (held_ != raw_quote_) return Step::more;
      held_.clear();
      begin_string(Place::raw_string, json);
      return Step::more;
    case Place::word:
      if (is_in_word(c)) break;
      json += std::exchange(lead_, "") + json_scalar(held_).value_or('"' + held_ + '"');
      held_.clear();
      return end_value() == Step::done ? Step::done_before : add(c, json);
    case Place::bare_key:
      if (is_in_bare_key(c)) break;
      while (is_blank(held_.back())) held_.pop_back();
      append_escaped(lead_ += '"', std::exchange(held_, ""));
      end_string(json);
      [[fallthrough]];
    case Place::colon:
      if (c != ':') return is_blank(c) ? Step::more : Step::failed;
      lead_ += c;
      is_key_ = false;
      place_ = Place::item;
      return Step::more;
    case Place::after:
      if (c != ',') return is_blank(c) ? Step::more : end_container(c, json);
      lead_ = c;
      is_key_ = closers_.ends_with('}');
      place_ = Place::item;
      return Step::more;
  }
  held_ += c;
  return Step::more;
}

void LooseJson::close(std::string& json) {
  if (!is_key_ && (place_ == Place::string || place_ == Place::raw_string)) json += '"';
  json.append(closers_.rbegin(), closers_.rend());
  *this = LooseJson(raw_quote_);
}

}  // namespace lanewise::text
