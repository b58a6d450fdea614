// The largest element of each row: the likeliest token for each of two sequences.

#include <cstdint>
#include <iostream>
#include <vector>

#include <lanewise/ops/argmax.h>

int main() {
  using namespace lanewise;
  const Device device = Device::open_default();
  const std::vector<float> scores{1, 5, 3, 2, 4,   // The first row.
                                  2, 3, 0, 7, 7};  // In a tie, the lowest index wins.
  const Tensor logits = Tensor::from(device, scores, {2, 5});

  Commands commands(device);
  const ArgmaxResult best = argmax(commands, logits, {.axis = 1});
  commands.submit();

  const std::vector<int64_t> tokens = best.indices.to_vector<int64_t>();
  const std::vector<float> values = best.values.to_vector<float>();
  for (size_t row = 0; row < tokens.size(); ++row) {
    std::cout << "row " << row << ": token " << tokens[row] << " scores " << values[row] << '\n';
  }
  return tokens == std::vector<int64_t>{1, 3} && values == std::vector<float>{5, 7} ? 0 : 1;
}
