#include "models/decoder.h"

#include <cstdint>
#include <string>
#include <utility>

#include "base/fail.h"
#include "models/layers/experts.h"

namespace lanewise::models {
namespace {

void check_limits(const ModelConfig& c) {
  const auto expect = [](bool holds, const std::string& otherwise) {
    if (!holds) fail(ErrorCode::unsupported, "{}", otherwise);
  };
  expect(c.heads % c.key_heads == 0,
         fmt::format("its {} heads cannot share {} key heads evenly", c.heads, c.key_heads));
  expect(c.head_size >= 2 && c.head_size <= 512 && c.head_size % 2 == 0,
         fmt::format("its heads have {} elements, not an even number up to 512", c.head_size));
  if (c.experts == 0) return;
  expect(c.active_experts <= c.experts && c.experts <= UINT16_MAX,
         fmt::format("it takes {} of {} experts, of which there may be 65535", c.active_experts,
                     c.experts));
  expect(c.width % packed_unit == 0,
         fmt::format("its width is {}, but experts need a multiple of {}", c.width, packed_unit));
}

}  // namespace

Assembled assemble(const ModelConfig& config, Source& source, const Builder& builder) {
  check_limits(config);
  Needs needs;
  Network network =
      architecture_named(config.architecture).load(Loader(config, source, builder, needs));
  return {std::move(network), std::move(needs)};
}

}  // namespace lanewise::models
