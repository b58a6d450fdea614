#include <lanewise/ops/gather.h>
#include <lanewise/ops/kv_cache.h>
#include <lanewise/ops/permute.h>
#include <lanewise/ops/weights.h>

#include "calls/families.h"

namespace lanewise::calls {
namespace {

Results call_copy(Call& call) {
  const Tensor x = call.tensor("x");
  return call.allocate_or_write(
      [&](const auto&... out) { return copy(call.commands(), x, out...); });
}

Results call_transpose(Call& call) {
  const Tensor x = call.tensor("x");
  return call.allocate_or_write(
      [&](const auto&... out) { return transpose(call.commands(), x, out...); });
}

Results call_permute_021(Call& call) {
  const Tensor x = call.tensor("x");
  return call.allocate_or_write(
      [&](const auto&... out) { return permute_021(call.commands(), x, out...); });
}

Results call_permute(Call& call) {
  const Tensor x = call.tensor("x");
  const auto axes = call.get<Dims>("axes");
  return call.allocate_or_write(
      [&](const auto&... out) { return permute(call.commands(), x, axes, out...); });
}

Results call_concat(Call& call) {
  const auto parts = call.get<std::vector<Tensor>>("parts");
  int axis = 0;
  call.read("axis", axis);
  return call.allocate_or_write(
      [&](const auto&... out) { return concat(call.commands(), parts, axis, out...); });
}

Results call_gather(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor indices = call.tensor("indices");
  const int axis = call.get<int>("axis");
  return call.allocate_or_write(
      [&](const auto&... out) { return gather(call.commands(), x, indices, axis, out...); });
}

Results call_embedding(Call& call) {
  const Tensor ids = call.tensor("ids");
  if (call.holds<const PackedWeights*>("table")) {
    const PackedWeights& packed = *call.get<const PackedWeights*>("table");
    return call.choose_dtype_or_write(
        [&](const auto& result) { return embedding(call.commands(), packed, ids, result); });
  }
  const Tensor table = call.tensor("table");
  return call.allocate_or_write(
      [&](const auto&... out) { return embedding(call.commands(), table, ids, out...); });
}

Results call_scatter(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor indices = call.tensor("indices");
  const Tensor values = call.tensor("values");
  const int axis = call.get<int>("axis");
  return call.allocate_or_write([&](const auto&... out) {
    return scatter(call.commands(), x, indices, values, axis, out...);
  });
}

Results call_append_kv(Call& call) {
  const Tensor k = call.tensor("k");
  Tensor v;
  call.read("v", v);
  KvCache cache{.keys = call.tensor("keys")};
  call.read("values", cache.values);
  append_kv(call.commands(), k, v, cache, cache_places(call));
  return {};
}

}  // namespace

AppendKvOptions cache_places(Call& call) {
  AppendKvOptions options;
  call.read("lengths", options.lengths);
  call.read("ring", options.ring);
  call.read("slots", options.slots);
  return options;
}

std::vector<Op> layout_ops() {
  return {{"copy", call_copy},           {"transpose", call_transpose},
          {"permute", call_permute},     {"permute_021", call_permute_021},
          {"concat", call_concat},       {"gather", call_gather},
          {"embedding", call_embedding}, {"scatter", call_scatter},
          {"append_kv", call_append_kv}};
}

}  // namespace lanewise::calls
