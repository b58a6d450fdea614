// Built-in elementwise ops, and a formula of your own that fuses several into one kernel.

#include <cmath>
#include <cstdio>
#include <vector>

#include <lanewise/lanewise.h>

using namespace lanewise;

int main() {
  const Device device = Device::open_default();
  Commands commands(device);
  const Tensor x = arange(commands, -3, 3, 1, f32).reshaped({2, 3});
  const Tensor bias = Tensor::from(device, std::vector{0.5F, 0.F, -0.5F});

  const Tensor shifted = binary(commands, Binary::add, x, bias);  // [2, 3] + [3]
  const Tensor in_steps =
      binary(commands, Binary::multiply, unary(commands, Unary::silu, shifted), 2);

  const Formula fused([](const Val& a, const Val& b, const Val& c) { return silu(a + b) * c; });
  const Tensor at_once = elementwise(commands, fused, {x, bias, 2});
  commands.submit();

  const std::vector<float> result = at_once.to_vector<float>();
  std::printf("2 silu(1.5) = %f\n", result[5]);
  const bool is_right = std::abs(result[5] - 3 / (1 + std::exp(-1.5))) < 1e-5;
  return is_right && result == in_steps.to_vector<float>() ? 0 : 1;
}
