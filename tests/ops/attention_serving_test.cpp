// Attention as an engine calls it on a GPU: ragged batches from a paged cache. Each test runs on
// the check device for three targets, and on the default device if that is a GPU.

#include <algorithm>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <lanewise/ops/attention.h>
#include <lanewise/runtime/graph.h>

#include "base/arithmetic.h"
#include "base/float_bits.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

/// The tokens from `first` to `end` of a sequence that has `end` keys. All sequences are prefixes
/// of one text, so their results can be compared.
struct Chunk {
  int32_t first;
  int32_t end;
};

struct CacheLayout {
  int page_size = 128;
  bool finite_padding = true;
};

class AttentionServing : public testing::TestWithParam<std::string> {
 protected:
  using Bits = std::vector<uint16_t>;
  static constexpr int64_t heads = 3;

  /// Both as [tokens, heads], followed by the size for `values`.
  struct Results {
    Bits values;
    std::vector<uint32_t> log_sums;
  };

  void SetUp() override {
    if (!device.target().simt) GTEST_SKIP() << "the default device is not a GPU";
  }

  Bits noise(int64_t count, double reach) {
    Bits bits(count);
    for (uint16_t& each : bits)
      each = encode_float(dtype, reach * (static_cast<double>(engine() % 2001) / 1000 - 1));
    return bits;
  }

  void draw_text() {
    q = noise(length * heads * size, 3);
    k = noise(length * size, 1);
    v = noise(length * size, 1);
  }

  Tensor on_device(const Bits& bits, const Dims& shape) const {
    return upload(bits, device).viewed_as(dtype).reshaped(shape);
  }

  /// Each sequence has pages of its own. What it must not read is junk, as are the entries of the
  /// pages that lie before its window.
  std::pair<Tensor, Tensor> fill_pages(const std::vector<Chunk>& chunks, const CacheLayout& layout,
                                       AttentionOptions& options) {
    const int64_t width = ceil_div(length, layout.page_size);
    const int64_t count = std::ssize(chunks) * width;
    const int64_t elements = count * layout.page_size * size;
    Bits keys = layout.finite_padding ? noise(elements, 6e4) : Bits(elements, 0x7fff);
    Bits values = keys;
    std::vector<int32_t> table(count, -1);
    for (int64_t i = 0; i < std::ssize(chunks); ++i) {
      const int64_t start = i * width * layout.page_size * size;
      std::copy_n(k.begin(), chunks[i].end * size, keys.begin() + start);
      std::copy_n(v.begin(), chunks[i].end * size, values.begin() + start);
      const int64_t oldest = std::max<int64_t>(chunks[i].first + 1 - window.value_or(length), 0);
      for (int64_t page = oldest / layout.page_size; page * layout.page_size < chunks[i].end;
           ++page)
        table[i * width + page] = static_cast<int32_t>(i * width + page);
    }
    options.pages = upload(table, device).reshaped({-1, width});
    options.finite_padding = layout.finite_padding;
    const Dims shape{count, 1, layout.page_size, size};
    return {on_device(keys, shape), on_device(values, shape)};
  }

  Results attend(const std::vector<Chunk>& chunks, const CacheLayout& layout, int splits) {
    Bits queries;
    std::vector<int32_t> starts{0};
    std::vector<int32_t> lengths;
    AttentionOptions options{.causal = true, .window = window};
    for (const auto& [first, end] : chunks) {
      queries.insert(queries.end(), q.begin() + first * heads * size,
                     q.begin() + end * heads * size);
      starts.push_back(starts.back() + end - first);
      lengths.push_back(end);
      options.packed_queries.longest =
          std::max<int64_t>(options.packed_queries.longest, end - first);
    }
    const auto [keys, values] = fill_pages(chunks, layout, options);
    const Dims shape{1, starts.back(), heads, size};
    const Tensor out = Tensor::zeros(device, dtype, shape);
    const Tensor log_sums = Tensor::zeros(device, f32, shape.without(3));
    options.lengths = upload(lengths, device);
    options.packed_queries.starts = upload(starts, device);
    options.log_sum_exp = log_sums.permuted({0, 2, 1});

    Commands commands(device);
    commands.set_tuning("reproducible", 1);
    if (device.target().is_checked) commands.set_tuning("attention.segment", 128);
    if (splits > 0) commands.set_tuning("attention.splits", splits);
    attention(commands, on_device(queries, shape).permuted({0, 2, 1, 3}), keys, values,
              out.permuted({0, 2, 1, 3}), options);
    commands.submit();
    return {out.viewed_as(u16).to_vector<uint16_t>(),
            log_sums.viewed_as(u32).to_vector<uint32_t>()};
  }

  void expect_same(const Results& whole, const std::vector<Chunk>& chunks,
                   const CacheLayout& layout, int splits) {
    const Results parts = attend(chunks, layout, splits);
    int64_t row = 0;
    for (const auto& [first, end] : chunks) {
      const auto matches = [&](const auto& own, const auto& all, int64_t width) {
        return std::equal(all.begin() + first * width, all.begin() + end * width,
                          own.begin() + row * width);
      };
      EXPECT_TRUE(matches(parts.values, whole.values, heads * size) &&
                  matches(parts.log_sums, whole.log_sums, heads))
          << "tokens " << first << " up to " << end << ", pages of " << layout.page_size << ", "
          << splits << " splits";
      row += end - first;
    }
  }

  Chunk chunk_of(int32_t count) {
    const auto first = static_cast<int32_t>(engine() % (length - count + 1));
    return {first, first + count};
  }

  void expect_reproducible() {
    SCOPED_TRACE(testing::Message() << name_of(dtype) << " x " << size);
    draw_text();
    const Results whole = attend({{0, length}}, {}, 1);
    const Chunk last{length - 1, length};
    expect_same(whole, {last}, {}, 0);
    expect_same(whole, {chunk_of(1), last, {0, 0}, {128, 129}, chunk_of(5)}, {}, 1);
    expect_same(whole, {chunk_of(10), chunk_of(150), {0, 0}, last}, {}, 2);
    expect_same(whole, {chunk_of(1), chunk_of(2), last}, {16, false}, 3);
  }

  Device device =
      GetParam() == "default" ? Device::open_default() : Device::open("check:" + GetParam());
  std::mt19937 engine{21};
  DType dtype = bf16;
  int64_t size = 32;
  int32_t length = device.target().is_checked ? 300 : 2700;
  std::optional<int64_t> window;
  Bits q, k, v;
};

INSTANTIATE_TEST_SUITE_P(, AttentionServing, testing::Values("sm_90a", "sm_80", "metal", "default"),
                         [](const auto& test) { return test.param; });

TEST_P(AttentionServing, GivesTheSameBitsInAnyChunkAndBatch) {
  expect_reproducible();
  if (device.target().is_checked && !is_full_run()) return;
  for (const auto& [own_dtype, own_size] : {std::pair{bf16, 128}, {f16, 64}, {bf16, 256}}) {
    dtype = own_dtype;
    size = own_size;
    expect_reproducible();
  }
}

TEST_P(AttentionServing, GivesTheSameBitsInAWindow) {
  window = length / 2 - 9;
  expect_reproducible();
}

TEST_P(AttentionServing, SharesTheLengthsOfEachReplay) {
  // The scores are zero, and each value is its page, so a result is the mean page of its keys.
  constexpr int32_t page_size = 128;
  constexpr int32_t width = 4;
  Bits numbered;
  for (int page = 0; page < width; ++page)
    numbered.insert(numbered.end(), page_size * size, encode_float(dtype, page + 1));
  const Tensor cache = on_device(numbered, {width, 1, page_size, size});
  const Tensor queries = Tensor::zeros(device, dtype, {3, heads, 1, size});
  const Tensor lengths = Tensor::zeros(device, i32, {3});
  const Tensor table = upload(counting(width), device);
  Commands commands(device);
  commands.set_tuning("attention.shares", 5);
  const Tensor out =
      attention(commands, queries, cache, cache,
                {.lengths = lengths, .pages = table.reshaped({1, width}).broadcast_to({3, width})});
  const Graph graph(commands);

  const auto replay = [&](const std::vector<int32_t>& given) {
    std::ranges::copy(given, lengths.write<int32_t>().begin());
    graph.replay().wait();
  };
  const auto expect_means = [&](const std::vector<int32_t>& given) {
    replay(given);
    const Bits results = out.viewed_as(u16).to_vector<uint16_t>();
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const int32_t keys = given[i / (heads * size)];
      int32_t total = 0;
      for (int32_t key = 0; key < keys; ++key) total += 1 + key / page_size;
      const double mean = static_cast<double>(total) / std::max(keys, 1);
      ASSERT_NEAR(decode_float(dtype, results[i]), mean, mean / 256) << keys << " keys";
    }
  };
  const auto expect_fault = [&](const std::vector<int32_t>& given) {
    EXPECT_THAT(error_of(ErrorCode::kernel_fault, [&] { replay(given); }),
                HasSubstr("assertion failed"));
  };
  expect_means({512, 300, 385});
  expect_means({0, 0, 0});
  expect_means({1, 511, 129});
  for (const int32_t wrong : {-1, INT32_MIN, 513, INT32_MAX}) expect_fault({300, wrong, 512});
  for (const int32_t wrong : {-1, width, INT32_MAX}) {
    table.read_write<int32_t>()[width - 1] = wrong;
    expect_fault({1, 385, 2});
  }
  expect_means({384, 0, 257});
}

}  // namespace
}  // namespace lanewise
