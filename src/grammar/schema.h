#pragma once

#include <string_view>

#include "grammar/schema_reader.h"

namespace lanewise::grammar {

struct SchemaUse {
  /// Whether to refuse a keyword that cannot be enforced. Otherwise it is dropped.
  bool is_strict = true;
  bool is_of_tool = false;          ///< Whether the value must be an object of arguments.
  std::string_view style = "json";  ///< xgrammar's name for how the value is written.
};

/// xgrammar ignores some keywords, and some combinations of them. This rewrites a schema with those
/// that it enforces in full, so that each value which matches the result matches the original.
/// Throws `invalid_argument`, with the reason alone.
Json enforceable_schema(const Json& schema, const SchemaUse& use);

}  // namespace lanewise::grammar
