#include "engine/step_shape.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace lanewise::engine {
namespace {

void add_needs(SamplerForm& form, const Sequence& sequence, int64_t position) {
  const Settings& settings = *sequence.settings;
  form.draws |= settings.filters.temperature > 0;
  form.filters |= settings.filters.drops_tokens();
  form.edits |= std::ranges::any_of(settings.edits,
                                    [&](const LogitEdit& edit) { return position < edit.until; });
  form.masks |= sequence.guide.has_value();
  form.penalizes |= settings.penalties != Penalties();
  form.logprobs |= settings.logprobs.has_value();
}

int64_t kept_of_prompt(const StepRow& row) {
  const std::optional<Scoring>& scoring = row.sequence->scoring;
  if (scoring) return std::clamp<int64_t>(row.end - scoring->first, 0, row.tokens());
  return row.samples ? 1 : 0;
}

void add_sequence(SpanShape& span, int64_t rows, int64_t pages) {
  span = {span.sequences + 1, span.rows + rows, std::max(span.longest, rows),
          std::max(span.pages, pages)};
}

}  // namespace

int64_t Buckets::rows(int64_t count) const {
  if (!pads_rows || count <= 8) return count;
  return round_up(count, std::clamp<int64_t>(ceil_power_of_two(count) / 8, 8, 128));
}

StepShape Buckets::padded(StepShape exact) const {
  StepShape s = exact;
  if (s.decoding.longest > 1) s.decoding.longest = longest_decoding;
  s.sampled = rows(s.sampled);
  if (s.prompts.rows > 0) {
    const int64_t padding = rows(s.tokens()) - s.tokens();
    const int64_t kept_padding = rows(s.kept()) - s.kept();
    if (padding == 0 && kept_padding == 0) return s;
    add_sequence(s.prompts, padding, 0);
    add_sequence(s.kept_prompts, kept_padding, 0);
    return s;
  }
  SpanShape& span = s.decoding;
  span.rows = rows(span.rows);
  span.sequences = rows(span.sequences + ceil_div(span.rows - exact.decoding.rows, span.longest));
  // Split-KV divides the keys up to the bound, and splits past the real length idle. So the bound
  // of one sequence stays within an eighth of its length.
  const int64_t grain = ceil_power_of_two(span.pages) / (span.sequences == 1 ? 16 : 4);
  span.pages =
      std::min(round_up(span.pages, std::max(grain, ceil_div(256, page_size))), most_pages);
  return s;
}

Arrangement::Arrangement(const Step& step, const Buckets& buckets) {
  for (size_t i = 0; i < step.rows.size(); ++i)
    places.push_back(
        {i, step.rows[i].samples && step.rows[i].tokens() <= buckets.longest_decoding});
  std::ranges::stable_sort(places, {}, [&](const Place& place) {
    return place.is_decoding ? 0 : (step.rows[place.row].samples ? 1 : 2);
  });
  for (Place& place : places) {
    const StepRow& row = step.rows[place.row];
    const int64_t pages = ceil_div(row.end, buckets.page_size);
    place.first_token = shape.tokens();
    place.first_kept = shape.kept();
    place.kept = place.is_decoding ? row.tokens() : kept_of_prompt(row);
    add_sequence(place.is_decoding ? shape.decoding : shape.prompts, row.tokens(), pages);
    if (!place.is_decoding) add_sequence(shape.kept_prompts, place.kept, pages);
    if (!row.samples) continue;
    shape.sampled += place.kept;
    add_needs(shape.sampler, *row.sequence, row.end - std::ssize(row.drafts));
    if (buckets.has_constant_filters) shape.sampler.constant = row.sequence->settings->filters;
  }
  shape = buckets.padded(shape);
}

}  // namespace lanewise::engine
