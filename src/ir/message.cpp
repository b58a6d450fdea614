#include "ir/message.h"

#include <filesystem>

#include <fmt/format.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/float_bits.h"
#include "base/hash.h"
#include "base/join.h"

namespace lanewise::ir {
namespace {

std::string element_text(std::string_view field, DType dtype, uint64_t bits) {
  const auto filled = [&](auto value) { return fmt::format(fmt::runtime(field), value); };
  if (dtype == boolean) return filled(bits != 0);
  if (dtype == f64) return filled(decode_float(dtype, bits));
  if (is_float(dtype)) return filled(static_cast<float>(decode_float(dtype, bits)));
  return is_signed_integer(dtype) ? filled(sign_extend(dtype, bits)) : filled(bits);
}

std::string value_text(std::string_view field, Type type, std::span<const uint64_t> elements) {
  const std::string text = join(elements.first(type.width), ", ", [&](uint64_t bits) {
    return element_text(field, type.dtype, bits);
  });
  return type.width == 1 ? text : "[" + text + "]";
}

}  // namespace

uint64_t id_of(const Function& function, const Message& message) {
  // Folders are left out, or the emitted source would depend on where the program was built.
  std::string key = fmt::format("{} {} {} {}", function.signature.name, message.is_assertion,
                                join(message.types, " ", [](Type type) { return to_string(type); }),
                                message.format);
  for (int at = message.origin; at >= 0; at = function.origins[at].caller) {
    key += std::filesystem::path(function.place_of(at)).filename().string();
  }
  const std::string hash = digest(key);
  constexpr int half = digest_length / 2;
  return std::stoull(hash.substr(0, half), nullptr, 16) ^
         std::stoull(hash.substr(half), nullptr, 16);
}

std::optional<std::string> problem_with(const Message& message) {
  size_t count = 0;
  for (const Type type : message.types) count += type.width;
  if (count > max_message_elements) {
    return fmt::format("a message may show {} elements, not {}", max_message_elements, count);
  }
  try {
    text_of(message, std::vector<uint64_t>(count));
    return std::nullopt;
  } catch (const fmt::format_error& error) {
    return fmt::format("the format \"{}\" does not fit its {} values: {}", message.format,
                       message.types.size(), error.what());
  }
}

std::string text_of(const Message& message, std::span<const uint64_t> elements) {
  std::string text;
  auto type = message.types.begin();
  for (std::string_view rest = message.format; !rest.empty();) {
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      text += rest[0];
      rest.remove_prefix(2);
    } else if (rest[0] != '{' && rest[0] != '}') {
      text += rest[0];
      rest.remove_prefix(1);
    } else {
      const std::string_view field = rest.substr(0, rest.find('}') + 1);
      if (field != "{}" && !field.starts_with("{:")) {
        throw fmt::format_error("a field is {} or {:...}, and a plain brace is doubled");
      }
      if (type == message.types.end()) throw fmt::format_error("it has more fields");
      text += value_text(field, *type, elements);
      elements = elements.subspan(type++->width);
      rest.remove_prefix(field.size());
    }
  }
  if (type != message.types.end()) throw fmt::format_error("it has fewer fields");
  return text;
}

std::string failure_text(const std::string& text) {
  return text.empty() ? "assertion failed" : "assertion failed: " + text;
}

std::string group_name(const std::array<int32_t, 3>& group) {
  if (group[1] == 0 && group[2] == 0) return fmt::format("group {}", group[0]);
  return fmt::format("group ({}, {}, {})", group[0], group[1], group[2]);
}

}  // namespace lanewise::ir
