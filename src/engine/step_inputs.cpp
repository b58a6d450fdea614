#include "engine/step_inputs.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/arithmetic.h"

namespace lanewise::engine {
namespace {

models::BatchSpan span_of(const Tensor& words, const SpanShape& shape, const Field& starts,
                          const InputLayout::Span& fields) {
  models::BatchSpan span{.rows = shape.rows, .lengths = fields.lengths.in(words)};
  if (starts.size > 0) span.queries = {starts.in(words), shape.longest};
  for (const Field& pages : fields.pages)
    span.pages.push_back(pages.in(words).reshaped({shape.sequences, shape.pages}));
  return span;
}

class InputWriter {
 public:
  InputWriter(const InputLayout& layout, int64_t page_size, std::vector<int32_t>& words)
      : l_(layout), page_size_(page_size), words_(words) {
    words_.assign(l_.size, 0);
    for (const Field& slots : l_.slots) std::ranges::fill(of(slots), -1);
    for (const Field& one : {l_.top_p, l_.repetition})
      std::ranges::fill(of(one), std::bit_cast<int32_t>(1.F));
  }

  void add(const StepRow& row, const Arrangement::Place& place) {
    const InputLayout::Span& span = place.is_decoding ? l_.decoding : l_.prompts;
    const int64_t index = place.is_decoding ? decoding_++ : prompts_++;
    const int64_t width = (place.is_decoding ? l_.shape.decoding : l_.shape.prompts).pages;
    add_tokens(row, place.first_token);
    set(span.lengths, index, row.end);
    append_length(span.starts, index, row.tokens());
    append_length(span.kept_starts, index, place.kept);
    for (size_t group = 0; group < span.pages.size(); ++group) {
      std::copy_n(row.sequence->table.pages[group].begin(), ceil_div(row.end, page_size_),
                  of(span.pages[group]).begin() + index * width);
    }
    for (int64_t i = 0; i < place.kept; ++i) {
      const int64_t from_end = place.kept - i;
      set(l_.kept, place.first_kept + i, place.first_token + row.tokens() - from_end);
      if (!row.samples) continue;
      add_sampling(*row.sequence, place.first_kept + i, row.end - from_end,
                   span.pages[0].at + index * width);
      if (row.sequence->guide && from_end <= 1 + std::ssize(row.drafts))
        set(l_.has_mask, place.first_kept + i, 1);
    }
  }

  /// Shares the rows that are left among the sequences that are left, which have no keys.
  void pad() {
    const auto fill = [&](const Field& starts, int64_t first, const SpanShape& shape) {
      for (int64_t i = first; i + 1 < starts.size; ++i)
        append_length(starts, i, std::min(shape.rows - of(starts)[i], shape.longest));
    };
    fill(l_.decoding.starts, decoding_, l_.shape.decoding);
    fill(l_.prompts.starts, prompts_, l_.shape.prompts);
    fill(l_.prompts.kept_starts, prompts_, l_.shape.kept_prompts);
  }

 private:
  std::span<int32_t> of(const Field& field) {
    return std::span(words_).subspan(field.at, field.size);
  }
  /// These do nothing for a field that the step lacks.
  void set(const Field& field, int64_t index, int64_t value) {
    if (field.size > 0) of(field)[index] = static_cast<int32_t>(value);
  }
  void set_float(const Field& field, int64_t index, float value) {
    set(field, index, std::bit_cast<int32_t>(value));
  }
  void append_length(const Field& starts, int64_t index, int64_t length) {
    if (starts.size > 0) set(starts, index + 1, of(starts)[index] + length);
  }

  void add_tokens(const StepRow& row, int64_t first) {
    const Sequence& sequence = *row.sequence;
    const std::span ids = of(l_.ids).subspan(first, row.tokens());
    if (row.start == sequence.length()) {
      ids[0] = -1 - sequence.sample_row;
    } else {
      const int64_t own = row.tokens() - std::ssize(row.drafts);
      std::ranges::copy(row.drafts,
                        std::copy_n(sequence.tokens.begin() + row.start, own, ids.begin()));
    }
    for (int64_t position = row.start; position < row.end; ++position) {
      const int64_t at = first + position - row.start;
      set(l_.positions, at, position);
      for (size_t group = 0; group < l_.slots.size(); ++group) {
        const Page page = sequence.table.pages[group][position / page_size_];
        set(l_.slots[group], at, page * page_size_ + position % page_size_);
      }
    }
  }

  /// For the logits of the token at `position`.
  void add_sampling(const Sequence& sequence, int64_t row, int64_t position, int64_t table_at) {
    const Settings& settings = *sequence.settings;
    if (l_.seeds.size > 0) std::memcpy(&of(l_.seeds)[2 * row], &sequence.seed, sizeof(uint64_t));
    set(l_.counters, row, position);
    set_float(l_.temperatures, row, settings.filters.temperature);
    set(l_.top_k, row, settings.filters.top_k);
    set_float(l_.top_p, row, settings.filters.top_p);
    set_float(l_.min_p, row, settings.filters.min_p);
    if (settings.penalties != Penalties()) {
      set_float(l_.repetition, row, settings.penalties.repetition);
      set_float(l_.frequency, row, settings.penalties.frequency);
      set_float(l_.presence, row, settings.penalties.presence);
      set(l_.histories, 3 * row, table_at);
      set(l_.histories, 3 * row + 1, position + 1);
      set(l_.histories, 3 * row + 2, sequence.prompt_length);
    }
    for (const auto& [token, bias, until] : settings.edits) {
      if (position + 1 >= until) continue;
      words_.insert(words_.end(), {static_cast<int32_t>(row), token, std::bit_cast<int32_t>(bias)});
      ++of(l_.edit_count)[0];
    }
  }

  const InputLayout& l_;
  int64_t page_size_;
  std::vector<int32_t>& words_;
  int64_t decoding_ = 0;  // The sequences so far in each span.
  int64_t prompts_ = 0;
};

}  // namespace

InputLayout::InputLayout(const StepShape& its_shape, size_t groups) : shape(its_shape) {
  // Each field starts at a multiple of 16 bytes, since kernels are specialized for alignment.
  const auto next = [&](int64_t words, bool is_needed = true) {
    const Field field{size, is_needed ? words : 0};
    size += round_up(field.size, 4);
    return field;
  };
  turn = next(1);
  edit_count = next(1);
  ids = next(shape.tokens());
  positions = next(shape.tokens());
  kept = next(shape.kept(), shape.prompts.rows > 0);
  decoding = {next(shape.decoding.sequences + 1, shape.decoding.longest > 1),
              {},
              next(shape.decoding.sequences)};
  prompts = {next(shape.prompts.sequences + 1), next(shape.prompts.sequences + 1),
             next(shape.prompts.sequences)};
  for (size_t group = 0; group < groups; ++group) {
    slots.push_back(next(shape.tokens()));
    decoding.pages.push_back(next(shape.decoding.sequences * shape.decoding.pages));
    prompts.pages.push_back(next(shape.prompts.sequences * shape.prompts.pages));
  }
  const SamplerForm& form = shape.sampler;
  seeds = next(2 * shape.sampled, form.draws);
  counters = next(shape.sampled, form.draws);
  temperatures = next(shape.sampled, form.draws && !form.constant);
  for (Field* filter : {&top_k, &top_p, &min_p})
    *filter = next(shape.sampled, form.filters && !form.constant);
  for (Field* penalty : {&repetition, &frequency, &presence})
    *penalty = next(shape.sampled, form.penalizes);
  has_mask = next(shape.sampled, form.masks);
  histories = next(3 * shape.sampled, form.penalizes);
}

models::Batch InputLayout::batch(const Tensor& words) const {
  models::Batch batch{.ids = ids.in(words), .positions = positions.in(words)};
  for (const Field& each : slots) batch.slots.push_back(each.in(words));
  if (shape.decoding.rows > 0)
    batch.spans.push_back(span_of(words, shape.decoding, decoding.starts, decoding));
  if (shape.prompts.rows == 0) return batch;
  batch.kept = kept.in(words);
  batch.kept_spans = batch.spans;
  batch.spans.push_back(span_of(words, shape.prompts, prompts.starts, prompts));
  if (shape.kept_prompts.rows > 0)
    batch.kept_spans.push_back(span_of(words, shape.kept_prompts, prompts.kept_starts, prompts));
  return batch;
}

void write_inputs(const Step& step, const Arrangement& arrangement, const InputLayout& layout,
                  int64_t page_size, std::vector<int32_t>& words) {
  InputWriter writer(layout, page_size, words);
  for (const Arrangement::Place& place : arrangement.places)
    writer.add(step.rows[place.row], place);
  writer.pad();
}

}  // namespace lanewise::engine
