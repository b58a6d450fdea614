// What surrounds the matrix products in one step of a decoder, recorded once and replayed.

#include <cmath>
#include <iostream>

#include <lanewise/lanewise.h>

using namespace lanewise;

int main() {
  const Device device = Device::open_default();
  Commands commands(device);
  const Tensor table = normal(commands, f32, {100, 128});
  const Tensor weight = fill(commands, 1, f32, {128});
  const Tensor residual = Tensor::zeros(device, f32, {1, 128});
  const KvCache cache{Tensor::zeros(device, f32, {1, 2, 16, 64}),
                      Tensor::zeros(device, f32, {1, 2, 16, 64})};
  const Tensor token = Tensor::zeros(device, i32, {1});
  const Tensor position = Tensor::zeros(device, i32, {1});
  commands.submit();

  const Tensor x = embedding(commands, table, token);
  const Tensor normed =
      rms_norm(commands, x, {.weight = weight, .residual = residual, .sum = residual});
  const Tensor heads = normed.reshaped({1, 2, 1, 64});

  const RopeTable angles(device, {.size = 64, .base = 500000, .scaling = Llama3Scaling{}});
  const Tensor keys = rope(commands, heads, position, angles);

  const Tensor lengths = binary(commands, Binary::add, position, 1);
  append_kv(commands, keys, heads, cache, {.lengths = lengths});
  const Tensor mixed = attention(commands, keys, cache.keys, cache.values, {.lengths = lengths});

  const Tensor weights = softmax(commands, mixed, {.scale = 0.5});
  const Tensor total = reduce(commands, Reduction::sum, weights, {.axes = Dims{1, 3}});
  copy(commands, lengths, position);
  const Graph step(commands);

  for (const int32_t id : {7, 42, 3}) {
    token.write<int32_t>()[0] = id;
    step.replay().wait();
  }
  std::cout << position.item<int32_t>() << " tokens; two softmaxes add up to "
            << total.item<float>() << "\n";
  const bool is_cached = cache.values.at(2, 2).to_vector<float>() == normed.to_vector<float>();
  return is_cached && std::abs(total.item<float>() - 2) < 1e-5 ? 0 : 1;
}
