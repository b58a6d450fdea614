#include "engine/kernels.h"

#include <cmath>
#include <utility>

#include <lanewise/dsl.h>

#include "base/lasting.h"
#include "engine/sequence.h"

namespace lanewise::engine {
namespace {

void begin(Kernel& k) {
  k.threads(step_threads);
  let_later_launches_start();
  wait_for_earlier_launches();
}

void fetch_inputs(Kernel& k) {
  const View mailbox = k.in("mailbox", i32, {.rank = 2});
  const View turn = k.in("turn", i32);
  const View sampled = k.in("sampled", i32);
  const View inputs = k.out("inputs", i32);
  const View history = k.inout("history", i32);
  const Val ids_at = k.scalar("ids_at", i32);
  const Val slots_at = k.scalar("slots_at", i32);
  const Val tokens = k.scalar("tokens", i32);
  begin(k);
  const Val at = global_id();
  return_if(at >= inputs.size());
  const View words = mailbox[turn.load(0)];
  const Val is_id = (at >= ids_at) & (at < ids_at + tokens);
  const Val word = words.load(at);
  const Val slot = words.load(at - ids_at + slots_at, {.mask = is_id, .fallback = -1});
  const Val value = sampled.load(-1 - word, {.mask = is_id & (word < 0), .fallback = word});
  inputs.store(at, value);
  history.store(slot, value, {.mask = slot >= 0});
}

void prepare_pages(Kernel& k, const bool& zeroes) {
  k.index_type(i64);
  const View job = k.in("jobs", i32, {.rank = 2})[group_id(0)];
  const View pool = k.inout("pool", u32, {.rank = 4});
  const Val token_words = k.scalar("token_words", i32);
  begin(k);
  const Val heads = cast(pool.extent(2), i32);
  const View layer = pool[group_id(1) / heads];
  const View from = layer[job.load(0)][group_id(1) % heads];
  const View to = layer[job.load(1)][group_id(1) % heads];
  const Val copied = job.load(2) * token_words;
  const Val end = zeroes ? cast(to.size(), i32) : copied;
  for (const Val at : range(thread_id(), end, step_threads))
    to.store(at, from.load(at, {.mask = at < copied}));
}

void edit_logits(Kernel& k) {
  k.index_type(i64);
  const View mailbox = k.in("mailbox", i32, {.rank = 2});
  const View turn = k.in("turn", i32);
  const View count = k.in("count", i32);
  const View logits = k.inout("logits", f32, {.rank = 2});
  const Val edits_at = k.scalar("edits_at", i32);
  begin(k);
  const View words = mailbox[turn.load(0)];
  const Val stride = group_count() * step_threads;
  for (const Val edit : range(cast(global_id(), i32), count.load(0), stride)) {
    const Val at = edits_at + 3 * edit;
    logits[words.load(at)].atomic_add(words.load(at + 1), bitcast(words.load(at + 2), f32));
  }
}

void mask_logits(Kernel& k) {
  k.index_type(i64);
  const View has_mask = k.in("has_mask", i32);
  const View mask = k.in("masks", i32, {.rank = 2})[group_id(1)];
  const View logits = k.inout("logits", f32, {.rank = 2})[group_id(1)];
  const View words = k.shared("words", i32, {step_threads});
  begin(k);
  when(has_mask.load(group_id(1)) != 0, [&] {
    // On a GPU the masks lie in the host's memory, so each word is read once, and coalesced.
    const Val word = global_id();
    words.store(thread_id(), mask.load(word, {.mask = word < mask.size(), .fallback = -1}));
    barrier();
    for (const Val bit : range(thread_id(), 32 * step_threads, step_threads)) {
      const Val token = to_index(group_id(0) * (32 * step_threads) + bit);
      const Val is_banned = ((words.load(bit / 32) >> (bit % 32)) & 1) == 0;
      logits.store(token, Val(f32, -INFINITY), {.mask = is_banned & (token < logits.size())});
    }
  });
}

void gather_history(Kernel& k) {
  k.index_type(i64);
  const View inputs = k.in("inputs", i32);
  const View row = k.in("rows", i32, {.rank = 2})[group_id(1)];
  const View history = k.in("history", i32, {.rank = 2});
  const View prompt = k.out("prompt_ids", i32, {.rank = 2})[group_id(1)];
  const View generated = k.out("generated_ids", i32, {.rank = 2})[group_id(1)];
  begin(k);
  const Val position = cast(global_id(), i32);
  return_if(position >= cast(prompt.size(), i32));
  const Val page_size = cast(history.extent(1), i32);
  const Val exists = position < row.load(1);
  const Val page = inputs.load(row.load(0) + position / page_size, {.mask = exists});
  const Val token = history[page].load(position % page_size, {.mask = exists, .fallback = -1});
  const Val is_prompt = position < row.load(2);
  prompt.store(position, select(is_prompt, token, -1));
  generated.store(position, select(is_prompt, -1, token));
}

void report_results(Kernel& k, const DType& cache_dtype) {
  k.index_type(i64);
  const View turn = k.in("turn", i32);
  const View next_turn = k.out("next_turn", i32);
  const View mailbox = k.inout("mailbox", i32, {.rank = 2});
  const View tokens = k.in("tokens", i32);
  const View best = k.in("best", f32);
  const View slots = k.in("slots", i32);
  const View values = k.in("values", cache_dtype, {2, Layout::strided});
  const Val finite_at = k.scalar("finite_at", i64);
  begin(k);
  const Val i = global_id();
  const View results = mailbox[turn.load(0)];
  next_turn.store(0, 1 - turn.load(0), {.mask = i == 0});
  when(i < best.size(),
       [&] { results.store(i, select(is_finite(best.load(i)), tokens.load(i), no_token)); });
  const Val slot = to_index(slots.load(i, {.mask = i < slots.size(), .fallback = -1}));
  when(slot >= 0, [&] {
    const Val value = values[slot / values.extent(1)].load(slot % values.extent(1));
    results.store(finite_at + i, cast(is_finite(cast(value, f32)), i32));
  });
  for (const auto& [name, at] : {std::pair{"logprobs", "logprobs_at"},
                                 {"top_ids", "top_ids_at"},
                                 {"top_logprobs", "top_logprobs_at"}}) {
    const View words = k.in(name, i32);
    const Val first = k.scalar(at, i64);
    when(i < words.size(), [&] { results.store(first + i, words.load(i)); });
  }
}

}  // namespace

KernelDef fetch_inputs_kernel() {
  static const KernelDef& kernel = lasting(define_kernel("engine_fetch_inputs", fetch_inputs));
  return kernel;
}

KernelDef prepare_pages_kernel(bool zeroes) {
  return define_kernel("engine_prepare_pages", prepare_pages, zeroes);
}

KernelDef edit_logits_kernel() {
  static const KernelDef& kernel = lasting(define_kernel("engine_edit_logits", edit_logits));
  return kernel;
}

KernelDef mask_logits_kernel() {
  static const KernelDef& kernel = lasting(define_kernel("engine_mask_logits", mask_logits));
  return kernel;
}

KernelDef gather_history_kernel() {
  static const KernelDef& kernel = lasting(define_kernel("engine_gather_history", gather_history));
  return kernel;
}

KernelDef report_results_kernel(DType cache_dtype) {
  return define_kernel("engine_report_results", report_results, cache_dtype);
}

}  // namespace lanewise::engine
