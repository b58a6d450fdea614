#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ir/function.h"

namespace lanewise::ir {

/// The most elements that one message may show.
inline constexpr int max_message_elements = 512;

/// The u32 words through which compiled kernels send messages. A record is the two words of its
/// message's id, then one word for each element of its values, or two for an element of 64 bits.
/// The record of an assertion goes on with the thread's id and the group's three.
namespace log_layout {

inline constexpr int printed = 0;     ///< How many words the prints have claimed.
inline constexpr int has_failed = 1;  ///< Set by the first thread whose assertion fails.
inline constexpr int failure = 2;     ///< That thread's record.
inline constexpr int max_record = 2 + 2 * max_message_elements + 4;
inline constexpr int prints = failure + max_record;
/// A print is recorded, and whole, if it starts within this many words.
inline constexpr int print_capacity = 1 << 18;
inline constexpr int words = prints + print_capacity + max_record;

}  // namespace log_layout

/// A number for the message that is the same in every process.
uint64_t id_of(const Function& function, const Message& message);

/// Why the format and the values do not fit each other, if they do not.
std::optional<std::string> problem_with(const Message& message);

/// The format filled in with the bits of all the values' elements.
std::string text_of(const Message& message, std::span<const uint64_t> elements);

inline constexpr std::string_view lines_are_lost =
    "(the log is full, and further lines are lost)\n";

/// What a failed assertion says, given its text.
std::string failure_text(const std::string& text);

/// As in "group 3" or "group (3, 1, 0)".
std::string group_name(const std::array<int32_t, 3>& group);

}  // namespace lanewise::ir
