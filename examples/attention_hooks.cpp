// ALiBi within a band of keys, as functions that `attention` traces into its kernel.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include <lanewise/dsl.h>
#include <lanewise/ops/attention.h>

int main() {
  using namespace lanewise;
  constexpr int64_t tokens = 200;
  constexpr int64_t head_size = 32;
  constexpr float slope = 0.25F;
  const Device device = Device::open_default();

  // All products are zero, so the bias alone sets the weights. A key's value is its position.
  const Tensor q = Tensor::zeros(device, f32, {1, 1, tokens, head_size});
  std::vector<float> positions;
  for (int key = 0; key < tokens; ++key) positions.insert(positions.end(), head_size, key);
  const Tensor v = Tensor::from(device, positions, q.shape());
  const Tensor slopes = Tensor::from(device, std::vector{slope}, {1});

  Commands commands(device);
  const auto alibi = [&](Val score, Val /*b*/, Val h, Val q_idx, Val kv_idx) {
    return score + element_of(slopes, {h}) * (kv_idx - q_idx);
  };
  const auto last_two = [](Val /*b*/, Val /*h*/, Val q_idx, Val kv_idx) {
    return (kv_idx <= q_idx) & (q_idx - kv_idx < 2);
  };
  const Tensor out = attention(commands, q, q, v, {.score_mod = alibi, .mask_mod = last_two});
  commands.submit().wait();

  const float mean = out.read<float>()[(tokens - 1) * head_size];
  const float expected = tokens - 1 - 1 / (1 + std::exp(slope));
  std::cout << "the last query's mean position is " << mean << '\n';
  return std::abs(mean - expected) < 1e-3 ? 0 : 1;
}
