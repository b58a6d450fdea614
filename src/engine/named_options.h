#pragma once

#include <span>

#include <lanewise/engine/engine.h>
#include <lanewise/models/context.h>

#include "schema/value.h"

// The options of engines and contexts as named arguments. Each call refuses a name that it does not
// know. The draft is either `draft_model`, which may be null, or the argument "draft".

namespace lanewise::engine {

EngineOptions engine_options(std::span<const schema::NamedValue> given, const Model* draft_model);
ContextOptions context_options(std::span<const schema::NamedValue> given, const Model* draft_model);

}  // namespace lanewise::engine
