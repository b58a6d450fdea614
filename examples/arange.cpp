// Evenly spaced values: the times at which to sample one second of sound.

#include <cstdio>
#include <vector>

#include <lanewise/ops/arange.h>

int main() {
  using namespace lanewise;
  constexpr int rate = 32'768;

  Commands commands(Device::open_default());
  const Tensor times = arange(commands, 0, 1, 1.0 / rate, f32);
  commands.submit();

  // Reading waits for the device.
  const std::vector<float> seconds = times.to_vector<float>();
  std::printf("%zu samples, the last at %g s\n", seconds.size(), seconds.back());

  bool is_right = seconds.size() == rate;
  for (size_t i = 0; i < seconds.size(); ++i)
    is_right &= seconds[i] == static_cast<float>(i) / rate;
  return is_right ? 0 : 1;
}
