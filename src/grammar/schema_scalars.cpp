#include "grammar/schema_scalars.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/fail.h"
#include "text/unicode/utf8.h"

namespace lanewise::grammar {
namespace {

double number_or(const Json& flat, const char* keyword, double fallback) {
  return flat.contains(keyword) ? flat[keyword].get<double>() : fallback;
}

struct Bounds {
  double least;
  double most;
};

/// The multiples of 1 / `scale` within a schema's bounds, times `scale`. Where a double cannot tell
/// neighbours apart, they are drawn in a little.
Bounds bounds_of(const Json& flat, double scale) {
  const auto lowest = [&](double bound, bool is_exclusive) {
    double steps = std::round(bound * scale);
    if (steps / scale < bound || (is_exclusive && steps / scale == bound)) ++steps;
    return std::isfinite(steps) && std::abs(steps) >= 0x1p53 ? steps + std::abs(steps) * 0x1p-50
                                                             : steps;
  };
  return {std::max(lowest(number_or(flat, "minimum", -INFINITY), false),
                   lowest(number_or(flat, "exclusiveMinimum", -INFINITY), true)),
          -std::max(lowest(-number_or(flat, "maximum", INFINITY), false),
                    lowest(-number_or(flat, "exclusiveMaximum", INFINITY), true))};
}

/// Patterns for the formats whose values xgrammar would not keep valid, such as February 31.
std::optional<std::string> pattern_of_format(const std::string& format) {
  std::string date =
      R"(([1-9]\d{3}-((0[13578]|1[02])-(0[1-9]|[12]\d|3[01])|(0[469]|11)-(0[1-9]|[12]\d|30)|)"
      R"(02-(0[1-9]|1\d|2[0-8]))|([1-9]\d(0[48]|[2468][048]|[13579][26])|2000)-02-29))";
  std::string time =
      R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string host = R"(([a-z0-9]{1,24}[.-]){1,5}[a-z]{2,12})";
  if (format == "date") return date;
  if (format == "time") return time;
  if (format == "date-time") return date + "T" + time;
  if (format == "ipv4")
    return fmt::format(R"({0}(\.{0}){{3}})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))");
  if (format == "uuid") return R"([0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})";
  if (format == "email") return R"(\w{1,20}([.+-]\w{1,20}){0,2}@)" + host;
  if (format == "uri")
    return R"(https?://[a-z0-9][a-z0-9.-]{0,62}(:\d{1,4})?(/[\w.~:/?@!$&'()*+,;=-]{0,128})?)";
  return std::nullopt;
}

/// None of these matches the empty string.
bool is_left_to_xgrammar(std::string_view format) {
  constexpr auto formats = std::to_array<std::string_view>({"duration", "hostname", "ipv6", "uri"});
  return std::ranges::count(formats, format) > 0;
}

/// zod's pattern for an address. It has lookaheads, but accepts all that our own pattern does.
constexpr std::string_view zod_email =
    R"(^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+)"
    R"([A-Za-z]{2,}$)";

/// Gives nothing if the reader is not strict, and the pattern cannot be enforced.
std::optional<Json> write_pattern(SchemaReader& reader, std::string_view pattern, int64_t least,
                                  int64_t most, const std::string& path, Spelling spelling) {
  std::string printed;
  bool fits = false;
  try {
    Regex regex = parse_regex(pattern);
    open_unanchored_end(regex);
    fits = fit_length(regex, least, most);
    printed = print_regex(regex, spelling);
  } catch (const Error& error) {
    reader.cannot_enforce(path, "pattern", error.what());
    return std::nullopt;
  }
  if (!fits)
    reader.cannot_enforce(path, most == unbounded ? "minLength" : "maxLength",
                          "the pattern or format has no single repeat that could take the bound");
  constexpr int64_t work_of_a_pattern = 2000;
  reader.charge(work_of_a_pattern + 4 * std::ssize(printed));
  if (printed.empty()) return Json{{"const", ""}};
  return Json{{"type", "string"}, {"pattern", printed}};
}

bool is_within_bounds(const Json& flat, const Json& value) {
  if (value.is_string()) {
    const auto length = static_cast<int64_t>(text::count_characters(value.get<std::string>()));
    return length >= count_or(flat, "minLength", 0) &&
           length <= count_or(flat, "maxLength", unbounded);
  }
  if (!value.is_number()) return true;
  const auto x = value.get<double>();
  return x >= number_or(flat, "minimum", x) && x <= number_or(flat, "maximum", x) &&
         x > number_or(flat, "exclusiveMinimum", -INFINITY) &&
         x < number_or(flat, "exclusiveMaximum", INFINITY) &&
         (!flat.contains("multipleOf") || std::fmod(x, flat["multipleOf"].get<double>()) == 0);
}

}  // namespace

int64_t count_or(const Json& flat, const char* keyword, int64_t fallback) {
  return static_cast<int64_t>(
      std::min<double>(number_or(flat, keyword, static_cast<double>(fallback)), unbounded));
}

bool admits_type_of(const Json& flat, const Json& value) {
  if (!flat.contains("type")) return true;
  const bool is_whole = value.is_number() && std::floor(value.get<double>()) == value.get<double>();
  return std::ranges::count(flat["type"], Json(is_whole ? "integer" : value.type_name())) > 0;
}

Json write_integer(SchemaReader& reader, const Json& flat, const std::string& path) {
  constexpr double largest = 9e18;
  constexpr double largest_divisor = 1024;
  constexpr double widest_range = 10'000;  // xgrammar lists the multiples in a range.
  auto [least, most] = bounds_of(flat, 1);
  if (std::max(least, -largest) > std::min(most, largest)) return false;
  Json written{{"type", "integer"}};
  if (least > -INFINITY) written["minimum"] = static_cast<int64_t>(std::max(least, -largest));
  if (most < INFINITY) written["maximum"] = static_cast<int64_t>(std::min(most, largest));
  const double divisor = number_or(flat, "multipleOf", 1);
  if (divisor == 1) return written;
  if (divisor < 1 || divisor > largest_divisor || std::floor(divisor) != divisor) {
    reader.cannot_enforce(path, "multipleOf", "it must be a whole number from 1 to 1024");
  } else if (written.size() > 1 && most - least >= widest_range) {
    reader.cannot_enforce(path, "multipleOf", "it needs no bounds, or two less than 10000 apart");
  } else {
    if (std::ceil(least / divisor) > std::floor(most / divisor)) return false;
    reader.charge(static_cast<int64_t>(written.size() > 1 ? 10 * (most - least) : 100 * divisor));
    written["multipleOf"] = static_cast<int64_t>(divisor);
  }
  return written;
}

Json write_number(SchemaReader& reader, const Json& flat, const std::string& path) {
  if (flat.contains("multipleOf") && reader.is_strict()) return write_integer(reader, flat, path);
  constexpr double scale = 1e6;  // xgrammar writes a bounded number with six decimals at most.
  constexpr double largest = 1e15;
  const Bounds steps = bounds_of(flat, scale);
  const double least = std::max(steps.least / scale, -largest);
  const double most = std::min(steps.most / scale, largest);
  Json written{{"type", "number"}};
  if (least > most) {
    reader.cannot_enforce(path, flat.contains("minimum") ? "minimum" : "maximum",
                          "no number up to 1e15 with six decimals is within the bounds");
    return written;
  }
  if (flat.contains("minimum") || flat.contains("exclusiveMinimum")) written["minimum"] = least;
  if (flat.contains("maximum") || flat.contains("exclusiveMaximum")) written["maximum"] = most;
  constexpr int64_t work_of_a_range = 1000;
  if (written.size() > 1) reader.charge(work_of_a_range);
  return written;
}

Json write_string(SchemaReader& reader, const Json& flat, const std::string& path,
                  Spelling spelling) {
  // Bounds cost a string its escapes, which is too much for a tool that does not insist on them.
  const int64_t least = reader.is_strict() ? count_or(flat, "minLength", 0) : 0;
  const int64_t most = reader.is_strict() ? count_or(flat, "maxLength", unbounded) : unbounded;
  if (least > most) return false;
  const std::string format = flat.value("format", "");
  std::optional<std::string> pattern;
  if (flat.contains("pattern")) {
    pattern =
        flat["pattern"] == zod_email ? *pattern_of_format("email") : flat.value("pattern", "");
  } else if (reader.is_strict() && (format != "uri" || least > 1 || most != unbounded)) {
    pattern = pattern_of_format(format);
    // A format is only an annotation, so it gives way to a length.
    Regex regex = parse_regex(pattern.value_or(""));
    if (!fit_length(regex, least, most)) pattern.reset();
  }
  const bool is_bounded = least > 0 || most != unbounded;
  if (!pattern && is_bounded && spelling != Spelling::json_string) {
    // The parser trims such a string, so blanks at its ends must not make up its least length.
    pattern = least == 0 ? R"([\s\S]*)" : least == 1 ? R"(\S[\s\S]*)" : R"(\S[\s\S]*\S)";
  }
  Json written{{"type", "string"}};
  if (pattern)
    return write_pattern(reader, *pattern, least, most, path, spelling).value_or(written);
  if (least <= 1 && most == unbounded && is_left_to_xgrammar(format)) {
    written["format"] = format;
  } else if (least == 1 && most == unbounded) {
    written["pattern"] = as_rules(R"(([^"\\\x00-\x1f]|\\["\\/bfnrt])+)");
  } else if (is_bounded) {
    written["minLength"] = least;
    if (most != unbounded) written["maxLength"] = most;
  }
  return written;
}

Json write_enum(SchemaReader& reader, const Json& flat, const std::string& path) {
  Json values = Json::array();
  for (const Json& value : flat["enum"]) {
    if (!admits_type_of(flat, value) || !is_within_bounds(flat, value)) continue;
    for (const auto& each : flat.items()) {
      const std::string& name = each.key();
      const bool is_of_objects = name.find("ropert") != std::string::npos || name == "required";
      if ((value.is_string() && name == "pattern") || (value.is_object() && is_of_objects) ||
          (value.is_array() && name.ends_with("tems")))
        reader.cannot_enforce(path, name, "it stands beside 'enum' or 'const'");
    }
    values.push_back(value);
  }
  constexpr int64_t work_of_a_value = 550;
  reader.charge(work_of_a_value * std::ssize(values));
  return values.empty() ? Json(false) : Json{{"enum", values}};
}

}  // namespace lanewise::grammar
