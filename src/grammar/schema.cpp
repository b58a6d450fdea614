#include "grammar/schema.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/fail.h"
#include "grammar/schema_choices.h"
#include "grammar/schema_scalars.h"

namespace lanewise::grammar {
namespace {

/// Where a value stands. The styles of XML write a tool's own parameters unlike what lies in them.
enum class Place : uint8_t { root, parameter, nested };

Json any_of(Json choices) {
  choices.erase(std::remove(choices.begin(), choices.end(), Json(false)), choices.end());
  if (choices.size() > 1) return {{"anyOf", std::move(choices)}};
  return choices.empty() ? Json(false) : std::move(choices[0]);
}

/// Each function gives `false` if no value matches.
class SchemaWriter {
 public:
  SchemaWriter(const Json& root, const SchemaUse& use) : reader_(root, use.is_strict), use_(use) {}

  Json write_root(const Json& schema) {
    std::string path = "#";
    Json flat = reader_.flatten(schema, path);
    if (use_.is_of_tool && flat != false) {
      flat = admits_type_of(flat, Json::object()) ? flat : Json(false);
      if (flat != false) flat["type"] = Json::array({"object"});
    }
    Json written = write_flat(flat, path, Place::root);
    if (written == false) refuse("no value matches it");
    if (!definitions_.empty()) written["$defs"] = definitions_;
    return written;
  }

 private:
  struct Definition {
    size_t number;
    bool is_shared = false;
    bool is_empty = false;
  };

  /// A schema that refers to others becomes a definition, which is written once. So recursion ends.
  Json write(const Json& schema, std::string path, Place place) {
    const SchemaReader::Level level(reader_, path);
    if (!schema.contains("$ref") && !schema.contains("allOf")) {
      const Json flat = reader_.flatten(schema, path);
      return write_flat(flat, path, place);
    }
    const auto [found, is_new] = known_.try_emplace(
        {reader_.keywords_of(schema, path).dump(), spelling_at(place)}, Definition{known_.size()});
    Definition& definition = found->second;
    if (is_new) {
      const Json flat = reader_.flatten(schema, path);
      Json written = write_flat(flat, path, place);
      definition.is_empty = written == false;
      if (definition.is_empty && definition.is_shared) refuse("no value matches {}", path);
      if (!definition.is_empty)
        definitions_[std::to_string(definition.number)] = std::move(written);
    }
    definition.is_shared |= !is_new;
    if (definition.is_empty) return false;
    return {{"$ref", fmt::format("#/$defs/{}", definition.number)}};
  }

  Spelling spelling_at(Place place) const {
    const bool has_quotes =
        use_.style == "json" || (use_.style != "gemma" && place == Place::nested);
    return has_quotes ? Spelling::json_string : Spelling::between_tags;
  }

  Json write_flat(const Json& flat, const std::string& path, Place place) {
    constexpr int64_t work_of_a_rule = 300;
    reader_.charge(work_of_a_rule);
    if (flat == false) return false;
    if (const char* keyword = keyword_of_choice(flat))
      return write_choice(flat, keyword, path, place);
    if (flat.contains("enum")) return write_enum(reader_, flat, path);
    if (flat.empty()) return flat;
    Json choices = Json::array();
    for (const std::string& type : types_to_write(flat)) {
      if (type == "object") {
        choices.push_back(write_object(flat, path, place));
      } else if (type == "array") {
        choices.push_back(write_array(flat, path));
      } else if (type == "string") {
        choices.push_back(write_string(reader_, flat, path, spelling_at(place)));
      } else if (type == "number") {
        choices.push_back(write_number(reader_, flat, path));
      } else if (type == "integer") {
        choices.push_back(write_integer(reader_, flat, path));
      } else {
        choices.push_back({{"type", type}});
      }
    }
    return any_of(std::move(choices));
  }

  Json write_choice(const Json& flat, std::string_view keyword, const std::string& path,
                    Place place) {
    const std::vector<Json> alternatives = alternatives_of(reader_, flat);
    if (keyword == "oneOf" && use_.is_strict && !are_exclusive(reader_, alternatives, path)) {
      reader_.cannot_enforce(path, keyword,
                             "its alternatives may overlap; use 'anyOf', or a discriminator");
    }
    Json choices = Json::array();
    for (const Json& each : alternatives)
      choices.push_back(write(each, fmt::format("{}/{}/{}", path, keyword, choices.size()), place));
    return any_of(std::move(choices));
  }

  Json write_array(const Json& flat, const std::string& path) {
    const int64_t least = count_or(flat, "minItems", 0);
    int64_t most = count_or(flat, "maxItems", unbounded);
    Json prefix = Json::array();
    for (const Json& each : flat.value("prefixItems", Json::array())) {
      if (std::ssize(prefix) == most) break;
      Json item = write(each, fmt::format("{}/prefixItems/{}", path, prefix.size()), Place::nested);
      if (item == false) most = std::ssize(prefix);
      if (item != false) prefix.push_back(std::move(item));
    }
    const Json items = std::ssize(prefix) == most
                           ? Json(false)
                           : write(flat.value("items", Json(true)), path + "/items", Place::nested);
    if (items == false) most = std::ssize(prefix);
    if (least > most) return false;
    if (most > 1 && flat.value("uniqueItems", Json(false)) != false)
      reader_.cannot_enforce(path, "uniqueItems");
    Json written{{"type", "array"}, {"items", items}};
    if (!prefix.empty()) written["prefixItems"] = std::move(prefix);
    if (least > 0) written["minItems"] = least;
    if (most != unbounded) written["maxItems"] = most;
    return written;
  }

  /// Takes out the keywords on the names of properties. If the object can be a map whose keys match
  /// a schema, it gives that schema.
  Json take_rule_for_names(Json& flat, const std::string& path) {
    std::string place = path + "/propertyNames";
    Json names = reader_.flatten(flat.value("propertyNames", Json(true)), place);
    if (names == Json{{"type", Json::array({"string"})}}) names = Json::object();
    const Json patterns = flat.value("patternProperties", Json::object());
    const bool is_map = flat.value("properties", Json::object()).empty() &&
                        flat.value("required", Json::array()).empty();
    if (patterns.size() == 1 && is_map) {
      flat["additionalProperties"] = patterns.front();
      return both(names, {{"pattern", patterns.begin().key()}});
    }
    if (!patterns.empty())
      reader_.cannot_enforce(path, "patternProperties", "it must be one pattern, and stand alone");
    if (is_map || names == Json::object()) return names;
    // With a list of names, the object needs no others than those that it declares.
    const auto is_listed = [&](const Json& name) {
      reader_.charge(std::ssize(names["enum"]) / 16);
      return std::ranges::count(names["enum"], name) > 0;
    };
    if (names.contains("enum") && names.size() <= 1U + names.count("type") &&
        !flat.contains("properties") && std::ranges::all_of(flat["required"], is_listed))
      return false;
    reader_.cannot_enforce(path, "propertyNames", "it stands beside named properties");
    return Json::object();
  }

  Json write_object(Json flat, const std::string& path, Place place) {
    const Json names = take_rule_for_names(flat, path);
    const Place inside = place == Place::root ? Place::parameter : Place::nested;
    Json declared = flat.value("properties", Json::object());
    std::set<std::string> required;
    for (const std::string name : flat.value("required", Json::array())) {
      if (required.insert(name).second && !declared.contains(name))
        declared[name] = schema_of_property(flat, name);
    }
    Json properties = Json::object();
    // xgrammar keeps further properties from repeating these only in JSON, and for plain names.
    bool may_add = declared.empty() || spelling_at(inside) == Spelling::json_string;
    for (const auto& [name, schema] : declared.items()) {
      Json value = write(schema, fmt::format("{}/properties/{}", path, name), inside);
      if (value == false && required.contains(name)) return false;
      may_add &= value != false && name.size() <= longest_name &&
                 std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
      if (value != false) properties[name] = std::move(value);
    }
    Json written{{"type", "object"}, {"properties", properties}, {"required", required}};
    Json keys = names == Json::object()
                    ? names
                    : write(both(names, {{"type", "string"}}), path + "/propertyNames", inside);
    Json others = false;
    if (may_add && has_open_properties(flat) && keys != false) {
      others = write(flat.value("additionalProperties", Json(true)), path + "/additionalProperties",
                     inside);
    }
    if (others != false && !keys.empty()) written["propertyNames"] = std::move(keys);
    written["additionalProperties"] = std::move(others);
    return with_counts(std::move(written), flat, path);
  }

  Json with_counts(Json written, const Json& flat, const std::string& path) {
    constexpr int64_t most_counted = 64;  // The grammar grows with the square of their number.
    const int64_t least = count_or(flat, "minProperties", 0);
    const int64_t most = count_or(flat, "maxProperties", unbounded);
    const int64_t named = std::ssize(written["properties"]);
    const int64_t required = std::ssize(written["required"]);
    if (std::max(least, required) > most) return false;
    // Further properties may repeat a name, and would then count for less.
    if (least > std::max<int64_t>(required, 1)) written["additionalProperties"] = false;
    const bool is_open = written["additionalProperties"] != false;
    if (!is_open) written.erase("propertyNames");
    const bool needs_least = least > required;
    const bool needs_most = most != unbounded && (is_open || most < named);
    if (needs_least && !is_open && least > named) {
      reader_.cannot_enforce(path, "minProperties", "the schema names fewer properties");
      if (named == 0) written["additionalProperties"] = true;
    } else if ((needs_least || needs_most) && named > most_counted) {
      reader_.cannot_enforce(path, needs_least ? "minProperties" : "maxProperties",
                             "the schema names more than 64 properties");
    } else {
      if (needs_least) written["minProperties"] = least;
      if (needs_most) written["maxProperties"] = most;
      if (needs_least || needs_most) reader_.charge(100 * named * named);
    }
    return written;
  }

  static constexpr size_t longest_name = 256;  // xgrammar recurses over the bytes of such a name.

  SchemaReader reader_;
  SchemaUse use_;
  std::map<std::pair<std::string, Spelling>, Definition> known_;
  Json definitions_ = Json::object();
};

}  // namespace

Json enforceable_schema(const Json& schema, const SchemaUse& use) {
  return SchemaWriter(schema, use).write_root(schema);
}

}  // namespace lanewise::grammar
