#include "ops/gemm/launch.h"

#include <algorithm>
#include <utility>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/gather.h>
#include <lanewise/ops/norm.h>

#include "base/arithmetic.h"
#include "ops/axes.h"
#include "ops/gemm/int8_activations.h"
#include "ops/gemm/plan.h"
#include "ops/weights/packed_view.h"

namespace lanewise::ops::gemm {
namespace {

EpilogueSpec epilogue_of(Args& args) {
  EpilogueSpec spec{ViewForm::of(args.out), args.out.rank(), std::move(args.steps)};
  if (spec.stores()) spec.out = {args.out.dtype(), Layout::strided, false};
  spec.parameters.reserve(args.step_arguments.size());
  for (const auto& [name, role, tensor, number, step] : args.step_arguments) {
    const ViewForm form =
        number ? ViewForm{number->is_float() ? f32 : i64} : ViewForm::unaligned(tensor);
    spec.parameters.push_back({step, name, role, form, number ? 0 : tensor.rank()});
  }
  return spec;
}

class Launcher {
 public:
  Launcher(Commands& commands, Args& args)
      : commands_(commands),
        tuning_(commands),
        args_(args),
        dense_(std::get_if<Tensor>(&args.b)),
        packed_(std::get_if<PackedWeights>(&args.b)) {
    const int64_t rows = args.out.size() / args.out.extent(-1);
    const int64_t m = dense_ != nullptr ? args.out.extent(-2) : rows;
    problem_ = {.matrices = dense_ != nullptr ? rows / m : packed_->codes().extent(0),
                .m = m,
                .n = (dense_ != nullptr ? dense_->shape() : packed_->shape()).end()[-2],
                .k = args.a.extent(-1),
                .allows_tf32 = args.allow_tf32,
                .may_quantize_a = args.may_quantize_a,
                .is_batch_invariant = args.is_batch_invariant};
    spec_.epilogue = epilogue_of(args);
    if (packed_ != nullptr) spec_.format = packed_->format();
    for (const Tensor* tensor : {&args.a, &args.out, &args.experts, &args.norm_weight})
      widen_index_for(*tensor);
    for (const StepArgument& argument : args.step_arguments) widen_index_for(argument.tensor);
    widen_index_for(dense_ != nullptr ? *dense_ : packed_->codes());
    if (packed_ != nullptr) widen_index_for(packed_->headers());
  }

  void run() {
    if (args_.experts.defined()) route();
    if (args_.norm_weight.defined()) fuse_or_launch_norm();
    describe_inputs();
    const Plan plan = (dense_ != nullptr ? plan_dense : plan_packed)(tuning_, spec_, problem_);
    stage_a(plan.staging);
    if (plan.split_count > 1) return run_split_k(plan);
    launch(spec_, plan, with_epilogue(inputs()));
  }

 private:
  void widen_index_for(const Tensor& tensor) {
    if (tensor.defined() && tuning_.index_type({&tensor}) == i64) spec_.index_type = i64;
  }

  Tensor scratch(DType dtype, const Dims& shape) {
    Tensor tensor = commands_.scratch(dtype, shape);
    widen_index_for(tensor);
    return tensor;
  }

  void route() {
    uses_ = problem_.m / (args_.a.size() / problem_.k);
    spec_.rows = choose_expert_rows(tuning_, problem_);
    if (spec_.rows == Rows::moe_indexed) {
      spec_.experts_dtype = args_.experts.dtype();
    } else {
      sorted_ = sort_by_expert(commands_, std::exchange(args_.experts, {}), problem_.matrices);
    }
  }

  void fuse_or_launch_norm() {
    const ViewForm form = ViewForm::of(args_.norm_weight);
    if (dense_ != nullptr ? form.is_aligned && is_single_row_gemv(tuning_, args_.a, args_.b)
                          : packed_loop_fuses_norm(tuning_, spec_, problem_)) {
      spec_.norm = form;
      return;
    }
    const Tensor normalized = scratch(args_.a.dtype(), args_.a.shape());
    rms_norm(commands_, args_.a, normalized,
             {.weight = std::exchange(args_.norm_weight, {}), .eps = args_.norm_eps});
    args_.a = normalized;
  }

  void describe_inputs() {
    if (dense_ == nullptr) {
      replace_a(args_.a);
      problem_.inputs_allow_tma = args_.a.rank() == 2 && fits_boxes(args_.a);
      return;
    }
    spec_.a = prepare_matrix(args_.a);
    spec_.b = prepare_matrix(*dense_);
    problem_.inputs_allow_tma = fits_boxes(args_.a) && fits_boxes(*dense_);
    problem_.out_allows_tma = !spec_.epilogue.stores() && is_half(args_.out.dtype()) &&
                              fits_boxes(args_.out) && args_.out.extent(-1) % 8 == 0;
  }

  void replace_a(const Tensor& a) {
    spec_.a = {ViewForm::of(a), a.rank()};
    args_.a = a;
  }

  void stage_a(Staging staging) {
    if (staging == Staging::int8 || staging == Staging::interleaved_int8) {
      // The spec forgets the form of `a`, so that one kernel serves every dtype and layout.
      args_.a = quantize_activations(commands_, args_.a, staging == Staging::interleaved_int8,
                                     spec_.index_type);
      widen_index_for(args_.a);
      spec_.a = {};
      a_is_int8_ = true;
    } else if (staging == Staging::f32_copy) {
      const Tensor widened = scratch(f32, args_.a.shape());
      cast(commands_, args_.a, widened);
      replace_a(widened);
    } else if (staging == Staging::expert_order) {
      const Tensor rows = scratch(i32, {problem_.m});
      const Tensor ordered = scratch(args_.a.dtype(), {problem_.m, problem_.k});
      binary(commands_, Binary::divide, sorted_.order, *std::exchange(uses_, 1), rows);
      embedding(commands_, args_.a, rows, ordered);
      replace_a(ordered);
    }
  }

  std::vector<Argument> inputs() const {
    std::vector<Argument> arguments;
    arguments.reserve(16 + args_.step_arguments.size());
    if (dense_ != nullptr) {
      arguments.insert(arguments.end(), {{"a", args_.a}, {"b", *dense_}});
    } else {
      PackedView::add_arguments(*packed_, arguments);
      arguments.insert(arguments.end(), {{a_is_int8_ ? "x_q8" : "x", args_.a},
                                         {"experts", args_.experts},
                                         {"starts", sorted_.starts},
                                         {"order", sorted_.order},
                                         {"uses", uses_}});
    }
    if (spec_.norm)
      arguments.insert(arguments.end(),
                       {{"norm_weight", args_.norm_weight}, {"eps", args_.norm_eps}});
    return arguments;
  }

  std::vector<Argument> with_epilogue(std::vector<Argument> arguments) const {
    for (const StepArgument& each : args_.step_arguments)
      arguments.push_back(each.number ? Argument(each.name, each.number)
                                      : Argument(each.name, each.tensor));
    arguments.emplace_back("out", args_.out);
    return arguments;
  }

  void launch(Spec& spec, const Plan& plan, const std::vector<Argument>& arguments) {
    commands_.launch(kernel_of(std::move(spec), plan.loop), plan.shape, arguments);
  }

  /// The main loop stores its accumulators as they are, and a second launch has the epilogue.
  void run_split_k(const Plan& plan) {
    Dims shape{plan.split_count};
    for (const int64_t extent : args_.out.shape()) shape.push_back(extent);
    shape.back() = round_up(problem_.n, SplitKReduce::width);
    const Tensor all = scratch(f32, shape);
    const Tensor partials = dense_ != nullptr ? all : all.reshaped({-1, shape.back()});
    Spec reduction{.index_type = spec_.index_type};
    reduction.epilogue = std::exchange(spec_.epilogue, {ViewForm::of(partials), partials.rank()});
    spec_.split_k = true;
    std::vector<Argument> arguments = inputs();
    arguments.insert(arguments.end(),
                     {{"out", partials}, {"steps_per_split", plan.steps_per_split}});
    launch(spec_, plan, arguments);

    const Tensor by_split = all.reshaped({plan.split_count, -1, shape.back()});
    const int64_t threads = all.size() / plan.split_count / SplitKReduce::width;
    launch(reduction, {SplitKReduce{}, {ceil_div(threads, SplitKReduce::threads)}},
           with_epilogue({{"partials", by_split}}));
  }

  Commands& commands_;
  Tuning tuning_;
  Args& args_;
  Tensor* dense_;  // Exactly one of these two is not null.
  const PackedWeights* packed_;
  Problem problem_;
  Spec spec_;
  SortedChoices sorted_;
  std::optional<Scalar> uses_;  // See `Tokens`.
  bool a_is_int8_ = false;
};

}  // namespace

bool is_single_row_gemv(const Tuning& tuning, const Tensor& a,
                        const std::variant<Tensor, PackedWeights>& b) {
  const Tensor* dense = std::get_if<Tensor>(&b);
  const bool is_by_rows = dense == nullptr || (has_unit_stride(*dense) &&
                                               dense->extent(-2) <= tuning.target().max_groups[0]);
  return tuning.simt() && a.size() == a.extent(-1) && is_by_rows && tuning.get("matvec", 1) != 0;
}

void launch(Commands& commands, Args args) {
  if (args.out.size() == 0) return;
  simplify_layout(args);
  Launcher(commands, args).run();
}

}  // namespace lanewise::ops::gemm
