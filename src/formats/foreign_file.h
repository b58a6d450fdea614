#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Words for the messages about a file that is not what its reader expects.

namespace lanewise {

struct Signature {
  std::string_view start;
  std::string_view meaning;
};

/// How much of a file's start to pass to these two.
inline constexpr size_t sniffed_bytes = 256;

/// What the file is, by the reader's own signatures and by those of downloads that went wrong.
std::optional<std::string_view> identify(std::string_view start, std::span<const Signature> own);
bool is_text(std::string_view start);

/// `text`, cut short and made safe to put in a message.
std::string excerpt(std::string_view text, size_t most = 24);

}  // namespace lanewise
