#pragma once

#include <cstdint>
#include <string>

#include "grammar/regex.h"
#include "grammar/schema_reader.h"

// Each of these takes a flat schema, and gives one that xgrammar enforces in full, or `false` if no
// value matches.

namespace lanewise::grammar {

Json write_integer(SchemaReader& reader, const Json& flat, const std::string& path);
Json write_number(SchemaReader& reader, const Json& flat, const std::string& path);
Json write_string(SchemaReader& reader, const Json& flat, const std::string& path,
                  Spelling spelling);
/// Keeps those of its values that its other keywords accept.
Json write_enum(SchemaReader& reader, const Json& flat, const std::string& path);

/// The value of a keyword such as "minItems", up to `unbounded`.
int64_t count_or(const Json& flat, const char* keyword, int64_t fallback);
/// Whether the "type" of a flat schema, if it has one, admits the value.
bool admits_type_of(const Json& flat, const Json& value);

}  // namespace lanewise::grammar
