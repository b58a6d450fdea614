#include "engine/runner.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/arithmetic.h"
#include "models/loaded.h"

namespace lanewise::engine {
namespace {

ResultLayout layout_of_results(int64_t sampled, int64_t tokens, int64_t top) {
  return {.finite = sampled,
          .logprobs = sampled + tokens,
          .top_ids = 2 * sampled + tokens,
          .top_logprobs = (2 + top) * sampled + tokens};
}

}  // namespace

Runner::Runner(Plan plan)
    : plan_(std::move(plan)),
      decoder_(plan_.model.loaded().decoder),
      cache_layout_(plan_.model.loaded().sizes.cache),
      buckets_(plan_.buckets()),
      scratch_(plan_.model.device(), plan_.rounds_scratch_up()),
      commands_(make_commands()),
      pool_(cache_layout_, plan_.pool),
      sampler_(decoder_),
      most_sampled_(buckets_.rows(plan_.limits.sequences * plan_.longest_decoding)),
      result_layout_(layout_of_results(most_sampled_,
                                       std::max(plan_.limits.tokens, plan_.limits.prefill_tokens),
                                       sampler_.top())),
      inputs_(commands_.device(), 1),
      results_(commands_.device(), result_layout_.top_logprobs + most_sampled_ * sampler_.top()),
      sampled_(Tensor::zeros(commands_.device(), i32, {most_sampled_})),
      device_turn_(Tensor::zeros(commands_.device(), i32, {1})) {
  constexpr int64_t usual_input_words = 1 << 14;
  make_room(std::vector<int64_t>(cache_layout_.groups.size(), plan_.grows ? 1 : INT64_MAX),
            usual_input_words);
  if (!plan_.warms_up) return;
  make_room_for_masks();
  compile(shapes_to_warm_up(plan_.limits, buckets_));
}

Commands Runner::make_commands() {
  Commands commands(plan_.model.device(), scratch_.allocators());
  for (const auto& [name, value] : plan_.tuning) commands.set_tuning(name, value);
  return commands;
}

void Runner::make_room(std::span<const int64_t> pages, int64_t input_words) {
  if (pool_.grow_to(commands_, pages)) {
    graphs_.clear();
    if (plan_.grows) commands_.device().trim_memory();
  }
  if (scratch_.is_short()) {
    graphs_.clear();
    scratch_.grow();
  }
  if (input_words <= inputs_.capacity()) return;
  const int64_t capacity = ceil_power_of_two(input_words);
  Mailbox larger(commands_.device(), capacity);
  device_words_ = Tensor::zeros(commands_.device(), i32, {capacity});
  inputs_ = std::move(larger);
  graphs_.clear();
}

void Runner::make_room_for_masks() {
  if (!masks_) masks_.emplace(commands_.device(), most_sampled_, decoder_.config.vocabulary);
}

void Runner::send_inputs(const Step& step, const Arrangement& arrangement,
                         const InputLayout& layout) {
  write_inputs(step, arrangement, layout, plan_.pool.page_size, host_words_);
  host_words_[layout.turn.at] = turn_;
  std::vector<Field> jobs;
  for (const std::vector<int32_t>& each : pool_.jobs_for(step, commands_.device().target())) {
    jobs.push_back({std::ssize(host_words_), std::ssize(each)});
    host_words_.insert(host_words_.end(), each.begin(), each.end());
  }
  make_room(step.pool_sizes, std::ssize(host_words_));
  if (layout.shape.sampler.masks) make_room_for_masks();
  compile_if_new(layout.shape);
  std::ranges::copy(host_words_, inputs_.on_host(turn_).begin());
  if (std::ranges::all_of(jobs, [](const Field& each) { return each.size == 0; })) return;
  for (size_t group = 0; group < jobs.size(); ++group) {
    if (jobs[group].size == 0) continue;
    pool_.prepare_pages(commands_, group,
                        jobs[group].in(inputs_.tensor().at(0, turn_)).reshaped({-1, 3}));
  }
  commands_.submit();
}

Tensor Runner::record_forward(const InputLayout& layout, models::Pass::Inputs pass) {
  commands_.launch(fetch_inputs_kernel(), {ceil_div(layout.size, step_threads)},
                   {{"mailbox", inputs_.tensor()},
                    {"turn", device_turn_},
                    {"sampled", sampled_},
                    {"inputs", device_words_.slice(0, 0, layout.size)},
                    {"history", pool_.history().reshaped({-1})},
                    {"ids_at", layout.ids.at},
                    {"slots_at", layout.slots[0].at},
                    {"tokens", layout.ids.size}});
  pass.batch = layout.batch(device_words_);
  pass.stream = commands_.scratch(decoder_.dtype, {layout.shape.tokens(), decoder_.config.width});
  pass.places = cache_layout_.layers;
  pass.caches = pool_.caches();
  models::Pass forward(commands_, std::move(pass));
  return decoder_.forward(forward);
}

void Runner::record_results(const InputLayout& layout, const Tensor& rows) {
  const int64_t count = layout.shape.sampled;
  const Tensor tokens = sampled_.slice(0, 0, count);
  const DeviceInputs inputs{layout, device_words_, inputs_.tensor(), pool_.history(),
                            masks_ ? masks_->tensor() : Tensor()};
  const SamplerOutputs out =
      count == 0 ? SamplerOutputs()
                 : sampler_.record(commands_, inputs, rows.slice(0, 0, count), tokens);
  const auto words_of = [&](const Tensor& tensor) {
    return tensor.defined() ? tensor.viewed_as(i32).reshaped({-1}) : sampled_.slice(0, 0, 0);
  };
  const int64_t threads = std::max(layout.shape.tokens(), words_of(out.top_ids).size());
  commands_.launch(report_results_kernel(decoder_.dtype),
                   {ceil_div(std::max(threads, count), step_threads)},
                   {{"turn", layout.turn.in(device_words_)},
                    {"next_turn", device_turn_},
                    {"mailbox", results_.tensor()},
                    {"tokens", tokens},
                    {"best", words_of(out.best).viewed_as(f32)},
                    {"slots", layout.slots[cache_layout_.layers.back().group].in(device_words_)},
                    {"values", pool_.caches().back().values.at(1, 0).at(-1, 0)},
                    {"finite_at", result_layout_.finite},
                    {"logprobs", words_of(out.logprobs)},
                    {"logprobs_at", result_layout_.logprobs},
                    {"top_ids", words_of(out.top_ids)},
                    {"top_ids_at", result_layout_.top_ids},
                    {"top_logprobs", words_of(out.top_logprobs)},
                    {"top_logprobs_at", result_layout_.top_logprobs}});
}

Runner::Launched Runner::replay(const InputLayout& layout) {
  constexpr size_t most_graphs = 12;
  const auto found = std::ranges::find(graphs_, layout.shape, &Recorded::shape);
  if (found != graphs_.end()) {
    graphs_.splice(graphs_.begin(), graphs_, found);
  } else {
    if (graphs_.size() == most_graphs) graphs_.pop_back();
    std::optional<Graph> forward;
    scratch_.lend_to([&] {
      const Tensor rows = record_forward(layout);
      if (layout.shape.sampler.masks) forward.emplace(commands_);
      record_results(layout, rows);
    });
    const Graph last(commands_);
    graphs_.push_front(forward ? Recorded{layout.shape, *forward, last}
                               : Recorded{layout.shape, last});
  }
  const Recorded& recorded = graphs_.front();
  Launched launched{recorded.graph.replay()};
  if (recorded.sampler)
    launched.submit_sampler = [sampler = *recorded.sampler] { return sampler.replay(); };
  return launched;
}

Runner::Launched Runner::run_with_prompts(const Step& step, const Arrangement& arrangement,
                                          const InputLayout& layout) {
  std::optional<Submission> latest;
  const auto submit = [&](int64_t layers) {
    const std::optional<Submission> earlier = std::exchange(latest, std::nullopt);
    Submission submission = commands_.submit();
    if (plan_.progress) {
      latest = submission;
      if (earlier) earlier->wait();  // One layer stays queued, so that the device never idles.
      plan_.progress(step, layers);
    }
    return submission;
  };
  const Tensor rows = record_forward(layout, {.between_layers = submit});
  for (const Arrangement::Place& place : arrangement.places) {
    const StepRow& row = step.rows[place.row];
    if (!row.sequence->scoring || place.kept == 0) continue;
    row.sequence->scoring->record(commands_,
                                  rows.slice(0, place.first_kept, place.first_kept + place.kept),
                                  row.end - place.kept);
  }
  if (!layout.shape.sampler.masks) {
    scratch_.lend_to([&] { record_results(layout, rows); });
    return {submit(std::ssize(cache_layout_.layers))};
  }
  return {submit(std::ssize(cache_layout_.layers)), [this, layout, rows] {
            scratch_.lend_to([&] { record_results(layout, rows); });
            return commands_.submit();
          }};
}

void Runner::compile(const WarmUp& shapes) {
  // The first layer of each cache group stands for the others.
  int64_t distinct = 0;
  for (int64_t layer = 0; layer < std::ssize(cache_layout_.layers); ++layer) {
    if (cache_layout_.layers[layer].index == 0) distinct = layer + 1;
  }
  const size_t groups = cache_layout_.groups.size();
  for (const std::vector<StepShape>* each :
       {&shapes.whole, &shapes.for_sampler, &shapes.for_attention}) {
    for (const StepShape& shape : *each)
      make_room(std::vector<int64_t>(groups), InputLayout(shape, groups).size);
  }
  commands_.compile_ahead([&] {
    for (size_t group = 0; group < groups; ++group)
      pool_.prepare_pages(commands_, group,
                          inputs_.tensor().at(0, 0).slice(0, 0, 3).reshaped({1, 3}));
    // The largest shapes come last. They go first here, so that the others reuse their scratch.
    for (const StepShape& shape : shapes.whole | std::views::reverse) {
      const InputLayout layout(shape, groups);
      record_results(layout, record_forward(layout));
    }
    for (const StepShape& shape : shapes.for_sampler | std::views::reverse) {
      record_results(InputLayout(shape, groups),
                     commands_.scratch(decoder_.dtype, {shape.sampled, decoder_.config.width}));
    }
    const auto record_attention = [&] {
      for (const StepShape& shape : shapes.for_attention)
        record_forward(InputLayout(shape, groups), {.first_skipped = distinct});
    };
    record_attention();
    // Attention's schedule depends on the mix of lengths, and no grid of shapes meets every case.
    for (const auto& [is_ragged, splits] : {std::pair(0, 1), {0, 2}, {1, 1}, {1, 2}}) {
      commands_.set_tuning("attention.ragged", is_ragged);
      commands_.set_tuning("attention.splits", splits);
      record_attention();
    }
  });
  commands_ = make_commands();
}

void Runner::compile_if_new(const StepShape& shape) {
  const StepShape kind{.decoding = {.rows = ceil_power_of_two(shape.decoding.rows)},
                       .prompts = {.rows = ceil_power_of_two(shape.prompts.rows)},
                       .sampled = ceil_power_of_two(shape.sampled),
                       .sampler = shape.sampler};
  if (plan_.warms_up || std::ranges::count(compiled_, kind) > 0) return;
  std::vector<StepShape> shapes{shape};
  if (shape.prompts.rows > 0 && shape.sampled > 0) {
    const int64_t count = shape.sampled;  // These sequences will decode next.
    shapes.push_back(buckets_.padded({.decoding = {count, count, 1, shape.prompts.pages},
                                      .sampled = count,
                                      .sampler = shape.sampler}));
  }
  compile({shapes});
  constexpr size_t most_remembered = 64;  // Constant filters make any number of kinds.
  if (compiled_.size() == most_remembered) compiled_.erase(compiled_.begin());
  compiled_.push_back(kind);
}

void Runner::recover() {
  commands_ = make_commands();
  device_turn_.write<int32_t>()[0] = turn_;
}

void Runner::launch(const Step& step) {
  Arrangement arrangement(step, buckets_);
  const InputLayout layout(arrangement.shape, cache_layout_.groups.size());
  try {
    send_inputs(step, arrangement, layout);
    Launched launched = layout.shape.prompts.rows > 0 ? run_with_prompts(step, arrangement, layout)
                                                      : replay(layout);
    for (const Arrangement::Place& place : arrangement.places)
      step.rows[place.row].sequence->sample_row =
          static_cast<int32_t>(place.first_kept + place.kept - 1);
    in_flight_.push_back({std::move(launched), std::move(arrangement.places), turn_});
  } catch (...) {
    recover();
    throw;
  }
  turn_ = 1 - turn_;
}

void Runner::resume(const Step& step) {
  InFlight& newest = in_flight_.back();
  if (!newest.launched.submit_sampler) return;
  try {
    try {
      masks_->fill(step, newest.places);
      newest.launched = {newest.launched.submit_sampler()};
    } catch (...) {
      recover();  // It throws too if the device has failed.
      throw;
    }
  } catch (...) {
    newest.error = std::current_exception();
  }
}

std::vector<RowResult> Runner::finish(const Step& step) {
  const InFlight done = std::move(in_flight_.front());
  in_flight_.pop_front();
  if (done.error) std::rethrow_exception(done.error);
  done.launched.submission.wait();
  const std::span<const int32_t> words = results_.on_host(done.turn);
  const auto float_at = [&](int64_t at) { return std::bit_cast<float>(words[at]); };
  std::vector<RowResult> results(step.rows.size());
  for (const Arrangement::Place& place : done.places) {
    const StepRow& row = step.rows[place.row];
    RowResult& result = results[place.row];
    result.is_finite = std::ranges::all_of(
        words.subspan(result_layout_.finite + place.first_token, row.tokens()), std::identity());
    if (!row.samples) continue;
    const std::optional<int64_t>& top = row.sequence->settings->logprobs;
    const int64_t end = place.first_kept + place.kept;
    for (int64_t at = end - 1 - std::ssize(row.drafts); at < end; ++at) {
      Sampled& sampled = result.sampled.emplace_back(words[at]);
      if (!top) continue;
      sampled.logprobs = {float_at(result_layout_.logprobs + at)};
      for (int64_t i = 0; i < std::min(*top, sampler_.top()); ++i) {
        const int64_t item = at * sampler_.top() + i;
        sampled.logprobs->top.emplace_back(words[result_layout_.top_ids + item],
                                           float_at(result_layout_.top_logprobs + item));
      }
    }
  }
  return results;
}

}  // namespace lanewise::engine
