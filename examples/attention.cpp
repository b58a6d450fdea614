// Steps of decoding: one graph attends to a cache that grows, as its length is read on the device.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include <lanewise/ops/attention.h>
#include <lanewise/runtime/graph.h>

int main() {
  using namespace lanewise;
  constexpr int64_t capacity = 100;
  constexpr int64_t head_size = 64;
  const Device device = Device::open_default();

  // Four heads share one key head. All scores are equal, so the result is the mean of the values.
  const Tensor q = Tensor::zeros(device, f32, {1, 4, 1, head_size});
  const Tensor k = Tensor::zeros(device, f32, {1, 1, capacity, head_size});
  std::vector<float> positions;
  for (int slot = 0; slot < capacity; ++slot) positions.insert(positions.end(), head_size, slot);
  const Tensor v = Tensor::from(device, positions, k.shape());

  Commands commands(device);
  const Tensor lengths = Tensor::zeros(device, i32, {1});
  const Tensor out = attention(commands, q, k, v, {.window = 16, .lengths = lengths});
  const Graph step(commands);

  bool is_right = true;
  for (const int32_t length : {1, 9, 100}) {
    lengths.write<int32_t>()[0] = length;
    step.replay();
    const float mean = out.read<float>()[0];
    std::cout << length << " keys: the mean position in the window is " << mean << '\n';
    const int first = length > 16 ? length - 16 : 0;
    is_right = is_right && std::abs(mean - (first + length - 1) / 2.0) < 1e-3;
  }
  return is_right ? 0 : 1;
}
