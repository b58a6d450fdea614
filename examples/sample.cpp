// The likeliest tokens of a row of logits, and a graph that draws a new token in each replay.

#include <cstdint>
#include <iostream>
#include <set>
#include <vector>

#include <lanewise/ops/sample.h>
#include <lanewise/ops/topk.h>
#include <lanewise/runtime/graph.h>

int main() {
  using namespace lanewise;
  const Device device = Device::open_default();
  const Tensor logits = Tensor::from(device, std::vector<float>{0.5, 3, -2, 2.5, 3, 0});
  Commands commands(device);

  const TopkResult best = topk(commands, logits, 3);
  commands.submit();
  const std::vector<int64_t> likeliest = best.indices.to_vector<int64_t>();

  const Tensor counter = Tensor::zeros(device, u64, {});
  const SampleOptions options{
      .temperature = 0.8, .top_p = 0.9, .seed = 42, .offset = counter, .advance_offset = true};
  const Tensor token = sample(commands, logits, options);
  const Graph step(commands);

  std::set<int64_t> drawn;
  for (int i = 0; i < 40; ++i) {
    step.replay();
    drawn.insert(token.item<int64_t>());
    std::cout << token.item<int64_t>() << ' ';
  }
  std::cout << '\n';
  return likeliest == std::vector<int64_t>{1, 4, 3} && drawn == std::set<int64_t>{1, 3, 4} ? 0 : 1;
}
