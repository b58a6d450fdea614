// Indices that are read as a kernel runs: a bad one is reported, and touches no other memory.

#include <lanewise/ops/gather.h>
#include <lanewise/ops/kv_cache.h>
#include <lanewise/runtime/graph.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

/// The parameter says whether the kernels take their GPU form.
class BadIndex : public testing::TestWithParam<bool> {
 protected:
  BadIndex() { commands.set_tuning("simt", GetParam() ? 1 : 0); }

  void expect_fault(const std::string& message) {
    EXPECT_THAT(error_of(ErrorCode::kernel_fault, [&] { commands.submit().wait(); }),
                HasSubstr(message));
  }

  /// The middle third of `fenced`.
  Tensor inside(const Dims& shape) const { return fenced.slice(0, 8, 16).reshaped(shape); }

  void expect_inside(std::vector<float> expected) const {
    expected.insert(expected.begin(), 8, -1);
    expected.insert(expected.end(), 8, -1);
    // The check device stops at the assertion.
    if (!fenced.device().target().is_checked) {
      EXPECT_EQ(fenced.to_vector<float>(), expected);
    }
  }

  Commands commands{Device::open_default()};
  Tensor fenced = upload(std::vector<float>(24, -1));
  Tensor numbers = upload(counting<float>(8, 1));
};

TEST_P(BadIndex, ReadsAsZeros) {
  // The last would be 1 if it were cut to 32 bits.
  for (const int64_t bad : {int64_t{4}, int64_t{-1}, INT64_MIN, (int64_t{1} << 32) + 1}) {
    const Tensor ids = upload<int64_t>({3, bad, 0, 0});
    embedding(commands, numbers.reshaped({4, 2}), ids, inside({4, 2}));
    expect_fault("the index " + std::to_string(bad) + " is outside an axis of 4");
    expect_inside({7, 8, 0, 0, 1, 2, 1, 2});
  }
  const Tensor each = upload<int32_t>({0, 1, 2, 3, 3, 9, 0, 0}).reshaped({4, 2});
  gather(commands, numbers.reshaped({4, 2}), each, 0, inside({4, 2}));
  expect_fault("the index 9");
  expect_inside({1, 4, 5, 8, 7, 0, 1, 2});
}

TEST_P(BadIndex, WritesNothing) {
  for (const int32_t bad : {4, -1, INT32_MAX}) {
    const Tensor out = inside({4, 2});
    scatter(commands, out, upload<int32_t>({0, bad, 2, bad}), numbers.reshaped({4, 2}), 0, out);
    expect_fault("is outside an axis of 4");
    expect_inside({1, 2, -1, -1, 5, 6, -1, -1});
  }
}

TEST_P(BadIndex, LeavesACacheAlone) {
  const Tensor k = numbers.slice(0, 0, 4).reshaped({1, 1, 2, 2});
  for (const int32_t bad : {5, -1, INT32_MIN}) {
    append_kv(commands, k, {}, {inside({1, 1, 4, 2})}, {.lengths = upload<int32_t>({bad})});
    expect_fault("the length " + std::to_string(bad) + " is outside a cache of 4");
    expect_inside(std::vector<float>(8, -1));
  }
  append_kv(commands, k, {}, {inside({2, 1, 2, 2})},
            {.slots = upload<int64_t>({4, 2}).reshaped({1, 2})});
  expect_fault("the slot 4 is outside a cache of 4");
  expect_inside({-1, -1, -1, -1, 3, 4, -1, -1});
}

TEST_P(BadIndex, IsReadAnewInEachReplay) {
  const Tensor lengths = upload<int32_t>({1});
  append_kv(commands, numbers.slice(0, 0, 2).reshaped({1, 1, 1, 2}), {}, {inside({1, 1, 4, 2})},
            {.lengths = lengths});
  const Graph step(commands);
  step.replay().wait();
  lengths.write<int32_t>()[0] = 5;
  EXPECT_THAT(error_of(ErrorCode::kernel_fault, [&] { step.replay().wait(); }),
              HasSubstr("the length 5"));
  lengths.write<int32_t>()[0] = 4;
  step.replay().wait();
  expect_inside({1, 2, -1, -1, -1, -1, 1, 2});
}

INSTANTIATE_TEST_SUITE_P(InEachForm, BadIndex, testing::Bool());

}  // namespace
}  // namespace lanewise
