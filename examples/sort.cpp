// Keys with values: documents ranked by their score.

#include <cstdio>
#include <vector>

#include <lanewise/ops/sort.h>

int main() {
  using namespace lanewise;
  const Device device = Device::open_default();
  const Tensor scores = Tensor::from(device, std::vector<float>{0.25, 0.75, 0.5, 0.75, 0.125});
  const Tensor documents = Tensor::from(device, std::vector<int>{101, 102, 103, 104, 105});

  Commands commands(device);
  const KeysAndValues ranked = sort_by_key(commands, {scores, documents}, {.descending = true});
  commands.submit();

  const std::vector<float> keys = ranked.keys.to_vector<float>();
  const std::vector<int> values = ranked.values.to_vector<int>();
  for (size_t i = 0; i < keys.size(); ++i) std::printf("document %d: %g\n", values[i], keys[i]);

  // The sort is stable, so 102 stays ahead of 104.
  return values == std::vector<int>{102, 104, 103, 101, 105} ? 0 : 1;
}
