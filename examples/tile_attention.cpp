// Causal flash attention from tiles, in bf16. It checks itself against a plain loop, and times
// itself.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <vector>

#include <lanewise/lanewise.h>

using namespace lanewise;

namespace {

constexpr int d = 128;  // The head size.

struct Sizes {
  int m;
  int n;

  bool operator==(const Sizes&) const = default;
};

/// A group takes `m` queries of one head, and walks over their keys `n` at a time.
void tile_attention(Kernel& kernel, const Sizes& sizes) {
  const auto [m, n] = sizes;
  const ViewSpec heads{.rank = 3, .alignment = 16};
  const View q = kernel.in("q", bf16, heads), k = kernel.in("k", bf16, heads);
  const View v = kernel.in("v", bf16, heads), out = kernel.out("out", bf16, heads);
  const Val head = group_id(0), kv_head = head / (q.extent(0) / k.extent(0));
  const Val row = (group_count(1) - 1 - group_id(1)) * m;  // The longest rows start first.
  const double scale = std::numbers::log2e / std::sqrt(d);

  const Val queries = tiles::load(q[head], {row, 0}, {m, d});
  Var row_max = tiles::full({m, 1}, -INFINITY);
  Var row_sum = tiles::zeros({m, 1});
  Var acc = tiles::zeros({m, d});
  for (const Val start : tiles::pipeline(min(row + m, k.extent(1)), n)) {
    Var scores = tiles::dot(queries, tiles::transpose(tiles::load(k[kv_head], {start, 0}, {n, d})));
    const Val is_seen = tiles::column_index(n) <= tiles::row_index(m) + (row - start);
    when(start + n > row, [&] { scores = select(is_seen, scores, -INFINITY); });
    const Val new_max = max(row_max, tiles::reduce(scores, Combine::max, 1) * scale);
    const Val probs = fast_exp2(fma(scores, scale, -new_max));
    const Val rescale = fast_exp2(row_max - new_max);
    row_max = new_max;
    row_sum = row_sum * rescale + tiles::reduce(probs, Combine::add, 1);
    acc =
        acc * rescale + tiles::dot(cast(probs, bf16), tiles::load(v[kv_head], {start, 0}, {n, d}));
  }
  tiles::store(out[head], {row, 0}, acc * (1 / row_sum));
}

/// Compares some of the rows of the first head with sums in f64.
bool is_attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& out) {
  const auto floats = [](const Tensor& tensor) {
    const std::vector<BFloat16> stored = tensor.to_vector<BFloat16>();
    return std::vector<float>(stored.begin(), stored.end());
  };
  const std::vector<float> queries = floats(q), keys = floats(k), values = floats(v),
                           result = floats(out);
  for (int64_t i = q.extent(1) - 1; i >= 0; i -= q.extent(1) / 8 + 1) {
    std::vector<double> acc(d);
    double row_sum = 0;
    for (int64_t j = 0; j <= i; ++j) {
      double score = 0;
      for (int x = 0; x < d; ++x) score += queries[i * d + x] * keys[j * d + x];
      const double weight = std::exp(score / std::sqrt(d));
      row_sum += weight;
      for (int x = 0; x < d; ++x) acc[x] += weight * values[j * d + x];
    }
    for (int x = 0; x < d; ++x) {
      if (!(std::abs(result[i * d + x] - acc[x] / row_sum) <= 0.02)) return false;
    }
  }
  return true;
}

}  // namespace

int main() {
  const Device device = Device::open_default();
  const Target& target = device.target();
  const bool is_gpu = target.simt && !target.is_checked;
  const int64_t heads = is_gpu ? 32 : 4, length = is_gpu ? 8192 : target.is_checked ? 136 : 1024;
  Commands commands(device);
  const Tensor q = normal(commands, bf16, {heads, length, d}, {.seed = 0});
  const Tensor k = normal(commands, bf16, {heads / 4, length, d}, {.seed = 1});
  const Tensor v = normal(commands, bf16, k.shape(), {.seed = 2});
  const Tensor out = Tensor::empty(device, bf16, q.shape());
  commands.submit();

  const Autotuned<Sizes> tuned("tile_attention", tile_attention,
                               {{128, 128}, {64, 64}, {32, 32}, {96, 64}});
  const auto shape = [&](const Sizes& sizes) {
    return LaunchShape{{heads, (length + sizes.m - 1) / sizes.m}};
  };
  const auto attend = [&] {
    tuned.launch(commands, shape, {{"q", q}, {"k", k}, {"v", v}, {"out", out}});
    commands.submit();
  };
  attend();
  const bool is_right = is_attention(q, k, v, out);

  Profiler profiler;
  for (int i = 0; i < (target.is_checked ? 1 : 10); ++i) attend();
  const KernelTotal total = profiler.stop().totals().at(0);
  const double seconds = total.seconds / static_cast<double>(total.launches);
  std::printf("%s on %s: %.3f ms, %.3g TFLOP/s\n", is_right ? "Right" : "WRONG",
              device.name().c_str(), seconds * 1e3,
              2e-12 * static_cast<double>(heads * length * length * d) / seconds);
  return is_right ? 0 : 1;
}
