#include <lanewise/tile/stream.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

TEST(ForEachChunk, VisitsEachElementOnceWithAnyGrid) {
  for (const StreamShape shape : {StreamShape{1, 1}, {4, 3}, {16, 1}}) {
    const KernelFunction kernel = [&](Kernel& k) {
      if (shape.steps == 3) k.index_type(i64);
      const View x = k.inout("x", i32, {.alignment = 16});
      for_each_chunk(x.size(), shape, [&](const Val& index, int width) {
        const Val is_placed = index % width == 0;
        x.store(index, x.load(index, {.width = width}) + cast(is_placed, i32));
      });
    };
    for (const LaunchShape& grid : {LaunchShape{1, 1}, {3, 7}, {50, 64}}) {
      for (const int count : {0, 1, 15, 768, 769, 10007}) {
        const Tensor x = upload(counting(count + 20));
        launch(kernel, grid, {{"x", x.slice(0, 0, count)}});
        std::vector<int32_t> expected = counting(count + 20);
        for (int i = 0; i < count; ++i) ++expected[i];
        ASSERT_EQ(x.to_vector<int32_t>(), expected) << count << " by " << shape.width;
      }
    }
  }
}

}  // namespace
}  // namespace lanewise
