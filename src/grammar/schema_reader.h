#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace lanewise::grammar {

/// The order of properties is kept, because the reply follows it.
using Json = nlohmann::ordered_json;

/// Throws `invalid_argument`, with the reason alone, unless it is JSON within the limits.
Json parse_schema(std::string_view text);

/// A member of an object, or else `fallback`.
const Json& member_or(const Json& object, const std::string& key, const Json& fallback);

/// Reads the parts of a JSON Schema, and bounds the work that is spent on it. A `path` is the JSON
/// pointer of a part, for messages. Errors are `invalid_argument`, with the reason alone.
class SchemaReader {
 public:
  /// Counts a level of recursion while it lives.
  class Level {
   public:
    Level(SchemaReader& reader, const std::string& path);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --reader_.depth_; }

   private:
    SchemaReader& reader_;
  };

  SchemaReader(const Json& root, bool is_strict) : root_(root), is_strict_(is_strict) {}

  bool is_strict() const { return is_strict_; }
  /// Throws if it is strict. Otherwise the caller goes on without the keyword.
  void cannot_enforce(const std::string& path, std::string_view keyword,
                      std::string_view reason = {}) const;
  void charge(int64_t work);

  /// The keywords that assert something, checked for their types, or else `false`. "type" is a
  /// list, in which "number" brings "integer". A "const" is an "enum", and older drafts' tuples and
  /// exclusive bounds have today's form.
  Json keywords_of(const Json& schema, const std::string& path);
  /// The same, with "$ref" and "allOf" merged in. A lone "$ref" moves `path` to its target.
  Json flatten(const Json& schema, std::string& path);

 private:
  const Json& resolve(const std::string& reference, const std::string& path) const;
  void merge(Json& into, const Json& other, const std::string& path) const;
  void merge_keyword(Json& mine, const Json& theirs, const std::string& name,
                     const std::string& path) const;

  const Json& root_;
  bool is_strict_;
  int depth_ = 0;
  int64_t work_ = 0;
};

/// A schema for the values that match both.
Json both(const Json& first, const Json& second);

/// The schema for a property of an object, given its flat schema without "patternProperties".
Json schema_of_property(const Json& flat, const std::string& name);

}  // namespace lanewise::grammar
