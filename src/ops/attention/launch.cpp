#include "ops/attention/launch.h"

#include <algorithm>
#include <forward_list>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/attention/mod.h"
#include "ops/attention/plan.h"
#include "ops/attention/shares.h"

namespace lanewise::ops {
namespace {

std::optional<Scalar> given_if(bool is_given, Scalar value) {
  return is_given ? std::optional(value) : std::nullopt;
}

std::optional<ViewForm> form_if_given(const Tensor& tensor) {
  return tensor.defined() ? std::optional(ViewForm::unaligned(tensor)) : std::nullopt;
}

ModForm form_of(const AttentionMod& mod) {
  ModForm form{mod.program};
  for (const Tensor& tensor : mod.tensors)
    form.arrays.emplace_back(ViewForm::unaligned(tensor), tensor.rank());
  return form;
}

using Arguments = std::vector<Argument>;

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class AttentionLauncher {
 public:
  AttentionLauncher(Commands& commands, const Tensor& q, const Tensor& k, const Tensor& v,
                    const Tensor& out, const AttentionOptions& options)
      : commands_(commands),
        tuning_(commands),
        q_(q),
        k_(k),
        v_(v),
        out_(out),
        o_(options),
        mask_(o_.mask.defined() && o_.mask.dtype() == boolean ? o_.mask : Tensor()),
        bias_(mask_.defined() ? Tensor() : o_.mask),
        sequences_(o_.packed_queries.starts.defined() ? o_.packed_queries.starts.size() - 1
                                                      : q.extent(0)),
        form_(form()) {}

  void run() {
    const AttentionProblem problem = this->problem();
    AttentionPlan plan = plan_attention(tuning_, form_, problem);
    const Grid grid(plan.groups, plan.split_count, ceil_div(problem.value_size, plan.spec.columns));
    if (problem.rows >= INT32_MAX - plan.spec.rows || grid.groups[0] > INT32_MAX) {
      refuse("attention: 'q' has the shape {}, which is more rows than one call can take",
             q_.shape());
    }
    if (plan.spec.schedule == BlockSchedule::shares) return run_in_shares(plan, grid, problem.rows);
    plan.spec.split_kv ? run_in_splits(plan, grid) : launch(plan, grid, results());
  }

 private:
  Arguments results() const {
    return {{"out", out_}, {"sinks", o_.sinks}, {"log_sum_exp", o_.log_sum_exp}};
  }

  struct Partials {
    Tensor accumulators;
    Tensor stats;

    Arguments arguments() const { return {{"partials", accumulators}, {"stats", stats}}; }
  };

  Partials take_partials(AttentionPlan& plan, const Dims& rows) {
    const auto scratch = [&](int64_t columns) {
      return commands_.scratch(f32, {plan.partials, rows[0], rows[1], rows[2], columns});
    };
    Partials partials{scratch(round_up(out_.extent(3), 4)), scratch(2)};
    if (tuning_.index_type({&partials.accumulators}) == i64) plan.spec.form.index_type = i64;
    return partials;
  }

  int64_t merge_slices() const { return ceil_div(out_.extent(3), MergeSplitsSpec::threads); }

  void run_in_splits(AttentionPlan& plan, const Grid& grid) {
    const Partials partials = take_partials(plan, out_.shape());
    launch(plan, grid, partials.arguments());

    Arguments arguments = joined(partials.arguments(), results());
    arguments.emplace_back("queries_starts", o_.packed_queries.starts);
    const MergeSplitsSpec merge{form_.output, plan.spec.form.index_type, form_.varlen_queries,
                                plan.spec.has_segments()};
    const int64_t rows = out_.size() / out_.extent(3);
    if (!plan.spec.is_wide())
      return commands_.launch(merge_splits_kernel(merge), {{rows, merge_slices()}}, arguments);
    arguments.emplace_back("split_segments", plan.partials / plan.split_count);
    commands_.launch(merge_segments_kernel(merge), {rows}, arguments);
  }

  void run_in_shares(AttentionPlan& plan, const Grid& grid, int64_t rows) {
    const Partials partials = take_partials(plan, {1, 1, rows});
    const Tensor cuts = commands_.scratch(i32, {plan.groups, KvCut::columns});
    const Arguments outputs = joined(joined(partials.arguments(), results()), {{"cuts", cuts}});
    launch(plan, grid, outputs);
    commands_.launch(merge_pieces_kernel({form_.output, plan.spec.form.index_type}),
                     {{plan.groups, merge_slices(), rows}},
                     joined(outputs, {{"gqa_group", form_.gqa_group}}));
  }

  int64_t capacity() const {
    if (o_.packed_keys.starts.defined()) return o_.packed_keys.longest;
    return k_.extent(2) * (o_.pages.defined() ? o_.pages.extent(1) : 1);
  }

  int64_t window() const { return std::min<int64_t>(o_.window.value_or(INT32_MAX), INT32_MAX); }

  /// Whether the masks that are predicates may differ along the axis of sequences or of heads.
  bool masks_depend_on(int axis, ModProgram::Input input) const {
    return (mask_.defined() && mask_.extent(axis) > 1 && mask_.stride(axis) != 0) ||
           (o_.mask_mod.program && o_.mask_mod.program->uses(input));
  }

  bool can_scale_late() const {
    constexpr float least_scale = 0x1p-20F;  // A linear bias is divided by the scale.
    if (o_.softcap || bias_.defined()) return false;
    return !o_.score_mod.program ||
           (adds_linear_bias(*o_.score_mod.program) && o_.scale >= least_scale);
  }

  DType index_type() const {
    const auto is_wide = [&](const Tensor* tensor) {
      return tuning_.index_type_of({tensor, 1}) == i64;
    };
    const std::array tensors{&q_,
                             &k_,
                             &v_,
                             &out_,
                             &o_.mask,
                             &o_.pages,
                             &o_.log_sum_exp,
                             &o_.sinks,
                             &o_.lengths,
                             &o_.packed_queries.starts,
                             &o_.packed_keys.starts};
    const bool has_wide_array = tuning_.index_type_of(o_.score_mod.tensors) == i64 ||
                                tuning_.index_type_of(o_.mask_mod.tensors) == i64;
    return has_wide_array || std::ranges::any_of(tensors, is_wide) ? i64 : i32;
  }

  AttentionForm form() const {
    return {.q = ViewForm::of(q_),
            .varlen_queries = o_.packed_queries.starts.defined(),
            .kv = {.k = ViewForm::of(k_),
                   .v = ViewForm::of(v_),
                   .has_lengths = o_.lengths.defined(),
                   .ring = o_.ring,
                   .page_size = o_.pages.defined() ? static_cast<int>(k_.extent(2)) : 0,
                   .varlen = o_.packed_keys.starts.defined()},
            .scores = {.has_softcap = o_.softcap.has_value(),
                       .mod = form_of(o_.score_mod),
                       .bias = form_if_given(bias_),
                       .scales_late = can_scale_late()},
            .masks = {.causal = o_.causal,
                      .has_window = o_.window.has_value(),
                      .tensor = form_if_given(mask_),
                      .mod = form_of(o_.mask_mod),
                      .differ_by_head = masks_depend_on(1, ModProgram::head)},
            .output = {ViewForm::of(out_),
                       o_.sinks.defined() ? std::optional(o_.sinks.dtype()) : std::nullopt,
                       o_.log_sum_exp.defined()},
            .index_type = index_type(),
            .gqa_group = static_cast<int>(q_.extent(1) / k_.extent(1))};
  }

  AttentionProblem problem() const {
    const int64_t queries = form_.varlen_queries ? o_.packed_queries.longest : q_.extent(2);
    return {.pairs = sequences_ * k_.extent(1),
            .rows = queries * form_.gqa_group,
            .keys = std::min(capacity(), o_.causal ? window() : 2 * window()),
            .head_size = static_cast<int>(q_.extent(3)),
            .value_size = static_cast<int>(v_.extent(3)),
            .results = out_.size(),
            .kv_allows_tma = fits_boxes(k_) && fits_boxes(v_),
            .has_finite_padding = o_.finite_padding,
            .kv_heads = k_.extent(1),
            .packed_rows = form_.varlen_queries ? q_.extent(2) * form_.gqa_group : 0};
  }

  Arguments arrays_of(std::string_view name, const AttentionMod& mod) {
    Arguments arrays;
    for (const Tensor& tensor : mod.tensors)
      arrays.emplace_back(names_.emplace_front(mod_array_name(name, arrays.size())), tensor);
    return arrays;
  }

  /// What `QueryBlock` declares.
  Arguments block_arguments(const AttentionPlan& plan) {
    return joined({{"q", q_},
                   {"k", k_},
                   {"v", v_},
                   {"mask", mask_},
                   {"lengths", o_.lengths},
                   {"pages", o_.pages},
                   {"queries_starts", o_.packed_queries.starts},
                   {"keys_starts", o_.packed_keys.starts},
                   {"longest_queries", given_if(form_.varlen_queries, o_.packed_queries.longest)},
                   {"longest_keys", given_if(form_.kv.varlen, o_.packed_keys.longest)},
                   {"window", given_if(form_.masks.has_window, window())},
                   {"least_split_keys", given_if(plan.spec.split_kv, plan.least_split_keys)}},
                  arrays_of("mask_mod", o_.mask_mod));
  }

  static Arguments schedule_arguments(const AttentionPlan& plan) {
    if (plan.spec.schedule != BlockSchedule::shares)
      return {{"blocks", plan.scheduled_blocks}, {"section", plan.section}};
    return {{"most_keys", plan.split_keys},
            {"least_share", plan.least_split_keys / plan.spec.keys}};
  }

  /// Records the launch that lists each group's KV tiles, and gives the lists.
  Tensor list_tiles(AttentionPlan& plan) {
    const bool by_sequence = form_.varlen_queries || form_.kv.varlen || form_.kv.has_lengths ||
                             masks_depend_on(0, ModProgram::sequence);
    const int64_t sequences = by_sequence ? sequences_ : 1;
    const int64_t heads = form_.masks.differ_by_head ? k_.extent(1) : 1;
    const int64_t room = 1 + plan.split_keys / plan.spec.keys;
    const Tensor lists =
        commands_.scratch(i32, {sequences, heads, plan.blocks, plan.split_count, room});
    if (tuning_.index_type({&lists}) == i64) plan.spec.form.index_type = i64;
    AttentionSpec spec = plan.spec;
    spec.form.scores = {};
    spec.form.output = {};
    spec.schedule = BlockSchedule::grid;
    commands_.launch(list_tiles_kernel(spec), {{sequences * heads * plan.blocks, plan.split_count}},
                     joined(block_arguments(plan), {{"tile_lists", lists}}));
    return lists.broadcast_to({sequences_, k_.extent(1), plan.blocks, plan.split_count, room});
  }

  void launch(AttentionPlan& plan, const Grid& grid, const Arguments& results) {
    const Tensor lists = plan.spec.lists_tiles ? list_tiles(plan) : Tensor();
    const Arguments own{{"tile_lists", lists},
                        {"bias", bias_},
                        {"scale", o_.scale.value_or(1)},
                        {"softcap", given_if(form_.scores.has_softcap, o_.softcap.value_or(0))},
                        {"sequences", sequences_}};
    commands_.launch(attention_kernel(plan.spec), {grid},
                     joined(joined(block_arguments(plan), joined(own, schedule_arguments(plan))),
                            joined(arrays_of("score_mod", o_.score_mod), results)));
  }

  Commands& commands_;
  Tuning tuning_;
  const Tensor& q_;
  const Tensor& k_;
  const Tensor& v_;
  const Tensor& out_;
  const AttentionOptions& o_;
  Tensor mask_;  // The option `mask` is one of these two, by its dtype.
  Tensor bias_;
  int64_t sequences_;
  AttentionForm form_;
  std::forward_list<std::string> names_;  // `Argument` does not own its name.
};

}  // namespace

void launch_attention(Commands& commands, const Tensor& q, const Tensor& k, const Tensor& v,
                      const Tensor& out, const AttentionOptions& options) {
  AttentionLauncher(commands, q, k, v, out, options).run();
}

}  // namespace lanewise::ops
