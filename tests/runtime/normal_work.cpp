#include "runtime/normal_work.h"

#include <algorithm>

#include <lanewise/ops/arange.h>
#include <lanewise/ops/argmax.h>
#include <lanewise/ops/permute.h>
#include <lanewise/ops/sort.h>

#include "support/kernels.h"

namespace lanewise {

void expect_ops_to_work(const Device& device, int seed) {
  std::vector<int32_t> keys = random_below(1000, 200, seed);
  Commands commands(device);
  commands.set_tuning("sort.block", 64);
  commands.set_tuning("argmax.splits", 3);
  const Tensor sorted = sort(commands, upload(keys, device));
  const Tensor best = argmax(commands, upload(keys, device)).indices;
  const Tensor turned =
      transpose(commands, arange(commands, seed, seed + 6, 1, i32).reshaped({2, 3}));
  commands.submit();

  EXPECT_EQ(best.item<int64_t>(), std::ranges::max_element(keys) - keys.begin());
  std::ranges::sort(keys);
  EXPECT_EQ(sorted.to_vector<int32_t>(), keys);
  EXPECT_EQ(turned.to_vector<int32_t>(),
            std::vector({seed, seed + 3, seed + 1, seed + 4, seed + 2, seed + 5}));
}

}  // namespace lanewise
