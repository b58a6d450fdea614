#include <lanewise/ops/rope.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

/// The expected values are those of transformers 5.17, for heads of 64.
void expect_frequencies(const RopeOptions& options, const std::array<double, 7>& expected) {
  constexpr std::array pairs{1, 9, 12, 15, 17, 19, 31};
  const RopeTable table(Device::open_default(), options);
  for (size_t i = 0; i < pairs.size(); ++i)
    EXPECT_NEAR(table.frequencies().at(pairs[i]) / expected[i], 1, 1e-6) << "pair " << pairs[i];
}

TEST(RopeTable, HasTheFrequenciesOfLlama3) {
  expect_frequencies(
      {.size = 64, .base = 5e5, .scaling = Llama3Scaling{.factor = 32}},
      {0.6636013, 0.02495541, 0.007292665, 0.001290548, 9.708286e-05, 1.291477e-05, 9.418306e-08});
}

TEST(RopeTable, HasTheFrequenciesOfYarn) {
  expect_frequencies(
      {.size = 64, .base = 1.5e5, .scaling = YarnScaling{.factor = 32, .truncates = false}},
      {0.6890443, 0.0317057, 0.006794959, 0.001052602, 0.0001293187, 2.639647e-05, 3.023511e-07});
  expect_frequencies(
      {.size = 64, .base = 1e6, .scaling = YarnScaling{.factor = 4, .original_context = 32768}},
      {0.6493816, 0.02053525, 0.005154795, 0.001026618, 0.0003246908, 9.128065e-05, 3.849816e-07});
}

}  // namespace
}  // namespace lanewise
