// Seeded random numbers: an estimate of pi from points in a square, drawn in two shards.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>

#include <lanewise/ops/random.h>

int main() {
  using namespace lanewise;
  constexpr int64_t count = 1'000'000;

  // A seed names one stream, the same on every device, and an offset picks a stretch of it.
  Commands commands(Device::open_default());
  const Tensor xs = uniform(commands, f32, {count}, {.seed = 42});
  const Tensor ys = uniform(commands, f32, {count}, {.seed = 42, .offset = count});
  commands.submit();

  const Mapping<const float> x = xs.read<float>();
  const Mapping<const float> y = ys.read<float>();
  double inside = 0;
  for (int64_t i = 0; i < count; ++i) inside += std::hypot(x[i], y[i]) < 1 ? 1 : 0;

  const double estimate = 4 * inside / count;
  std::printf("pi is about %.3f\n", estimate);
  return std::fabs(estimate - std::numbers::pi) < 0.01 ? 0 : 1;  // Six standard deviations.
}
