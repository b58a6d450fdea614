#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lanewise {

/// The value of an environment variable. An empty one counts as unset.
std::optional<std::string> environment(const char* name);

/// Likewise, for a whole number. Throws `invalid_argument` unless it is from `least` to `most`.
std::optional<int64_t> environment_number(const char* name, int64_t least, int64_t most);

}  // namespace lanewise
