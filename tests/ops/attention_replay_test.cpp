// What attention reads from integer tensors as it runs: new values in each replay, and wrong ones.

#include <gtest/gtest.h>

#include <lanewise/ops/attention.h>
#include <lanewise/runtime/graph.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

constexpr int64_t head_size = 32;
constexpr int32_t slots = 320;
constexpr int32_t page_size = 16;
constexpr int32_t page_count = slots / page_size;
constexpr int64_t guard = 1024;

/// One sequence whose scores are all zero and whose values are their slots, so a result is the mean
/// of the slots that were seen. The parameter is the number of queries.
class AttentionReplay : public testing::TestWithParam<int32_t> {
 protected:
  static Tensor numbered_slots() {
    std::vector<float> values;
    for (int slot = 0; slot < slots; ++slot) values.insert(values.end(), head_size, slot);
    return upload(values).reshaped({1, 1, slots, head_size});
  }

  Graph record(const AttentionOptions& options) const {
    const Tensor cache =
        options.pages.defined() ? values.reshaped({page_count, 1, page_size, head_size}) : values;
    Commands commands(device);
    attention(commands, q, cache, cache, out, options);
    return Graph(commands);
  }

  void expect_mean(const Graph& graph, double mean) const {
    graph.replay().wait();
    EXPECT_THAT(out.to_vector<float>(), Each(testing::FloatNear(mean, 1e-2)));
  }

  /// With `wrong` in one entry, the wait must throw for an assertion, and not for a stray access.
  void expect_fault(const Graph& graph, const Tensor& integers, int entry, int32_t wrong) const {
    const Tensor element = integers.reshaped({-1}).at(0, entry);
    const auto right = element.item<int32_t>();
    element.write<int32_t>()[0] = wrong;
    EXPECT_THAT(error_of(ErrorCode::kernel_fault, [&] { graph.replay().wait(); }),
                HasSubstr("assertion failed"))
        << wrong;
    element.write<int32_t>()[0] = right;
    for (const int64_t start : {int64_t{0}, guard + out.size()}) {
      EXPECT_THAT(fenced.slice(0, start, start + guard).to_vector<int32_t>(), Each(poison));
    }
  }

  Device device = Device::open_default();
  Tensor q = Tensor::zeros(device, f32, {1, 2, GetParam(), head_size});
  Tensor values = numbered_slots();
  Tensor fenced = poisoned(i32, {q.size() + 2 * guard});
  Tensor out = fenced.viewed_as(f32).slice(0, guard, guard + q.size()).reshaped(q.shape());
  Tensor lengths = upload<int32_t>({slots});
  Tensor pages = upload(counting(page_count)).reshaped({1, page_count});
};

INSTANTIATE_TEST_SUITE_P(Queries, AttentionReplay, testing::Values(1, 70),
                         testing::PrintToStringParamName());

TEST_P(AttentionReplay, ReadsNewLengths) {
  const Graph graph = record({.lengths = lengths});
  for (const int32_t length : {slots, 3, 0, 129, 1, slots - 1}) {
    lengths.write<int32_t>()[0] = length;
    expect_mean(graph, length == 0 ? 0 : (length - 1) / 2.0);
  }
}

TEST_P(AttentionReplay, ReadsNewPages) {
  const Graph graph = record({.lengths = lengths, .pages = pages});
  lengths.write<int32_t>()[0] = page_size;
  for (const int32_t page : {0, page_count - 1, 7}) {
    pages.read_write<int32_t>()[0] = page;
    expect_mean(graph, page * page_size + (page_size - 1) / 2.0);
  }
}

TEST_P(AttentionReplay, ReportsALengthOutOfRange) {
  for (const bool ring : {false, true}) {
    const Graph graph = record({.lengths = lengths, .ring = ring});
    for (const int32_t wrong : {-1, INT32_MIN, slots + 1, INT32_MAX}) {
      if (wrong < 0 || !ring) expect_fault(graph, lengths, 0, wrong);
    }
    expect_mean(graph, (slots - 1) / 2.0);
  }
}

TEST_P(AttentionReplay, ReportsAPageOutOfRange) {
  const Graph graph = record({.lengths = lengths, .pages = pages});
  for (const int32_t wrong : {-1, INT32_MIN, page_count, INT32_MAX}) {
    expect_fault(graph, pages, 0, wrong);
    expect_fault(graph, pages, page_count - 1, wrong);
  }
  expect_mean(graph, (slots - 1) / 2.0);
}

TEST_P(AttentionReplay, ReportsAStartOutOfRange) {
  const Tensor queries = upload<int32_t>({0, GetParam()});
  const Tensor keys = upload<int32_t>({0, slots - 1});
  const Graph graph = record({.packed_queries = {queries}, .packed_keys = {keys, slots - 1}});
  for (const Tensor& starts : {queries, keys}) {
    for (const int32_t wrong : {-1, INT32_MIN, slots + 1, INT32_MAX}) {
      expect_fault(graph, starts, 0, wrong);
      expect_fault(graph, starts, 1, wrong);
    }
  }
  expect_fault(graph, keys, 1, slots);  // Within the tensor, but past `longest`.
  expect_mean(graph, (slots - 2) / 2.0);
}

}  // namespace
}  // namespace lanewise
