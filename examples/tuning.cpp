// Tunes a kernel's vector width and group size, and then profiles it.

#include <cstdio>
#include <string>
#include <vector>

#include <lanewise/lanewise.h>

using namespace lanewise;

struct Vectors {
  int width;
  int threads;

  std::string name() const {
    return std::to_string(threads) + " threads of " + std::to_string(width);
  }
  bool operator==(const Vectors&) const = default;
};

void scale(Kernel& k, const Vectors& spec) {
  k.threads(spec.threads);
  const View x = k.inout("x", f32);
  const Val factor = k.scalar("factor", f32), first = global_id() * spec.width;
  k.require(x.size() % (spec.width * spec.threads) == 0, "the groups must cover x exactly");
  k.flops(x.size());
  x.store(first, factor * x.load(first, {.width = spec.width}));
}

int main() {
  const Device device = Device::open_default();
  const int64_t size = device.target().is_checked ? 1 << 12 : 1 << 20;
  const Tensor x = Tensor::from(device, std::vector<float>(size, 1));
  Commands commands(device);

  const Autotuned<Vectors> tuned("scale", scale, {{1, 256}, {4, 256}, {64, 1}, {4, 2048}});
  const auto shape = [&](const Vectors& s) { return LaunchShape{size / (s.width * s.threads)}; };
  tuned.launch(commands, shape, {{"x", x}, {"factor", 3}});

  Profiler profiler;
  commands.submit();
  const Profile profile = profiler.stop();
  std::puts(profile.to_string().c_str());

  const Ranking ranking = tuned.tune(device, shape, {{"x", x}, {"factor", 3}});
  std::puts(ranking.to_string().c_str());

  const bool is_right = x.to_vector<float>() == std::vector<float>(size, 3);
  const bool is_counted = profile.launches.size() == 1 && profile.launches[0].bytes == 8 * size;
  return is_right && is_counted && !ranking.trials.back().skipped.empty() ? 0 : 1;
}
