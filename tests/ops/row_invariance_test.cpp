// A row's result has the same bits alone and among others, however it lies in memory.

#include <lanewise/ops/norm.h>
#include <lanewise/ops/permute.h>
#include <lanewise/ops/random.h>
#include <lanewise/ops/reduce.h>
#include <lanewise/ops/softmax.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

using RowOp = std::function<Tensor(Commands&, const Tensor&)>;

void expect_invariance(const RowOp& op, DType dtype, int64_t length, bool simt) {
  constexpr int64_t rows = 19;
  Commands commands(Device::open_default());
  commands.set_tuning("simt", simt ? 1 : 0);
  const Tensor x = normal(commands, dtype, {rows, length}, {.stddev = 3});
  const Tensor shifted =
      Tensor::empty(x.device(), dtype, {rows, length + 3}).slice(1, 1, length + 1);
  copy(commands, x, shifted);
  const Tensor by_columns = transpose(commands, x).permuted({1, 0});

  const Tensor alone = op(commands, copy(commands, x.slice(0, 7, 8)));
  std::vector<Tensor> batches{op(commands, x), op(commands, shifted)};
  if (is_full_run() || length < 100) batches.push_back(op(commands, by_columns));
  commands.submit();
  for (const Tensor& batch : batches) {
    EXPECT_EQ(batch.slice(0, 7, 8).to_vector<std::byte>(), alone.to_vector<std::byte>())
        << name_of(dtype) << " rows of " << length << (simt ? " in the GPU form" : "");
  }
}

/// The results are f32, in which no rounding hides a change of order.
void expect_invariance(const RowOp& op, std::initializer_list<int64_t> quick_lengths) {
  std::vector<int64_t> lengths = quick_lengths;
  if (is_full_run()) lengths.insert(lengths.end(), {5, 32, 64, 200, 512, 1000, 4096, 4097, 70000});
  for (const int64_t length : lengths) {
    for (const bool simt : {false, true}) {
      expect_invariance(op, bf16, length, simt);
      if (is_full_run()) expect_invariance(op, f32, length, simt);
    }
  }
}

TEST(RowInvariance, HoldsForSums) {
  const auto sums = [](Commands& commands, const Tensor& x) {
    Tensor out = Tensor::empty(x.device(), f32, {x.extent(0)});
    reduce(commands, Reduction::logsumexp, x, out, {Dims{1}});
    return out;
  };
  expect_invariance(sums, {72});
}

TEST(RowInvariance, HoldsForSoftmax) {
  const auto weights = [](Commands& commands, const Tensor& x) {
    Tensor out = Tensor::empty(x.device(), f32, x.shape());
    softmax(commands, x, out);
    return out;
  };
  expect_invariance(weights, {2880});
}

TEST(RowInvariance, HoldsForNorms) {
  const auto normalised = [](Commands& commands, const Tensor& x) {
    Tensor out = Tensor::empty(x.device(), f32, x.shape());
    layer_norm(commands, x, out);
    return out;
  };
  expect_invariance(normalised, {512});
}

TEST(ScanOrder, IsTheSameInEveryRun) {
  Commands commands(Device::open_default());
  const Tensor x =
      normal(commands, f32, {commands.device().target().is_checked ? 70'000 : 5'000'000});
  const Tensor first = scan(commands, Scan::sum, x);
  const Tensor second = scan(commands, Scan::sum, x);
  commands.submit();
  EXPECT_TRUE(first.to_vector<float>() == second.to_vector<float>());
}

}  // namespace
}  // namespace lanewise
