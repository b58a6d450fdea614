// The README's kernel: y = a * x + y.

#include <cstdio>
#include <vector>

#include <lanewise/lanewise.h>

using namespace lanewise;

int main() {
  const KernelDef axpy = define_kernel("axpy", [](Kernel& k) {
    const View x = k.in("x", f32), y = k.inout("y", f32);
    const Val a = k.scalar("a", f32), i = global_id();
    k.require(x.size() == y.size(), "x and y must be as long");
    when(i < x.size(), [&] { y.store(i, fma(a, x.load(i), y.load(i))); });
  });

  const Device device = Device::open_default();  // The GPU if there is one.
  Commands commands(device);
  const Tensor x = arange(commands, 0, 1000, 1, f32);
  const Tensor y = Tensor::zeros(device, f32, {1000});
  commands.launch(axpy, {.groups = 4, .threads = 256}, {{"x", x}, {"y", y}, {"a", -2}});
  const Tensor sorted = sort(commands, y);
  commands.submit();
  const std::vector<float> result = sorted.to_vector<float>();  // -1998, -1996, ...

  std::printf("%g, %g, ..., %g\n", result[0], result[1], result.back());
  for (int i = 0; i < 1000; ++i) {
    if (result[i] != static_cast<float>(2 * i - 1998)) return 1;
  }
  return 0;
}
