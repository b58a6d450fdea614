// A weight format of our own, which every kernel that reads weights then takes.

#include <iostream>
#include <vector>

#include <lanewise/dsl.h>
#include <lanewise/ops/linear.h>

int main() {
  using namespace lanewise;
  // Blocks of 64 weights that are -1, 0 or 1 times a scale: an f16, and then two bits for each.
  const WeightFormat ternary({
      .name = "ternary",
      .block = 64,
      .group = 64,
      .bits = 2,
      .parts = {{u8, 18}},
      .codes_at = 2,
      .code = [](const BlockBytes& codes, const Val& i) { return codes[i / 4] >> (i % 4 * 2) & 3; },
      .scaling = [](const BlockBytes& h, const Val&) { return Scaling{h.number(f16, 0)}; },
      .zero = 1,
  });

  const Device device = Device::open_default();
  std::vector<uint8_t> block(18, 0b10'10'01'00);  // -1, 0, 1, 1, again and again.
  block[0] = 0x00;                                // The scale is 2.
  block[1] = 0x40;
  const Tensor stored = Tensor::from(device, block, {1, 18});
  const Tensor x = Tensor::from(device, std::vector<float>(64, 127));

  Commands commands(device);
  const PackedWeights weights = pack_weights(commands, ternary, {stored});
  const Tensor y = linear(commands, x, weights);
  commands.submit();

  std::cout << y.item<float>() << '\n';
  return y.item<float>() == 16 * 2 * 127 ? 0 : 1;
}
