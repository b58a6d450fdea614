#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "base/arithmetic.h"
#include "base/float_bits.h"
#include "ops/attention/case_layouts.h"
#include "ops/attention/case_mods.h"
#include "suite/harness/parallel.h"
#include "suite/harness/tolerance.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

// Limits on the cost of checking one case.
constexpr int64_t most_of_cache = int64_t{1} << 26;
constexpr int64_t most_multiply_adds = int64_t{1} << 29;

constexpr double infinity = std::numeric_limits<double>::infinity();
/// The relative error of scaling, exp, tanh and log in f32.
constexpr double function_error = 0x1p-20;

void append_row(const Array& array, int64_t row, std::vector<float>& numbers) {
  const int64_t size = array.shape().back();
  for (int64_t i = row * size; i < (row + 1) * size; ++i) {
    numbers.push_back(static_cast<float>(decode_float(array.dtype(), array[i])));
  }
}

/// The keys and values of one KV head of one sequence, by slot. f32 holds them exactly.
struct Cache {
  std::vector<float> keys;
  std::vector<float> values;
};

struct Query {
  int64_t sequence;
  int64_t head;
  int64_t index;
};

/// One query's softmax over the keys that it sees.
struct Softmax {
  std::vector<int64_t> slots;
  std::vector<double> probabilities;
  double score_error = 0;  ///< The largest error of any score.
  double log_sum = -infinity;
};

/// The sums over the keys of t, |t| and t^2, where t is a probability times one element of a value.
struct Moments {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
};

class Checker {
 public:
  Checker(const AttentionSpec& spec, const Observed& seen)
      : spec_(spec), seen_(seen), arrangement_(spec) {}

  /// Each row of a sequence must have been written, and no other.
  void check_coverage() const {
    std::vector<bool> is_row(arrangement_.query_rows().product());
    std::vector<bool> is_sum(is_row.size());
    for (int64_t sequence = 0; sequence < spec_.sequences; ++sequence) {
      for (int64_t head = 0; head < spec_.heads; ++head) {
        for (int64_t query = 0; query < arrangement_.sequences()[sequence].queries; ++query) {
          is_row[arrangement_.query_row(sequence, head, query)] = true;
          is_sum[arrangement_.sum_index(sequence, head, query)] = true;
        }
      }
    }
    expect_rows("result", seen_.outputs[0], is_row, spec_.result_size());
    if (spec_.log_sum_exp) expect_rows("log-sum-exp", seen_.outputs[1], is_sum, 1);
  }

  /// Checks about `wanted` of the query rows that share one KV head of one sequence.
  void check_key_head(int64_t sequence, int64_t key_head, int64_t wanted) const {
    const Sequence& found = arrangement_.sequences()[sequence];
    Cache cache;
    for (int64_t slot = 0; slot < found.used_slots(); ++slot) {
      append_row(seen_.inputs[1], arrangement_.key_row(sequence, key_head, slot), cache.keys);
      append_row(seen_.inputs[2], arrangement_.key_row(sequence, key_head, slot), cache.values);
    }
    const int64_t served = spec_.heads / spec_.key_heads;
    const uint64_t seed = sequence * spec_.key_heads + key_head;
    for (const int64_t row : sample_of(served * found.queries, wanted, seed)) {
      check_query({sequence, key_head * served + row / found.queries, row % found.queries}, cache);
    }
  }

 private:
  static void expect_rows(std::string_view what, const Array& actual,
                          const std::vector<bool>& is_written, int64_t size) {
    const auto check_rows = [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        if (is_written[row]) {
          expect_written(what, actual, row * size, (row + 1) * size);
          continue;
        }
        for (int64_t i = row * size; i < (row + 1) * size; ++i) {
          if (!is_poison(actual, i))
            mismatch("row {} of the {} is in no sequence, but was written", row, what);
        }
      }
    };
    in_parallel(std::ssize(is_written), check_rows, size);
  }

  /// What the mask adds to a score.
  double mask_of(const Query& query, int64_t slot) const {
    if (!spec_.mask) return 0;
    const Array& mask = seen_.inputs[spec_.sinks ? 4 : 3];
    int64_t index = 0;
    int axis = 0;
    for (const int64_t coordinate : {query.sequence, query.head, query.index, slot}) {
      const int64_t extent = mask.shape()[axis++];
      index = index * extent + (extent == 1 ? 0 : coordinate);
    }
    if (mask.dtype() == boolean) return mask[index] != 0 ? 0 : -infinity;
    return mask.number(index);
  }

  Estimate score_of(std::span<const float> query, const float* key, const ScoreIndex& at,
                    double mask) const {
    double sum = 0;
    double magnitudes = 0;
    for (size_t i = 0; i < query.size(); ++i) {
      const double term = static_cast<double>(query[i]) * key[i];
      sum += term;
      magnitudes += std::abs(term);
    }
    const double scale = spec_.scale ? *spec_.scale : 1 / std::sqrt(spec_.head_size);
    const double cap = spec_.softcap.value_or(0);
    const double score = spec_.softcap ? cap * std::tanh(scale * sum / cap) : scale * sum;
    const double modified = expected_score(spec_, score, at);
    const double added = std::abs(modified - score) + std::abs(mask);
    return {modified + mask, summing_error(spec_.head_size) * scale * magnitudes +
                                 function_error * (1 + std::abs(score) + added + cap)};
  }

  Softmax softmax_of(const Query& query, const Cache& cache) const {
    std::vector<float> q;
    append_row(seen_.inputs[0], arrangement_.query_row(query.sequence, query.head, query.index), q);
    const Sequence& sequence = arrangement_.sequences()[query.sequence];
    const Visible visible(spec_, sequence, query.index);
    const double sink = spec_.sinks ? seen_.inputs[3].number(query.head) : -infinity;

    Softmax softmax;
    std::vector<double> scores;
    double highest = sink;
    for (int64_t position = visible.begin; position < visible.end; ++position) {
      const int64_t slot = position % sequence.capacity;
      const double mask = mask_of(query, slot);
      const ScoreIndex at{query.sequence, query.head, query.index, position};
      if (mask == -infinity || !is_shown(spec_, at)) continue;
      const Estimate score = score_of(q, &cache.keys[slot * spec_.head_size], at, mask);
      softmax.slots.push_back(slot);
      scores.push_back(score.value);
      highest = std::max(highest, score.value);
      softmax.score_error = std::max(softmax.score_error, score.error);
    }
    if (highest == -infinity) return softmax;

    double total = std::exp(sink - highest);
    for (const double score : scores) total += std::exp(score - highest);
    softmax.log_sum = highest + std::log(total);
    for (const double score : scores) {
      softmax.probabilities.push_back(std::exp(score - softmax.log_sum));
    }
    return softmax;
  }

  /// The error from rounding the probabilities to the dtype before P V. Correlated roundings scale
  /// the whole sum, and independent ones grow as the root of the squares.
  double probability_error(const Moments& moments) const {
    const double unit = std::ldexp(0.5, -fraction_bits(spec_.dtype));
    const double sum = std::abs(moments.sum);
    return unit * (sum + std::min(moments.magnitudes, sum + 4 * std::sqrt(moments.squares)));
  }

  void check_query(const Query& query, const Cache& cache) const {
    const Softmax softmax = softmax_of(query, cache);
    const int64_t size = spec_.result_size();
    std::vector<Moments> columns(size);
    double largest_value = 0;
    double largest_probability = 0;
    for (size_t key = 0; key < softmax.slots.size(); ++key) {
      const double probability = softmax.probabilities[key];
      largest_probability = std::max(largest_probability, probability);
      for (int64_t i = 0; i < size; ++i) {
        const double value = cache.values[softmax.slots[key] * size + i];
        const double term = probability * value;
        columns[i].sum += term;
        columns[i].magnitudes += std::abs(term);
        columns[i].squares += term * term;
        largest_value = std::max(largest_value, std::abs(value));
      }
    }

    const int64_t keys = std::ssize(softmax.slots);
    const double drift = softmax.score_error + summing_error(keys);
    // A probability far below the largest may underflow to a denormal.
    const double underflow =
        rounding_error(spec_.dtype, 0) * keys * largest_probability * largest_value;
    const int64_t row = arrangement_.query_row(query.sequence, query.head, query.index);
    for (int64_t i = 0; i < size; ++i) {
      const double error =
          2 * drift * columns[i].magnitudes + probability_error(columns[i]) + underflow;
      expect_near("result", seen_.outputs[0], row * size + i, {columns[i].sum, error});
    }
    if (!spec_.log_sum_exp) return;
    expect_near("log-sum-exp", seen_.outputs[1],
                arrangement_.sum_index(query.sequence, query.head, query.index),
                {softmax.log_sum, drift + function_error * (1 + std::abs(softmax.log_sum))});
  }

  const AttentionSpec& spec_;
  const Observed& seen_;
  Arrangement arrangement_;
};

}  // namespace

void check_attention(const AttentionSpec& spec, const Observed& seen) {
  if (seen.outputs[0].size() == 0) return;
  const Checker checker(spec, seen);
  checker.check_coverage();

  const int64_t elements = (spec.capacity + 1) * (spec.head_size + spec.result_size());
  const auto caches = sample_of(spec.sequences * spec.key_heads, most_of_cache / elements, 0);
  const int64_t rows = most_multiply_adds / elements / std::ssize(caches);
  const auto check_caches = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      checker.check_key_head(caches[i] / spec.key_heads, caches[i] % spec.key_heads, rows);
    }
  };
  in_parallel(std::ssize(caches), check_caches, elements);
}

}  // namespace lanewise::suite
