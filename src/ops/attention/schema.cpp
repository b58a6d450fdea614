#include <lanewise/ops/attention.h>

#include "ops/attention/kernels.h"
#include "ops/declare.h"

namespace lanewise::schema {

template <std::derived_from<AttentionMod> T>
struct Conversion<T> {
  static constexpr Type type{std::same_as<T, ScoreMod> ? Kind::score_mod : Kind::mask_mod};
  static T from(const Given& given) {
    constexpr std::string_view wanted = "a function, which only C++ and Python can pass";
    const auto& items = given.held<Value::List>(wanted);
    if (items.empty()) given.refuse_kind(wanted);
    T mod;
    mod.program = std::make_shared<const ops::ModProgram>(
        *given.item(items.front()).template held<const ops::ModProgram*>(wanted));
    for (const Value& item : std::span(items).subspan(1))
      mod.tensors.push_back(convert<Tensor>(given.item(item)));
    return mod;
  }
};

}  // namespace lanewise::schema

namespace lanewise::ops {
namespace {

Parameters attention_parameters() {
  using O = AttentionOptions;
  return {
      input("q", "The queries, as [batch, heads, queries, head size]."),
      input("k", "The keys, as [batch, KV heads, capacity, head size]."),
      input("v", "The values, as [batch, KV heads, capacity, value size]."),
      option("causal", &O::causal, "Whether a query sees no key after its position."),
      option("window", &O::window,
             "A query sees only the keys that are less than this far from its position."),
      option("scale", &O::scale, "The factor of the scores. The default is 1 / sqrt(head size)."),
      option("softcap", &O::softcap, "Turns a scaled score s into softcap * tanh(s / softcap)."),
      option("sinks", &O::sinks, "One more score in each head's softmax, whose value is zero."),
      option("mask", &O::mask,
             "Bools that say which keys a query sees, or floats that are added to the scores."),
      option("score_mod", &O::score_mod,
             "A function of (score, b, h, q_idx, kv_idx) that gives a new score, as in "
             "FlexAttention."),
      option("mask_mod", &O::mask_mod,
             "A function of (b, h, q_idx, kv_idx) that says whether a query sees a key. KV tiles "
             "that it hides are skipped."),
      option("lengths", &O::lengths, "The number of keys in each sequence, as i32 [sequences]."),
      option("ring", &O::ring, "Whether the key at position p is in slot p % capacity."),
      option("pages", &O::pages,
             "The page table, as i32 [sequences, pages of each]. k and v are then [pages, KV "
             "heads, page size, size]."),
      option("finite_padding", &O::finite_padding,
             "A promise that the slots beyond each length are finite, which speeds up the "
             "reproducible mode."),
      argument<Tensor>("query_starts",
                       "For variable-length (varlen) sequences in a batch of 1: where the queries "
                       "of each start, as i32 [sequences + 1]."),
      argument("longest_queries", Packing{}.longest,
               "The most queries that such a sequence has. 0 stands for all of q."),
      argument<Tensor>("key_starts", "As `query_starts`, for the keys and the values."),
      argument("longest_keys", Packing{}.longest, "As `longest_queries`, for the keys."),
      option("log_sum_exp", &O::log_sum_exp,
             "An output for the log of each softmax's sum, as f32 [batch, heads, queries].")
          .written(
              [](const Call& call) { return call.type("q").without_axis(-1).with_dtype(f32); }),
  };
}

Results record_attention(const Call& call) {
  auto options = call.options<AttentionOptions>();
  options.packed_queries = {call.tensor("query_starts"), call.get<int64_t>("longest_queries")};
  options.packed_keys = {call.tensor("key_starts"), call.get<int64_t>("longest_keys")};
  return call.one_result([&](const auto&... out) {
    return attention(call.commands(), call.tensor("q"), call.tensor("k"), call.tensor("v"), out...,
                     options);
  });
}

}  // namespace

Family attention_family() {
  const Schema op{
      .name = "attention",
      .summary = "softmax(scale * q @ k.T + mask) @ v, in one pass that never stores the scores.",
      .details =
          "k and v may have fewer heads than q (GQA). The queries align with a sequence's "
          "last keys, and a query that sees no key gives zeros. All the options combine, "
          "except that keys are either paged or of variable length.",
      .parameters = attention_parameters(),
      .infer = [](const Call& call) -> Types {
        return {call.type("q").with_extent(-1, call.type("v").extent(-1))};
      },
      .record = record_attention};
  return {"Attention", {op}, {register_attention_kernels}};
}

}  // namespace lanewise::ops
