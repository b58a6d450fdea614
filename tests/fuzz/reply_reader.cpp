#include <cstdint>

#include <nlohmann/json.hpp>

#include "fuzz/reader.h"
#include "text/call_samples.h"
#include "text/chat/reply_parser.h"
#include "text/unicode/utf8.h"

namespace lanewise::fuzz {
namespace {

namespace samples = text::samples;

struct ReplyFormat {
  samples::Family family;
  Tokenizer tokenizer;
};

const std::vector<ReplyFormat>& reply_formats() {
  static const std::vector<ReplyFormat> formats = [] {
    std::vector<ReplyFormat> all;
    for (const samples::Family& family : samples::families())
      all.push_back({family, tokenizer_of(family, samples::Markers::control)});
    return all;
  }();
  return formats;
}

/// The first byte chooses the format.
std::vector<std::string> reply_seeds() {
  std::vector<std::string> seeds;
  for (const ReplyFormat& format : reply_formats())
    seeds.push_back(static_cast<char>(seeds.size()) + ("<think>a</think>b" + format.family.reply));
  return seeds;
}

/// JSON has no limit on a number, but the library refuses one that overflows a double.
bool is_json_object(const std::string& json) {
  try {
    return nlohmann::json::parse(json).is_object();
  } catch (const nlohmann::json::out_of_range&) {
    return true;
  } catch (const nlohmann::json::parse_error&) {
    return false;
  }
}

/// As if the reply were one token.
samples::Parsed parsed_at_once(const samples::Family& family, std::string_view reply) {
  text::ReplyParser parser(text::ReplyStart(family.prompt), family.signs,
                           text::read_tools(samples::tools));
  return samples::joined({parser.add(reply, text::ReplyParser::Role::text, ""), parser.finish("")});
}

/// No reply is refused. This says whether it had a call.
bool check_reply(std::string_view bytes) {
  if (bytes.empty()) return false;
  const auto& [family, tokenizer] =
      reply_formats()[static_cast<uint8_t>(bytes.front()) % reply_formats().size()];
  std::string raw(bytes.substr(1));
  const std::vector<uint8_t> unsigned_bytes(raw.begin(), raw.end());
  const std::vector<Token> spelled(unsigned_bytes.begin(), unsigned_bytes.end());
  const std::string reply = text::take_characters(raw, true);
  require(samples::joined(samples::pieces_of(tokenizer, family.prompt, spelled, samples::tools)) ==
              parsed_at_once(family, reply),
          "a stream, joined, is the whole");

  const std::vector<TextPiece> pieces =
      samples::pieces_of(tokenizer, family.prompt, tokenizer.encode(reply), samples::tools);
  for (const TextPiece& piece : pieces) {
    require(!text::first_invalid_byte(piece.text), "a piece has whole characters");
    for (const ToolCallPiece& call : piece.calls)
      require(!text::first_invalid_byte(call.arguments), "arguments have whole characters");
  }
  const auto calls = samples::joined(pieces).calls;
  for (size_t i = 0; i < calls.size(); ++i) {
    require(calls[i].first == "find" || calls[i].first == "find_time", "the tool is known");
    require(i + 1 == calls.size() || is_json_object(calls[i].second), "arguments are an object");
  }
  return !calls.empty();
}

}  // namespace

Reader reply_reader() { return {"reply", reply_seeds, check_reply}; }

}  // namespace lanewise::fuzz
