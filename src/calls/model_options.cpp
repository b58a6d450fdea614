#include "calls/model_options.h"

#include "calls/arguments.h"

namespace lanewise::calls {

ModelOptions model_options(const Device& device, std::span<const NamedValue> given) {
  Arguments arguments("Model", given);
  ModelOptions options{.device = device};
  arguments.read("dtype", options.dtype);
  arguments.read("exact_activations", options.exact_activations);
  arguments.read("context", options.context);
  arguments.check_all_known();
  return options;
}

GenerateOptions generate_options(std::span<const NamedValue> given) {
  Arguments arguments("generate", given);
  GenerateOptions options;
  arguments.read("max_tokens", options.max_tokens);
  arguments.read("temperature", options.sampling.temperature);
  arguments.read("top_k", options.sampling.top_k);
  arguments.read("top_p", options.sampling.top_p);
  arguments.read("min_p", options.sampling.min_p);
  arguments.read("repetition_penalty", options.sampling.repetition_penalty);
  arguments.read("seed", options.seed);
  arguments.read("stop_tokens", options.stop_tokens);
  arguments.check_all_known();
  return options;
}

}  // namespace lanewise::calls
