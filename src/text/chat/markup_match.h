#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/reply_formats.h"

// The readers of calls take a byte at a time, so that it cannot matter where the tokens are cut.

namespace lanewise::text {

/// What a reader says to a byte.
enum class Step : uint8_t {
  more,
  done,
  done_before,  ///< It ended before this byte, which belongs to what follows.
  failed,
};

/// Finds which of some patterns a text starts with. Blanks in front of them are skipped.
class MarkupMatch {
 public:
  MarkupMatch() = default;
  /// The patterns must outlive it. An empty one never matches.
  explicit MarkupMatch(const std::vector<MarkupPattern>& patterns);

  Step add(char c);

  // Once it is done.
  size_t which() const { return found_.index; }
  const std::string& name() const { return found_.name; }

 private:
  struct Candidate {
    Step add(char c);
    Step add_to_gap(char c);

    MarkupPattern rest;
    size_t index = 0;
    std::string name;
    bool is_in_gap = false;
    bool skips_blanks = true;
  };

  std::vector<Candidate> candidates_;
  Candidate found_;
};

/// How many bytes at the end of the text may be the start of the tag.
size_t partial_tag(std::string_view text, std::string_view tag);

}  // namespace lanewise::text
