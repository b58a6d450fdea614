#include <lanewise/ops/arange.h>
#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/random.h>

#include "calls/families.h"

namespace lanewise::calls {
namespace {

Results call_arange(Call& call) {
  Scalar start = 0;
  Scalar step = 1;
  call.read("start", start);
  call.read("step", step);
  if (!call.has("out")) {
    return {
        arange(call.commands(), start, call.get<Scalar>("stop"), step, call.get<DType>("dtype"))};
  }
  return call.write([&](const Tensor& out) { arange(call.commands(), start, step, out); });
}

Results call_fill(Call& call) {
  const auto value = call.get<Scalar>("value");
  return call.create_or_write(
      [&](const auto&... out) { return fill(call.commands(), value, out...); });
}

Results call_fill_random(Call& call) {
  FillRandomOptions options;
  call.read("key", options.key);
  call.read("offset", options.offset);
  call.read("min", options.min);
  call.read("max", options.max);
  call.read("threads", options.threads);
  call.read("max_groups", options.max_groups);
  return call.create_or_write(
      [&](const auto&... out) { return fill_random(call.commands(), out..., options); });
}

Results call_uniform(Call& call) {
  UniformOptions options;
  call.read("low", options.low);
  call.read("high", options.high);
  call.read("seed", options.seed);
  call.read("offset", options.offset);
  return call.create_or_write(
      [&](const auto&... out) { return uniform(call.commands(), out..., options); });
}

Results call_normal(Call& call) {
  NormalOptions options;
  call.read("mean", options.mean);
  call.read("stddev", options.stddev);
  call.read("seed", options.seed);
  call.read("offset", options.offset);
  return call.create_or_write(
      [&](const auto&... out) { return normal(call.commands(), out..., options); });
}

}  // namespace

std::vector<Op> creation_ops() {
  return {{"arange", call_arange},
          {"fill", call_fill},
          {"fill_random", call_fill_random},
          {"uniform", call_uniform},
          {"normal", call_normal}};
}

}  // namespace lanewise::calls
