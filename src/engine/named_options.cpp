#include "engine/named_options.h"

#include <string_view>

#include "base/fail.h"
#include "schema/arguments.h"

namespace lanewise::engine {
namespace {

Draft named_draft(schema::Arguments& arguments, const Model* model) {
  if (!arguments.has("draft")) return model != nullptr ? Draft(*model) : Draft();
  const auto name = arguments.get<std::string_view>("draft");
  if (model != nullptr) refuse("'draft' is '{}', but a draft model is given too", name);
  if (name != "ngram") refuse("'draft' is '{}', but must be 'ngram' or a loaded model", name);
  return NgramDraft{};
}

}  // namespace

EngineOptions engine_options(std::span<const schema::NamedValue> given, const Model* draft_model) {
  schema::Arguments arguments("Engine", given);
  EngineOptions options{.draft = named_draft(arguments, draft_model)};
  arguments.read("max_sequences", options.max_sequences);
  arguments.read("cache_tokens", options.cache_tokens);
  arguments.read("step_tokens", options.step_tokens);
  arguments.read("reproducible", options.reproducible);
  arguments.read("warm_up", options.warm_up);
  arguments.check_all_known();
  return options;
}

ContextOptions context_options(std::span<const schema::NamedValue> given,
                               const Model* draft_model) {
  schema::Arguments arguments("Context", given);
  ContextOptions options{.draft = named_draft(arguments, draft_model)};
  arguments.read("reproducible", options.reproducible);
  arguments.check_all_known();
  return options;
}

}  // namespace lanewise::engine
