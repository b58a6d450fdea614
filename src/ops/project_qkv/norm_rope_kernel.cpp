// QK-norm, RoPE with interleaved pairs, and the KV cache append, in one launch after the QKV GEMM.
// A subgroup computes its token's sines and cosines once, for several heads. It holds each head in
// registers, normalizes and rotates it, and stores it to the queries or the cache. Values are only
// copied. On a GPU, the heads are loaded first, so that their latency overlaps that of the angles.
//
// Launch: along x, a group per token. On a GPU, along y, a group per `subgroups() * heads()` heads.

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "ops/project_qkv/kernels.h"
#include "ops/rope/rotation.h"

namespace lanewise::ops {
namespace {

/// This thread's elements of a head, as one or more vectors.
class HeadShare {
 public:
  explicit HeadShare(const NormRopeSpec& s)
      : size_(s.size), width_(s.lanes == 1 ? 32 : (s.size > 64 && s.size % 4 == 0 ? 4 : 2)) {
    for (int first = 0; first < s.size; first += s.lanes * width_)
      starts_.push_back(to_index(lane_id() * width_ + first));
  }

  const std::vector<Val>& starts() const { return starts_; }
  Val pairs_from(const Val& start) const { return iota(start.dtype(), width_ / 2) + start / 2; }

  std::vector<Val> load(const View& head) const {
    std::vector<Val> runs;
    for (const Val& start : starts_)
      runs.push_back(
          cast(head.load(start,
                         {.width = width_, .mask = exists(start), .aligned = size_ % width_ == 0}),
               f32));
    return runs;
  }

  void store(const View& head, const std::vector<Val>& runs) const {
    for (size_t i = 0; i < runs.size(); ++i)
      head.store(starts_[i], cast(runs[i], head.dtype()),
                 {.mask = exists(starts_[i]), .aligned = size_ % width_ == 0});
  }

 private:
  Val exists(const Val& start) const {
    return (size_ % width_ == 0 ? start : start + iota(start.dtype(), width_)) < size_;
  }

  int size_;
  int width_;
  std::vector<Val> starts_;
};

struct HeadNorm {
  std::vector<Val> weights;
  Val eps;
};

std::optional<HeadNorm> load_norm(Kernel& k, const std::string& name,
                                  const std::optional<ViewForm>& form, const HeadShare& share) {
  if (!k.variant(name, form.has_value())) return std::nullopt;
  return HeadNorm{share.load(k.in(name, form->dtype, form->spec(1))), k.scalar(name + "_eps", f32)};
}

std::vector<Val> normalized(const NormRopeSpec& s, const std::vector<Val>& runs,
                            const std::optional<HeadNorm>& norm) {
  if (!norm) return runs;
  Var own = Val(0.f);
  for (const Val& run : runs) own += sum(run * run);
  const Val squares = s.lanes == 1 ? own.get() : subgroup_reduce(own, Combine::add);
  const Val factor = rsqrt(squares / s.size + norm->eps);
  std::vector<Val> scaled;
  for (size_t i = 0; i < runs.size(); ++i) scaled.push_back(runs[i] * factor * norm->weights[i]);
  return scaled;
}

class HeadRotation {
 public:
  HeadRotation(const HeadShare& share, const View& turns, const Val& position,
               const Val& magnitude) {
    for (const Val& start : share.starts()) {
      const Val pairs = share.pairs_from(start);
      const Val& rotates = rotates_.emplace_back(pairs < turns.size());
      angles_.emplace_back(
          position,
          turns.load(start / 2, {.width = pairs.width(), .mask = rotates, .aligned = false}),
          magnitude);
    }
  }

  std::vector<Val> operator()(const std::vector<Val>& runs) const {
    std::vector<Val> turned;
    for (size_t i = 0; i < runs.size(); ++i)
      turned.push_back(angles_[i].rotate_adjacent(runs[i], rotates_[i]));
    return turned;
  }

 private:
  std::vector<Val> rotates_;
  std::vector<Angles> angles_;
};

void norm_rope(Kernel& k, const NormRopeSpec& s) {
  constexpr ViewSpec any{2, Layout::strided};
  k.index_type(s.index_type);
  const View all =
      k.in("all", s.dtype, {.rank = 4, .alignment = s.size * size_of(s.dtype) % 16 == 0 ? 16 : 0});
  const View positions = k.in("positions", s.position_dtype, any);
  const View places = k.in("places", s.place_dtype, any);
  const View turns = k.in("turns", u64);
  const View queries = k.out("queries", s.dtype, s.queries.spec(4));
  const View keys = k.inout("keys", s.keys.dtype, s.keys.spec(4));
  const View values = k.inout("values", s.values.dtype, s.values.spec(4));
  k.threads(s.lanes * s.subgroups());
  k.describe_launch("Along x, a group for each token.");
  if (s.heads() > 0)
    k.describe_launch(fmt::format("Along y, one for each {} heads.", s.subgroups() * s.heads()));
  let_later_launches_start();
  wait_for_earlier_launches();

  const Val sequence = to_index(group_id()) / all.extent(1);
  const Val token = to_index(group_id()) - sequence * all.extent(1);
  const HeadShare share(s);
  const View heads = all[sequence][token];
  const Val first = to_index(group_id(1) * s.subgroups() + subgroup_id()) * s.heads();
  std::vector<std::vector<Val>> loaded;
  for (int i = 0; i < s.heads(); ++i)
    loaded.push_back(share.load(heads[min(first + i, heads.extent(0) - 1)]));
  const std::optional<HeadNorm> query_norm = load_norm(k, "query_norm", s.query_norm, share);
  const std::optional<HeadNorm> key_norm = load_norm(k, "key_norm", s.key_norm, share);
  const HeadRotation rotated(share, turns, positions[sequence].load(token),
                             k.scalar("magnitude", f32));
  const CachePlace place =
      find_cache_place(s.form, keys, places[sequence].load(token), sequence, all.extent(1) - token,
                       (thread_id() == 0) & (group_id(1) == 0));

  const auto finish = [&](const Val& number, const std::vector<Val>& head) {
    const Val key = number - queries.extent(1);
    const Val value = key - keys.extent(1);
    when(key < 0, [&] {
      share.store(queries[sequence][number][token], rotated(normalized(s, head, query_norm)));
    });
    when((key >= 0) & (value < 0) & place.is_written, [&] {
      share.store(keys[place.page][key][place.slot], rotated(normalized(s, head, key_norm)));
    });
    when((value >= 0) & (value < keys.extent(1)) & place.is_written,
         [&] { share.store(values[place.page][value][place.slot], head); });
  };
  for (int i = 0; i < s.heads(); ++i) finish(first + i, loaded[i]);
  if (s.heads() > 0) return;
  for (const Val number : range(heads.extent(0)).unrolled(1))
    finish(number, share.load(heads[number]));
}

}  // namespace

KernelDef norm_rope_kernel(const NormRopeSpec& spec) {
  return define_kernel("project_qkv_norm_rope", norm_rope, spec);
}

}  // namespace lanewise::ops
