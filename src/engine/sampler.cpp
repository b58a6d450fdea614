#include "engine/sampler.h"

#include <algorithm>

#include <lanewise/ops/argmax.h>
#include <lanewise/ops/gather.h>
#include <lanewise/ops/sample.h>
#include <lanewise/ops/softmax.h>
#include <lanewise/ops/topk.h>

#include "base/arithmetic.h"
#include "engine/kernels.h"

namespace lanewise::engine {
namespace {

void edit(Commands& commands, const DeviceInputs& in, const Tensor& logits) {
  commands.launch(edit_logits_kernel(), {logits.extent(0)},
                  {{"mailbox", in.mailbox},
                   {"turn", in.layout.turn.in(in.words)},
                   {"count", in.layout.edit_count.in(in.words)},
                   {"logits", logits},
                   {"edits_at", in.layout.size}});
}

void apply_masks(Commands& commands, const DeviceInputs& in, const Tensor& logits) {
  commands.launch(
      mask_logits_kernel(), {{ceil_div(logits.extent(1), 32 * step_threads), logits.extent(0)}},
      {{"has_mask", in.layout.has_mask.in(in.words)}, {"masks", in.masks}, {"logits", logits}});
}

void add_penalties(Commands& commands, const DeviceInputs& in, SampleOptions& options) {
  const InputLayout& l = in.layout;
  const Dims shape{l.shape.sampled,
                   std::max(l.shape.decoding.pages, l.shape.prompts.pages) * in.history.extent(1)};
  options.repetition_penalty = l.repetition.in(in.words).viewed_as(f32);
  options.frequency_penalty = l.frequency.in(in.words).viewed_as(f32);
  options.presence_penalty = l.presence.in(in.words).viewed_as(f32);
  options.prompt_ids = commands.scratch(i32, shape);
  options.generated_ids = commands.scratch(i32, shape);
  commands.launch(gather_history_kernel(), {{ceil_div(shape[1], step_threads), shape[0]}},
                  {{"inputs", in.words},
                   {"rows", l.histories.in(in.words).reshaped({-1, 3})},
                   {"history", in.history},
                   {"prompt_ids", options.prompt_ids},
                   {"generated_ids", options.generated_ids}});
}

SampleOptions options_of(Commands& commands, const DeviceInputs& in) {
  const InputLayout& l = in.layout;
  const Filters constant = l.shape.sampler.constant.value_or(Filters());
  const auto setting = [&](const Field& field, DType dtype, const SampleSetting& otherwise) {
    return field.size > 0 ? SampleSetting(field.in(in.words).viewed_as(dtype)) : otherwise;
  };
  // The position is the random generator's counter, so no draw depends on the batch or the cache.
  SampleOptions options{.temperature = setting(l.temperatures, f32, constant.temperature),
                        .top_k = setting(l.top_k, i32, constant.top_k),
                        .top_p = setting(l.top_p, f32, constant.top_p),
                        .min_p = setting(l.min_p, f32, constant.min_p),
                        .seed = setting(l.seeds, u64, 0),
                        .offset = setting(l.counters, i32, 0)};
  if (l.shape.sampler.penalizes) add_penalties(commands, in, options);
  return options;
}

}  // namespace

int64_t Sampler::top() const { return std::min(most_top_logprobs, decoder_.config.vocabulary); }

SamplerOutputs Sampler::record(Commands& commands, const DeviceInputs& inputs, const Tensor& rows,
                               const Tensor& tokens) const {
  const SamplerForm& form = inputs.layout.shape.sampler;
  const int64_t count = rows.extent(0);
  const bool takes_best = !form.draws && !form.penalizes;
  SamplerOutputs out{.best = commands.scratch(f32, {count})};
  if (takes_best && !form.edits && !form.masks && !form.logprobs) {
    decoder_.lm_head_argmax(commands, rows, {tokens, out.best});
    return out;
  }
  const Tensor logits = commands.scratch(f32, {count, decoder_.config.vocabulary});
  decoder_.lm_head(commands, rows, logits);
  const Tensor logprobs = form.logprobs ? commands.scratch(f32, logits.shape()) : Tensor();
  if (form.logprobs) log_softmax(commands, logits, logprobs);
  if (form.edits) edit(commands, inputs, logits);
  if (form.masks) apply_masks(commands, inputs, logits);
  argmax(commands, logits, {takes_best ? tokens : Tensor(), out.best}, {.axis = -1});
  if (!takes_best) sample(commands, logits, tokens, options_of(commands, inputs));
  if (!form.logprobs) return out;

  out.logprobs = commands.scratch(f32, {count, 1});
  out.top_ids = commands.scratch(i32, {count, top()});
  out.top_logprobs = commands.scratch(f32, {count, top()});
  gather(commands, logprobs, tokens.reshaped({count, 1}), 1, out.logprobs);
  topk(commands, logprobs, top(), {out.top_logprobs, out.top_ids});
  return out;
}

}  // namespace lanewise::engine
