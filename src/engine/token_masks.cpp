#include "engine/token_masks.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "base/resources.h"

namespace lanewise::engine {

TokenMasks::TokenMasks(const Device& device, int64_t rows, int64_t vocabulary)
    : words_(grammar::mask_words(vocabulary)), mailbox_(device, ceil_div(rows, 2) * words_) {}

Tensor TokenMasks::tensor() const { return mailbox_.tensor().reshaped({-1, words_}); }

void TokenMasks::fill(const Step& step, std::span<const Arrangement::Place> places) {
  std::vector<Arrangement::Place> guided;
  for (const Arrangement::Place& place : places) {
    const StepRow& row = step.rows[place.row];
    if (row.samples && row.sequence->guide && row.sequence->state != Sequence::State::ended)
      guided.push_back(place);
  }
  const std::span<int32_t> all(mailbox_.on_host(0).data(), 2 * mailbox_.capacity());
  const auto fill_some = [&](int /*worker*/, int64_t first, int64_t last) {
    for (const Arrangement::Place& place : std::span(guided).subspan(first, last - first)) {
      const StepRow& row = step.rows[place.row];
      const int64_t count = 1 + std::ssize(row.drafts);
      row.sequence->guide->fill(
          row.sequence->tokens, row.drafts,
          all.subspan((place.first_kept + place.kept - count) * words_, count * words_));
    }
  };
  constexpr int64_t least_for_threads = 8;
  constexpr int most_threads = 12;
  if (std::ssize(guided) < least_for_threads) return fill_some(0, 0, std::ssize(guided));
  // A quarter of the cores is left to those who take the replies.
  if (!threads_) threads_.emplace(std::min(usable_cores() - usable_cores() / 4, most_threads));
  threads_->run(std::ssize(guided), fill_some);
}

}  // namespace lanewise::engine
