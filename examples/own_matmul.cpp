// relu(a b^T) in bf16, from the tile parts. tile_matmul.cpp leaves all of this to the tile layer.

#include <algorithm>
#include <cstdio>
#include <vector>

#include <lanewise/lanewise.h>

using namespace lanewise;

namespace {

struct Plan {
  int rows = 64;  // Of a tile.
  int columns = 64;
  int depth = 64;
  PipelineSpec pipeline;

  bool operator==(const Plan&) const = default;
};

constexpr int buffers = 2;

Plan plan_for(const Target& target) {
  const MatrixUnit unit = best_matrix_unit(target, bf16);
  Plan plan;
  if (unit == MatrixUnit::async_mma || unit == MatrixUnit::wide_fma) plan = {128, 256};
  const Crew crew = Crew::of(unit, plan.rows, plan.columns);
  const int stage_bytes = (plan.rows + plan.columns) * plan.depth * size_of(bf16);
  plan.pipeline = PipelineSpec::of(target, crew, stage_bytes, TileWriter::bytes(crew, buffers));
  return plan;
}

void relu_matmul(Kernel& k, const Plan& p) {
  const ViewSpec matrix{.rank = 2, .layout = Layout::rows, .alignment = 16};
  const View a = k.in("a", bf16, matrix), b = k.in("b", bf16, matrix);
  const View c = k.out("c", bf16, matrix);

  Pipeline pipeline(p.pipeline);
  const StagedTile a_tile = pipeline.tile("a_tile", {bf16, Side::left, p.rows, p.depth});
  const StagedTile b_tile = pipeline.tile("b_tile", {bf16, Side::right, p.columns, p.depth});
  TileWriter writer(p.pipeline.crew, buffers);

  const Val down = ceil_div(c.extent(0), p.rows), across = ceil_div(c.extent(1), p.columns);
  pipeline.run([&] {
    for (const Val tile : range(group_id(), down * across, group_count())) {
      const Val row = tile % down * p.rows, column = tile / down * p.columns;
      const auto fetch = [&](const Val& step, const Stage& stage) {
        stage.load(a_tile, {a, {row, step * p.depth}});
        stage.load(b_tile, {b, {column, step * p.depth}});
      };
      pipeline.job(ceil_div(a.extent(1), p.depth), fetch, [&] {
        Fragments sums(p.pipeline.crew, p.rows, p.columns);
        pipeline.for_each_step(sums, [&](const Val& /*step*/, const Stage& stage) {
          add_product(sums, stage[a_tile], stage[b_tile]);
        });
        writer.store(sums, {c, {row, column}},
                     [](const Val& sum, auto&...) { return max(sum, 0); });
      });
    }
  });
  writer.finish();
}

Tensor multiply(Commands& commands, const Tensor& a, const Tensor& b) {
  const Target& target = commands.device().target();
  const Plan plan = plan_for(target);
  Tensor c = Tensor::empty(a.device(), bf16, {a.extent(0), b.extent(0)});
  const int groups = target.processors * (plan.pipeline.boxes ? 1 : 4);
  commands.launch(define_kernel("relu_matmul", relu_matmul, plan), {groups},
                  {{"a", a}, {"b", b}, {"c", c}});
  return c;
}

/// Small whole numbers, so that every sum is exact.
std::vector<BFloat16> numbers(int count, int seed) {
  std::vector<BFloat16> values(count);
  for (int i = 0; i < count; ++i)
    values[i] = BFloat16(static_cast<float>((i * seed + i / 7) % 3 - 1));
  return values;
}

}  // namespace

int main() {
  constexpr int m = 200, n = 264, k = 136;
  const std::vector<BFloat16> a = numbers(m * k, 5), b = numbers(n * k, 11);
  const Device device = Device::open_default();
  Commands commands(device);
  const Tensor c =
      multiply(commands, Tensor::from(device, a, {m, k}), Tensor::from(device, b, {n, k}));
  commands.submit();

  const std::vector<BFloat16> result = c.to_vector<BFloat16>();
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) {
    float sum = 0;
    for (int j = 0; j < k; ++j)
      sum += static_cast<float>(a[i / n * k + j]) * static_cast<float>(b[i % n * k + j]);
    wrong += static_cast<float>(result[i]) != std::max(sum, 0.f) ? 1 : 0;
  }
  std::printf("%d of %d elements are wrong\n", wrong, m * n);
  return wrong == 0 ? 0 : 1;
}
