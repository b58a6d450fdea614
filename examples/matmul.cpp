// A linear layer with its bias and activation fused, then products with steps of our own.

#include <iostream>
#include <vector>

#include <lanewise/dsl.h>
#include <lanewise/ops/matmul.h>

int main() {
  using namespace lanewise;
  const Device device = Device::open_default();
  const Tensor x = Tensor::from(device, std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
  // A row for each output, as models store them.
  const Tensor weights = Tensor::from(device, std::vector<float>{-1, 0, 1, 1, 1, 1}, {2, 3});
  const Tensor bias = Tensor::from(device, std::vector<float>{-3, -5});

  Commands commands(device);
  const Tensor w = weights.permuted({1, 0});
  const Tensor gate = matmul(commands, x, w, {.bias = bias, .activation = Activation::relu});
  const Epilogue times([](const Val& sums, const std::vector<Val>& in) { return sums * in[0]; });
  const Tensor gated = matmul(commands, x, w, {.epilogue = times, .operands = {gate}});
  const Epilogue reglu = Epilogue::at_site(
      [](const EpilogueSite& site, const Val& sums, const std::vector<Val>& /*operands*/) {
        const auto [gates, ups] = site.pairs(sums);
        return max(gates, 0) * ups;
      },
      {.halves = true});
  const Tensor one_column = matmul(commands, x, w, {.epilogue = reglu});
  commands.submit();
  if (one_column.to_vector<float>() != std::vector<float>{12, 30}) return 1;

  const std::vector<float> values = gated.to_vector<float>();
  for (const float value : values) std::cout << value << '\n';
  return values == std::vector<float>{0, 6, 0, 150} ? 0 : 1;
}
