#include "text/utf8.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace lanewise::text {
namespace {

struct Sequence {
  size_t sound = 0;   ///< How many bytes are as they should be.
  size_t needed = 1;  ///< How many a whole character has.

  bool is_whole() const { return sound == needed; }
};

/// By table 3-7 of the Unicode standard.
Sequence sequence_at_start_of(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {1, 1};
  if (lead < 0xc2 || lead > 0xf4) return {0, 1};
  Sequence sequence{1, 2};
  if (lead >= 0xe0) sequence.needed = lead < 0xf0 ? 3 : 4;
  uint8_t least = 0x80;
  uint8_t most = 0xbf;
  if (lead == 0xe0 || lead == 0xf0) least = lead == 0xe0 ? 0xa0 : 0x90;
  if (lead == 0xed || lead == 0xf4) most = lead == 0xed ? 0x9f : 0x8f;
  for (const char next : text.substr(1, sequence.needed - 1)) {
    if (static_cast<uint8_t>(next) < least || static_cast<uint8_t>(next) > most) break;
    ++sequence.sound;
    least = 0x80;
    most = 0xbf;
  }
  return sequence;
}

constexpr auto spaces = std::to_array<std::string_view>(
    {" ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\x1c",   "\x1d",
     "\x1e",   "\x1f",   "\u0085", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002",
     "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
     "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"});

}  // namespace

std::optional<size_t> first_invalid_byte(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const Sequence sequence = sequence_at_start_of(text.substr(at));
    if (!sequence.is_whole()) return at;
    at += sequence.sound;
  }
  return std::nullopt;
}

std::string take_characters(std::string& bytes, bool is_last) {
  std::string characters;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const Sequence sequence = sequence_at_start_of(rest);
    if (!sequence.is_whole() && sequence.sound == rest.size() && !is_last) break;
    characters += sequence.is_whole() ? rest.substr(0, sequence.sound) : "\ufffd";
    rest.remove_prefix(std::max<size_t>(sequence.sound, 1));
  }
  bytes.erase(0, bytes.size() - rest.size());
  return characters;
}

std::string_view trimmed(std::string_view text) {
  for (size_t before = SIZE_MAX; text.size() < before;) {
    before = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace lanewise::text
