#include <array>

#include <lanewise/ops/rope.h>

#include "calls/by_name.h"
#include "calls/families.h"

namespace lanewise::calls {
namespace {

using Scaling = decltype(RopeOptions::scaling);

Scaling linear_scaling(Arguments& arguments) {
  LinearScaling scaling;
  arguments.read("factor", scaling.factor);
  return scaling;
}

Scaling llama3_scaling(Arguments& arguments) {
  Llama3Scaling scaling;
  arguments.read("factor", scaling.factor);
  arguments.read("low_frequency_factor", scaling.low_frequency_factor);
  arguments.read("high_frequency_factor", scaling.high_frequency_factor);
  arguments.read("original_context", scaling.original_context);
  return scaling;
}

Scaling yarn_scaling(Arguments& arguments) {
  YarnScaling scaling;
  arguments.read("factor", scaling.factor);
  arguments.read("original_context", scaling.original_context);
  arguments.read("beta_fast", scaling.beta_fast);
  arguments.read("beta_slow", scaling.beta_slow);
  arguments.read("truncates", scaling.truncates);
  arguments.read("attention_factor", scaling.attention_factor);
  return scaling;
}

Results call_rope(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor positions = call.tensor("positions");
  const RopeTable& table = *call.get<const RopeTable*>("table");
  return call.allocate_or_write(
      [&](const auto&... out) { return rope(call.commands(), x, positions, table, out...); });
}

}  // namespace

RopeTable make_rope_table(const Device& device, std::span<const NamedValue> arguments) {
  constexpr std::array<std::string_view, 3> names{"linear", "llama3", "yarn"};
  constexpr std::array readers{linear_scaling, llama3_scaling, yarn_scaling};
  Arguments given("RopeTable", arguments);
  RopeOptions options{.size = given.get<int64_t>("size")};
  given.read("base", options.base);
  given.read("interleaved", options.interleaved);
  if (given.has("scaling")) options.scaling = readers.at(given.choice("scaling", names))(given);
  given.read("frequencies", options.frequencies);
  given.read("sections", options.sections);
  given.read("sections_alternate", options.sections_alternate);
  given.check_all_known();
  return {device, options};
}

std::vector<Op> rope_ops() { return {{"rope", call_rope}}; }

}  // namespace lanewise::calls
