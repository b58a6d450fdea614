#pragma once

#include <span>

#include <lanewise/models/context.h>

#include "calls/value.h"

// The options of models as named arguments. Each call refuses a name that it does not know.

namespace lanewise::calls {

ModelOptions model_options(const Device& device, std::span<const NamedValue> given);
GenerateOptions generate_options(std::span<const NamedValue> given);

}  // namespace lanewise::calls
