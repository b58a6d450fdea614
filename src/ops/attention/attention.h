#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <lanewise/dsl/val.h>
#include <lanewise/runtime/commands.h>

// Fused attention in the manner of FlashAttention: softmax(scale q k^T + mask) v, in one pass that
// never stores the scores.
//
// q is [batch, heads, queries, head size], k is [batch, KV heads, capacity, head size] and v is
// [batch, KV heads, capacity, value size], all of f32, f16 or bf16 and with any strides. The result
// is [batch, heads, queries, value size]. With grouped-query attention (GQA), each KV head serves
// heads / KV heads consecutive query heads. Both sizes are from 1 to 576.
//
// Queries are aligned to the end of the keys (bottom-right alignment): with n keys and m queries,
// query i is at position n - m + i. A query that sees no key gives zeros. Keys and values beyond a
// sequence's length are never read; values within it must be finite, even if no query sees them.
//
// On a CPU, a query's result depends only on its position and on the keys and values that it sees.
// Its bits are the same with any other queries, capacity, cache layout and number of threads. On a
// GPU that holds in reproducible mode, which the tuning key "reproducible" turns on.

namespace [[gnu::visibility("default")]] lanewise {

namespace ops {
struct ModProgram;
}

/// What `ScoreMod` and `MaskMod` have in common: a traced function, and the tensors that it reads.
///
/// The function is written in the kernel language, and runs once, when the object is constructed.
/// It computes one element, without branches or loops. Unlike in a kernel, dtypes mix: bools become
/// integers, and integers become f32. Functions that compute the same share their kernels, so the
/// object is cheap to make again. A captured number is a constant of the kernel.
///
/// The arguments are those of FlexAttention, as i32. `b` is the sequence, and `h` the query head.
/// `q_idx` counts the sequence's queries from 0. `kv_idx` is the key's position in its sequence,
/// wherever the cache stores it.
struct AttentionMod {
  std::shared_ptr<const ops::ModProgram> program;  ///< Null if there is no function.
  std::vector<Tensor> tensors;
};

/// Maps a scaled f32 score to a new one.
class ScoreMod : public AttentionMod {
 public:
  using Function = std::function<Val(const Val& score, const Val& b, const Val& h, const Val& q_idx,
                                     const Val& kv_idx)>;

  ScoreMod() = default;
  template <std::convertible_to<Function> F>
  ScoreMod(const F& function)  // NOLINT(google-explicit-constructor)
      : AttentionMod(trace(function)) {}

 private:
  static AttentionMod trace(const Function& function);
};

/// Gives a bool that is true where the query sees the key.
class MaskMod : public AttentionMod {
 public:
  using Function =
      std::function<Val(const Val& b, const Val& h, const Val& q_idx, const Val& kv_idx)>;

  MaskMod() = default;
  template <std::convertible_to<Function> F>
  MaskMod(const F& function)  // NOLINT(google-explicit-constructor)
      : AttentionMod(trace(function)) {}

 private:
  static AttentionMod trace(const Function& function);
};

/// For the function of a `ScoreMod` or a `MaskMod`: an element of a tensor, which is read when the
/// kernel runs. It is a bool, an f32, or the first of i32 and i64 that holds it. A negative index
/// counts from the end, and one that is out of range stands for the last.
Val element_of(const Tensor& tensor, const std::vector<Val>& indices,
               SourceLocation where = SourceLocation::here());

/// A varlen (ragged) batch: sequences of different lengths, concatenated in a tensor whose batch is
/// 1.
struct Packing {
  /// i32 [sequences + 1]: where each sequence starts, and where the last one ends. FlashAttention
  /// calls it `cu_seqlens`.
  Tensor starts;
  /// An upper bound on the lengths (`max_seqlen`), which sizes the grid. 0 means the tensor's whole
  /// extent.
  int64_t longest = 0;
};

/// All these options can be combined. The i32 tensors are read when the kernel runs, so a graph can
/// be replayed with new values. A value out of range never causes an access out of bounds, and
/// makes the wait for the work throw.
struct AttentionOptions {
  /// Whether keys after a query's position are masked.
  bool causal = false;
  /// A sliding window: a query sees only the keys that are less than this far from its position, on
  /// either side.
  std::optional<int64_t> window;
  /// 1 / sqrt(head size) if absent.
  std::optional<float> scale;
  /// Turns a scaled score s into softcap * tanh(s / softcap), before the mask is added.
  std::optional<float> softcap;
  /// Attention sinks, as floats [heads]: one more logit in each softmax, which is not scaled and
  /// whose value vector is zero.
  Tensor sinks;
  /// Broadcasts to [batch, heads, queries, capacity]. A bool mask is true where a query sees a key,
  /// and a float mask is added to the scores. The last axis is indexed by cache slot. With varlen,
  /// the first axis is the sequence, and the last two count within a sequence, up to `longest`.
  Tensor mask;
  /// Applied after the scale and the soft cap, and before a float `mask` is added.
  ScoreMod score_mod;
  /// Hides keys, in addition to the other masks. KV tiles that it hides wholly are not loaded.
  MaskMod mask_mod;

  /// i32 [sequences]: the number of keys of each sequence, including those of its queries. The
  /// capacity if absent.
  Tensor lengths;
  /// Whether the cache is a ring buffer, with position p in slot p % capacity. A length may then
  /// exceed the capacity, and only the last `capacity` keys are seen.
  bool ring = false;
  /// The page table (block table) of a paged KV cache, as i32 [sequences, pages per sequence]. k
  /// and v are then [pages, KV heads, page size, size]. Slot s of a sequence is in the page that
  /// its entry s / page size names, and the capacity is pages per sequence times the page size.
  /// Entries beyond a sequence's length, or wholly before the window of its first query, are not
  /// read. Hopper loads pages by TMA, which is fastest, if their size is a multiple of 128, or else
  /// of 64.
  Tensor pages;
  /// A promise that the slots beyond a sequence's length hold finite numbers, up to the end of its
  /// last page or of its capacity. They may then be read, and still have no effect on the result.
  /// Only the reproducible mode gains from it, since that can then load by TMA.
  bool finite_padding = false;

  /// Varlen queries and results. Rows of the result that belong to no sequence are left unchanged.
  Packing packed_queries;
  /// Varlen keys and values, which excludes `pages`. A sequence's capacity is then its own range of
  /// rows.
  Packing packed_keys;

  /// An optional output, f32 [batch, heads, queries]: the log-sum-exp (LSE) of each row's scores,
  /// including the sink. It is -infinity for a row without any.
  Tensor log_sum_exp;
};

Tensor attention(Commands& commands, const Tensor& q, const Tensor& k, const Tensor& v,
                 const AttentionOptions& options = {});

/// `out` has the dtype of q.
void attention(Commands& commands, const Tensor& q, const Tensor& k, const Tensor& v,
               const Tensor& out, const AttentionOptions& options = {});

}  // namespace lanewise
