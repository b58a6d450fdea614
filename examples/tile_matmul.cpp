// A GEMM from tiles: c = a b^T in bf16. It checks itself against a plain loop, and times itself.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <lanewise/lanewise.h>

using namespace lanewise;

namespace {

struct Sizes {
  int m;
  int n;
  int k;

  bool operator==(const Sizes&) const = default;
};

void tile_matmul(Kernel& kernel, const Sizes& s) {
  const ViewSpec matrix{.rank = 2, .alignment = 16};
  const View a = kernel.in("a", bf16, matrix), b = kernel.in("b", bf16, matrix);
  const View c = kernel.out("c", bf16, matrix);
  tiles::configure({.cluster = 2});  // On Hopper, two groups share each tile of b.
  for (const auto [row, column] : tiles::grid(c, {s.m, s.n})) {
    Var acc = tiles::zeros({s.m, s.n});
    for (const Val i : tiles::pipeline(a.extent(1), s.k)) {
      const Val left = tiles::load(a, {row, i}, {s.m, s.k});
      acc += tiles::dot(left, tiles::transpose(tiles::load(b, {column, i}, {s.n, s.k})));
    }
    tiles::store(c, {row, column}, acc);
  }
}

/// Compares some of the rows of c with sums in f64.
bool is_product(const Tensor& a, const Tensor& b, const Tensor& c) {
  const std::vector<BFloat16> left = a.to_vector<BFloat16>(), right = b.to_vector<BFloat16>();
  const std::vector<BFloat16> result = c.to_vector<BFloat16>();
  const int64_t size = c.extent(0);
  for (int64_t i = size - 1; i >= 0; i -= size / 8 + 1) {
    for (int64_t j = 0; j < size; ++j) {
      double sum = 0;
      for (int64_t k = 0; k < size; ++k)
        sum += static_cast<float>(left[i * size + k]) * static_cast<float>(right[j * size + k]);
      if (!(std::abs(static_cast<float>(result[i * size + j]) - sum) <= std::abs(sum) / 128 + 0.01))
        return false;
    }
  }
  return true;
}

}  // namespace

int main() {
  const Device device = Device::open_default();
  const Target& target = device.target();
  const int64_t size = target.is_checked ? 136 : target.simt ? 4096 : 1024;
  Commands commands(device);
  const Tensor a = normal(commands, bf16, {size, size}, {.seed = 0});
  const Tensor b = normal(commands, bf16, {size, size}, {.seed = 1});
  const Tensor c = Tensor::empty(device, bf16, {size, size});
  commands.submit();

  // The tuner skips the sizes that do not fit the device.
  const Autotuned<Sizes> tuned("tile_matmul", tile_matmul,
                               {{128, 256, 64}, {128, 128, 32}, {64, 64, 32}, {240, 256, 128}});
  const auto multiply = [&] {
    tuned.launch(commands, [](const Sizes&) { return LaunchShape{Grid::automatic()}; },
                 {{"a", a}, {"b", b}, {"c", c}});
    commands.submit();
  };
  multiply();
  const bool is_right = is_product(a, b, c);

  Profiler profiler;
  for (int i = 0; i < (target.is_checked ? 1 : 10); ++i) multiply();
  const KernelTotal total = profiler.stop().totals().at(0);
  const double seconds = total.seconds / static_cast<double>(total.launches);
  std::printf("%s on %s: %.3f ms, %.3g TFLOP/s\n", is_right ? "Right" : "WRONG",
              device.name().c_str(), seconds * 1e3, 2e-12 * std::pow(size, 3) / seconds);
  return is_right ? 0 : 1;
}
