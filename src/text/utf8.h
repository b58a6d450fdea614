#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lanewise::text {

/// Where the first byte is that belongs to no whole character.
std::optional<size_t> first_invalid_byte(std::string_view text);

/// Takes the characters from the front of `bytes`, with U+FFFD for each longest stretch that starts
/// one and fails. What may still become a character is left there, unless `is_last`.
std::string take_characters(std::string& bytes, bool is_last);

/// Without the white space at its ends, as Python's `strip` has it.
std::string_view trimmed(std::string_view text);

}  // namespace lanewise::text
