#pragma once

#include <string>
#include <string_view>

namespace lanewise::grammar {

/// Checks a grammar in GBNF against the limits, and spells it for xgrammar, which lacks the dot for
/// any character. Throws `invalid_argument`, with the reason alone. xgrammar checks the syntax.
std::string checked_gbnf(std::string_view grammar);

}  // namespace lanewise::grammar
