#include "models/sequence.h"

#include <algorithm>
#include <utility>

#include <lanewise/dsl.h>
#include <lanewise/ops/arange.h>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::models {
namespace {

constexpr int poison_threads = 128;

/// Lowers "first" to the first position whose row of the residual stream is not finite, because its
/// keys and values must not be reused. The cause may be a later token of the chunk: attention
/// multiplies masked values by zero, and zero times NaN is NaN. The next GEMM spreads a NaN over
/// the whole row, so checking one column suffices. Launch a thread per token.
void find_poisoned(Kernel& k, const DType& dtype) {
  const View column = k.in("column", dtype, {1, Layout::strided});
  const View first = k.inout("first", i32);
  const Val start = k.scalar("start", i32);
  k.threads(poison_threads);
  let_later_launches_start();
  wait_for_earlier_launches();
  const Val row = global_id();
  const Val value = cast(column.load(row, {.mask = row < column.extent(0)}), f32);
  when(!is_finite(value), [&] { first.atomic_combine(0, start + row, Combine::min); });
}

}  // namespace

Sequence::Sequence(const Loaded& model, ContextOptions options)
    : model_(model), options_(std::move(options)), commands_(model.sizes.device) {
  const int64_t capacity = options_.size.value_or(model.context);
  MemoryNeed need = model.sizes.need(capacity);
  need.weights = 0;
  model.sizes.expect_room(need, capacity);
  for (const auto& [name, value] : options_.tuning) commands_.set_tuning(name, value);
  chunk_ = std::max<int64_t>(commands_.tuning("model.chunk", model.sizes.chunk), 1);

  const ModelConfig& config = model.decoder.config;
  const Dims shape{2, 1, config.key_heads, capacity, config.head_size};
  for (size_t i = 0; i < config.layers.size(); ++i) {
    const Tensor both = Tensor::empty(commands_.device(), model.decoder.dtype, shape);
    caches_.push_back({both.at(0, 0), both.at(0, 1)});
  }
  ids_ = Tensor::empty(commands_.device(), i32, {capacity});
  first_poisoned_ = Tensor::empty(commands_.device(), i32, {1});
  first_poisoned_.write<int32_t>()[0] = INT32_MAX;
  iota_ = arange(commands_, 0, capacity + 1, 1, i32);
  commands_.submit();
}

void Sequence::drop_poisoned() {
  const auto first = first_poisoned_.item<int32_t>();
  if (first == INT32_MAX) return;
  cached_.resize(std::min<int64_t>(first, length()));
  first_poisoned_.write<int32_t>()[0] = INT32_MAX;
}

void Sequence::set_target(std::span<const Token> tokens, int64_t kept) {
  const int64_t vocabulary = model_.decoder.config.vocabulary;
  if (tokens.empty()) refuse("there are no tokens to read");
  if (std::ssize(tokens) > capacity())
    refuse("there are {} tokens, but the context holds {}", tokens.size(), capacity());
  for (const Token token : tokens) {
    if (token < 0 || token >= vocabulary)
      refuse("the token {} is outside the model's vocabulary of {}", token, vocabulary);
  }
  drop_poisoned();
  first_kept_ = std::ssize(tokens) - kept;
  cached_.erase(std::ranges::mismatch(cached_, tokens.first(first_kept_)).in1, cached_.end());
  target_.assign(tokens.begin(), tokens.end());
  const Mapping<Token> ids = ids_.write<Token>();
  std::fill(std::ranges::copy(tokens, ids.begin()).out, ids.end(), -1);
}

void Sequence::record_chunk(int64_t start, int64_t end, const RowConsumer& consume,
                            const std::function<void(int64_t)>& after_layer) {
  const Decoder& decoder = model_.decoder;
  const TokenPositions place{iota_.slice(0, start, end), iota_.slice(0, end, end + 1), end, true};
  const Tensor x = commands_.allocate(decoder.dtype, {end - start, decoder.config.width});
  const int64_t kept = std::clamp<int64_t>(end - first_kept_, 0, end - start);
  Pass pass(commands_, {ids_.slice(0, start, end), x, place, caches_, kept, after_layer});
  const Tensor rows = decoder.forward(pass);
  commands_.launch(define_kernel("find_poisoned", find_poisoned, x.dtype()),
                   {ceil_div(end - start, poison_threads)},
                   {{"column", x.at(1, 0)}, {"first", first_poisoned_}, {"start", start}});
  if (kept > 0) consume(rows, end - kept);
  after_layer(std::ssize(caches_));
}

void Sequence::compile_ahead(int purpose, const RowConsumer& consume,
                             const std::function<void()>& also) {
  const int64_t end = std::ssize(target_);
  const int64_t last_chunk = (end - length() - 1) % chunk_ + 1;
  const bool has_more = end - length() > chunk_;
  const std::pair kind(purpose, ceil_power_of_two(last_chunk) * (has_more ? -1 : 1));
  if (compiled_.contains(kind)) return;
  commands_.compile_ahead([&] {
    if (has_more) record_chunk(length(), length() + chunk_, consume, [](int64_t) {});
    record_chunk(end - last_chunk, end, consume, [](int64_t) {});
    if (also) also();
  });
  compiled_.insert(kind);
}

void Sequence::prefill(const RowConsumer& consume) {
  const int64_t first = length();
  std::optional<Submission> earlier;
  while (length() < std::ssize(target_)) {
    const int64_t start = length();
    const int64_t end = std::min<int64_t>(start + chunk_, std::ssize(target_));
    record_chunk(start, end, consume, [&](int64_t layers) {
      const Submission latest = commands_.submit();
      if (!options_.progress) return;
      if (earlier) earlier->wait();  // One layer stays queued, so that the device never idles.
      earlier = latest;
      options_.progress(start - first + (end - start) * layers / std::ssize(caches_),
                        std::ssize(target_) - first);
    });
    cached_.insert(cached_.end(), target_.begin() + start, target_.begin() + end);
  }
}

}  // namespace lanewise::models
