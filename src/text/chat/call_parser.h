#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/text/tokenizer.h>

#include "text/chat/call_bodies.h"

namespace lanewise::text {

/// Takes the calls out of an answer as it comes. Text that may start a call is held back until the
/// tool is known and its arguments begin, and is given back if that does not happen.
class [[gnu::visibility("hidden")]] CallParser {
 public:
  CallParser(const CallFormat& format, std::vector<Tool> tools);
  CallParser(const CallParser&) = delete;
  CallParser& operator=(const CallParser&) = delete;

  const CallFormat& format() const { return format_; }
  bool has_tool(std::string_view name) const { return find_tool(tools_, name) != nullptr; }
  bool is_in_arguments() const { return is_announced_; }

  /// Appends to the piece. The name of a control token is markup or an argument, but never content.
  void add(std::string_view text, bool is_control, TextPiece& piece);
  /// For a call whose head the caller has read. The tool must be known.
  void begin_call(std::string_view name);
  /// Ends a call that the model has left, and completes its arguments.
  void end_call(TextPiece& piece);
  /// Gives back what is held. The arguments of a call that is cut short stay incomplete.
  void finish(TextPiece& piece);

 private:
  struct Byte {
    char value;
    bool is_control;
  };

  /// `between` is after a call, until other text comes.
  enum class Place : uint8_t { start, text, between };

  void read(TextPiece& piece);
  /// Says whether markup may start with the byte. If not, the byte has been dealt with.
  bool begin_markup(Byte byte, TextPiece& piece);
  Step read_markup(char c);
  Step read_body(char c, TextPiece& piece);
  void write_arguments(std::string_view json, TextPiece& piece);
  void leave_call();
  /// Makes content of the first bytes that are held.
  void release(size_t count, TextPiece& piece);
  /// Leaves markup or a body that has failed, and reads its last bytes again.
  void recover(TextPiece& piece);

  const CallFormat& format_;
  std::vector<Tool> tools_;
  std::string first_head_;
  std::string next_head_;
  std::string next_other_head_;
  std::string first_bytes_;  // With which a call may start within text.

  Place place_ = Place::start;
  std::vector<Byte> input_;  // Still to be read, with the next at the back.
  std::string blanks_;       // They are content unless a call follows.
  std::vector<Byte> held_;   // Since the markup began, or since the arguments last grew.
  MarkupMatch markup_;
  std::unique_ptr<CallBody> body_;
  bool is_announced_ = false;
  int64_t calls_ = 0;
};

}  // namespace lanewise::text
