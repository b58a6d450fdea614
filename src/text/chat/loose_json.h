#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "text/chat/markup_match.h"

namespace lanewise::text {

/// Appends the bytes as they stand within a string of JSON.
void append_escaped(std::string& json, std::string_view text);

/// JSON's spelling of a number, or of true, false or null, which may also be Python's.
std::optional<std::string> json_scalar(std::string_view word);

/// Turns one value into compact JSON as it comes. It also takes what models write in its place:
/// keys without quotes, Python's quotes and constants, raw newlines, and a comma too many. What it
/// has written is always the start of a valid value.
class LooseJson {
 public:
  /// Strings may also stand between two of `quote`, and then have no escapes.
  explicit LooseJson(std::string_view quote = "") : raw_quote_(quote) {}

  Step add(char c, std::string& json);
  /// Closes what is open, after a failure.
  void close(std::string& json);

 private:
  enum class Place : uint8_t { item, quote, string, raw_string, word, bare_key, colon, after };

  Step begin_item(char c, std::string& json);
  void begin_string(Place place, std::string& json);
  Step add_to_string(char c, std::string& json);
  void add_to_escape(char c, std::string& out);
  Step add_to_raw_string(char c, std::string& json);
  Step end_string(std::string& json);
  Step end_container(char c, std::string& json);
  Step end_value();
  /// Where the text of the current string goes.
  std::string& target(std::string& json) { return is_key_ ? lead_ : json; }

  std::string_view raw_quote_;
  Place place_ = Place::item;
  bool is_key_ = false;
  char quote_ = '"';
  std::string closers_;  // Of the open containers.
  std::string lead_;     // The comma and the key, which are written once a value follows.
  std::string held_;     // A word, an escape, or a part of a quote.
  char32_t high_surrogate_ = 0;
};

}  // namespace lanewise::text
