// On a CPU, a token's result has the same bits whichever tokens share the call. Each test computes
// all the tokens at once, and then seeded stretches of them by themselves.

#include <lanewise/ops/attention.h>
#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/experts.h>
#include <lanewise/ops/permute.h>
#include <lanewise/ops/project_qkv.h>
#include <lanewise/ops/random.h>

#include "ops/draw.h"
#include "ops/weights/reference_formats.h"
#include "support/kernels.h"

namespace lanewise::suite {
namespace {

struct TokenRange {
  int64_t first;
  int64_t end;

  Tensor of(const Tensor& all, int axis = 0) const { return all.slice(axis, first, end); }
};

class BatchInvariance : public OnEachTarget {
 protected:
  static Device cpu() { return GetParam() == "default" ? Device::open("cpu") : device(); }
  /// The narrower targets compile their own kernels, so a quick run gives them less.
  static bool is_thorough() { return GetParam() == "default" || is_full_run(); }

  Tensor noise(DType dtype, const Dims& shape, double stddev = 1) {
    return normal(commands, dtype, shape, {.stddev = stddev, .seed = draw.bits()});
  }

  /// One of each length, from anywhere among `all` tokens.
  std::vector<TokenRange> ranges(int64_t all, std::initializer_list<int64_t> lengths) {
    std::vector<TokenRange> drawn;
    for (const int64_t length : lengths) {
      const int64_t first = draw.below(all - length + 1);
      drawn.push_back({first, first + length});
    }
    return drawn;
  }

  void expect_same(const Tensor& part, const Tensor& of_whole, const TokenRange& range) {
    commands.submit();
    EXPECT_TRUE(part.to_vector<std::byte>() == of_whole.to_vector<std::byte>())
        << "tokens " << range.first << " up to " << range.end;
  }

  /// The results are f32, in which no rounding hides a change of order.
  void expect_invariant_linear(const Tensor& x, const Weights& weights, int64_t columns,
                               LinearOptions options, std::initializer_list<int64_t> lengths) {
    const Tensor residual = options.residual;
    const auto product = [&](const TokenRange& range) {
      Tensor out = commands.allocate(f32, {range.end - range.first, columns});
      if (residual.defined()) options.residual = range.of(residual);
      linear(commands, range.of(x), weights, out, options);
      return out;
    };
    const Tensor whole = product({0, x.extent(0)});
    for (const TokenRange& range : ranges(x.extent(0), lengths))
      expect_same(product(range), range.of(whole), range);
  }

  Draw draw{18};
  Commands commands{cpu()};
  Fixture fixture{cpu()};
};

TEST_P(BatchInvariance, HoldsForLinearWithATensor) {
  for (const DType dtype : {f32, f16, bf16}) {
    // With few columns, the product is computed as its transpose.
    for (const auto& [n, k] : {std::pair{70, 1000}, {3, 301}, {129, 384}}) {
      if (!is_thorough() && n != 70) continue;
      SCOPED_TRACE(testing::Message() << name_of(dtype) << " " << n << " x " << k);
      expect_invariant_linear(noise(dtype, {100, k}), noise(dtype, {n, k}), n, {},
                              {1, 2, 3, 7, 9, 25});
    }
  }
}

TEST_P(BatchInvariance, HoldsForLinearWithEveryStepFused) {
  constexpr int64_t n = 140;
  constexpr int64_t k = 330;
  expect_invariant_linear(noise(f32, {60, k}), noise(f32, {n, k}, 0.1), n / 2,
                          {.norm = {noise(bf16, {k})},
                           .bias = noise(f16, {n}),
                           .swiglu = Swiglu{2, 1.702F, 1},
                           .activation = Activation::gelu,
                           .residual = noise(f32, {60, n / 2})},
                          {1, 4, 20});
}

TEST_P(BatchInvariance, HoldsForLinearWithTransposedViews) {
  const Tensor x = noise(f32, {200, 30}).permuted({1, 0});
  expect_invariant_linear(x, noise(f32, {40, 200}), 40, {}, {1, 2});
  expect_invariant_linear(x, noise(f32, {200, 40}).permuted({1, 0}), 40, {}, {1, 2});
}

TEST_P(BatchInvariance, HoldsForLinearWithEachFormat) {
  const std::vector<std::string> formats =
      is_thorough() ? usual_formats() : std::vector<std::string>{"q4_k"};
  for (const std::string& format : formats) {
    const PackedWeights weights = random_weights(fixture, WeightFormat::named(format), {21, 512});
    for (const bool is_exact : {false, true}) {
      if (is_exact && !is_full_run() && format != "q4_k") continue;
      SCOPED_TRACE(format + (is_exact ? " with exact activations" : ""));
      expect_invariant_linear(noise(bf16, {70, 512}), weights, 21,
                              {.norm = {noise(f32, {512})}, .exact_activations = is_exact},
                              {1, 1, 9});
    }
  }
}

TEST_P(BatchInvariance, HoldsForLinearArgmax) {
  // The rows of the weights differ by so little that the order of a sum decides which wins.
  const Tensor x = noise(f32, {30, 500});
  const Tensor weights =
      binary(commands, Binary::add, noise(f32, {1, 500}), noise(f32, {90, 500}, 1e-7));
  const ArgmaxResult whole = argmax(commands, linear(commands, x, weights), {.axis = -1});
  for (int64_t row = 0; row < x.extent(0); ++row) {
    const TokenRange one{row, row + 1};
    const ArgmaxResult own{commands.allocate(i64, {1}), commands.allocate(f32, {1})};
    linear_argmax(commands, one.of(x), weights, own);
    expect_same(own.indices, one.of(whole.indices), one);
    expect_same(own.values, one.of(whole.values), one);
  }
}

TEST_P(BatchInvariance, HoldsForAMixtureOfExperts) {
  const Tensor x = noise(f32, {50, 96});
  const Tensor router = noise(f32, {6, 96}, 0.1);
  const Tensor bias = noise(f32, {6, 128});
  const PackedWeights up = random_weights(fixture, WeightFormat::named("mxfp4"), {6, 128, 96});
  const PackedWeights down = random_weights(fixture, WeightFormat::named("bf16"), {6, 96, 64});
  const auto mixture = [&](const Tensor& tokens) {
    const Routing chosen = route(commands, linear(commands, tokens, router), 2);
    const Tensor hidden =
        expert_linear(commands, tokens, up, chosen.experts, {.bias = bias, .swiglu = Swiglu{7}});
    return combine_experts(commands, expert_linear(commands, hidden, down, chosen.experts),
                           chosen.weights, {.residual = tokens});
  };
  const Tensor whole = mixture(x);
  for (const TokenRange& range : ranges(50, {1, 3, 4, 11}))
    expect_same(mixture(range.of(x)), range.of(whole), range);
}

TEST_P(BatchInvariance, HoldsForProjectQkv) {
  constexpr int64_t tokens = 40;
  const Tensor x = noise(f32, {1, tokens, 200});
  const Tensor weights = noise(f32, {4 * 32, 200}, 0.1);
  const Tensor counts = upload(counting(tokens + 1), cpu());
  const RmsNorm norm{noise(f32, {200})};
  const RmsNorm head_norm{noise(f32, {32})};
  for (const bool interleaved : {true, false}) {
    const RopeTable table(cpu(), {.size = 32, .interleaved = interleaved});
    // The two query heads, then the key head and the value head.
    const auto project = [&](const TokenRange& range) {
      const KvCache cache{Tensor::zeros(cpu(), f32, {1, 1, tokens, 32}),
                          Tensor::zeros(cpu(), f32, {1, 1, tokens, 32})};
      const Tensor q =
          project_qkv(commands, range.of(x, 1), {weights}, range.of(counts), table, cache,
                      {.norm = norm,
                       .query_norm = head_norm,
                       .key_norm = head_norm,
                       .places = {counts.slice(0, range.end, range.end + 1)}});
      return concat(commands, {q, range.of(cache.keys, 2), range.of(cache.values, 2)}, 1);
    };
    const Tensor whole = project({0, tokens});
    for (const TokenRange& range : ranges(tokens, {1, 5}))
      expect_same(project(range), range.of(whole, 2), range);
  }
}

class AttentionInvariance : public BatchInvariance {
 protected:
  static constexpr int64_t length = 768;

  void prepare(DType dtype, int64_t heads, int64_t size, const AttentionOptions& given) {
    q = noise(dtype, {1, heads, length, size}, 2);
    k = noise(dtype, {1, 2, length, size});
    v = noise(dtype, {1, 2, length, size});
    options = given;
    commands.set_tuning("attention.splits", 1);
    whole = attention(commands, q, k, v, options);
  }

  /// With any number of splits, as any number of threads would choose.
  void expect_part(const TokenRange& range, const Tensor& keys, const Tensor& values,
                   const AttentionOptions& own) {
    commands.set_tuning("attention.splits", 1 + draw.below(4));
    expect_same(attention(commands, range.of(q, 2), keys, values, own), range.of(whole, 2), range);
  }

  AttentionOptions with_length(int64_t keys) const {
    AttentionOptions own = options;
    own.lengths = upload<int32_t>({static_cast<int32_t>(keys)}, cpu());
    return own;
  }

  Tensor q, k, v, whole;
  AttentionOptions options;
};

TEST_P(AttentionInvariance, HoldsInAnyChunkAndCapacity) {
  for (const DType dtype : {f32, bf16}) {
    if (!is_thorough() && dtype != f32) continue;
    const bool has_window = dtype == f32;
    for (int round = 0; round < (has_window ? 6 : 1); ++round) {
      const auto window = has_window ? std::optional(draw.up_to(2 * length)) : std::nullopt;
      SCOPED_TRACE(testing::Message() << name_of(dtype) << ", window " << window.value_or(0));
      prepare(dtype, 6, 24, {.causal = true, .window = window, .sinks = noise(f32, {6})});
      for (const TokenRange& range : ranges(length, {1, 1, 1, 2, 17, 300})) {
        const int64_t capacity = range.end + draw.below(length - range.end + 1);
        expect_part(range, k.slice(2, 0, capacity), v.slice(2, 0, capacity),
                    with_length(range.end));
      }
    }
  }
}

TEST_P(AttentionInvariance, HoldsForAStepAtEachPosition) {
  prepare(f32, 2, 16, {.causal = true});
  for (int64_t end = 1; end <= length; ++end) expect_part({end - 1, end}, k, v, with_length(end));
}

TEST_P(AttentionInvariance, HoldsInPagesAndInARing) {
  constexpr int64_t window = 300;
  constexpr int64_t slots = window + 10;
  prepare(f32, 4, 16, {.causal = true, .window = window, .softcap = 20});
  const auto in_pages = [&](const Tensor& cache, int64_t size) {
    return permute(commands, cache.reshaped({2, length / size, size, 16}), {1, 0, 2, 3});
  };
  for (const TokenRange& range : ranges(length - slots, {1, 1, 1, 2})) {
    const TokenRange late{range.first + slots, range.end + slots};
    for (const int64_t size : {16, 64}) {
      AttentionOptions paged = with_length(late.end);
      paged.pages = upload(counting(length / size), cpu()).reshaped({1, -1});
      expect_part(late, in_pages(k, size), in_pages(v, size), paged);
    }

    const int64_t round = late.end / slots * slots;
    const auto in_ring = [&](const Tensor& cache) {
      return concat(commands,
                    {cache.slice(2, round, late.end), cache.slice(2, late.end - slots, round)}, 2);
    };
    AttentionOptions ring = with_length(late.end);
    ring.ring = true;
    expect_part(late, in_ring(k), in_ring(v), ring);
  }
}

INSTANTIATE_TEST_SUITE_P(, BatchInvariance, testing::ValuesIn(OnEachTarget::targets()),
                         OnEachTarget::name_of_test);
INSTANTIATE_TEST_SUITE_P(, AttentionInvariance, testing::ValuesIn(OnEachTarget::targets()),
                         OnEachTarget::name_of_test);

}  // namespace
}  // namespace lanewise::suite
