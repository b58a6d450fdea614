#pragma once

#include <string>
#include <vector>

#include "grammar/schema_reader.h"

namespace lanewise::grammar {

/// The types that a reply may use for a flat schema. Without "type", they are those that its
/// keywords speak of, and none stands for any value.
std::vector<std::string> types_to_write(const Json& flat);

/// Whether a reply may add properties that a flat schema does not name. It may if the schema says
/// so, or names none.
bool has_open_properties(const Json& flat);

/// "anyOf" or "oneOf", if a flat schema has one, and else null.
const char* keyword_of_choice(const Json& flat);

/// The alternatives under that keyword, each combined with the schema's other keywords.
std::vector<Json> alternatives_of(SchemaReader& reader, const Json& flat);

/// Whether a value that is written for one alternative provably fails all the others.
bool are_exclusive(SchemaReader& reader, const std::vector<Json>& alternatives,
                   const std::string& path);

}  // namespace lanewise::grammar
