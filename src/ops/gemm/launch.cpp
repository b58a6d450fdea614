#include "ops/gemm/launch.h"

#include <algorithm>
#include <map>
#include <utility>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/gather.h>
#include <lanewise/ops/norm.h>
#include <lanewise/ops/permute.h>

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

/// What earlier launches have made of `a`, for later products with the same `a` and norm to reuse.
struct StagedInputs {
  Tensor normalized;
  std::map<Staging, Tensor> quantized;
};

class Launcher {
 public:
  Launcher(Commands& commands, Args& args, StagedInputs& staged)
      : commands_(commands),
        tuning_(commands),
        args_(args),
        staged_(staged),
        dense_(std::get_if<Tensor>(&args.b)),
        packed_(std::get_if<PackedWeights>(&args.b)) {
    const int64_t rows = args.out.size() / args.out.extent(-1);
    const int64_t m = dense_ != nullptr ? args.out.extent(-2) : rows;
    problem_ = {.matrices = dense_ != nullptr ? rows / m : packed_->codes().extent(0),
                .m = m,
                .n = (dense_ != nullptr ? dense_->shape() : packed_->shape()).end()[-2],
                .k = args.a.extent(-1),
                .has_norm = args.norm_weight.defined(),
                .allows_tf32 = args.allow_tf32,
                .may_quantize_a = args.may_quantize_a,
                .is_batch_invariant = args.is_batch_invariant,
                .is_reproducible = args.is_batch_invariant && is_reproducible(tuning_)};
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
    if (dense_ != nullptr) describe_b();
    const Plan plan = plan_with_norm();
    stage_a(plan);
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

  void describe_b() {
    spec_.b = prepare_matrix(*dense_);
    problem_.out_allows_tma = !spec_.epilogue.stores() && is_half(args_.out.dtype()) &&
                              fits_boxes(args_.out) && args_.out.extent(-1) % 8 == 0;
  }

  void take_as_a(const Tensor& a) {
    a_ = a;
    spec_.a = dense_ != nullptr ? prepare_matrix(a_) : MatrixSpec{ViewForm::of(a), a.rank()};
    problem_.inputs_allow_tma =
        fits_boxes(a_) && (dense_ != nullptr ? fits_boxes(*dense_) : a.rank() == 2);
  }

  Plan plan_for(const Tensor& a) {
    take_as_a(a);
    // The layout of `a` must not choose the matrix unit, since it may differ between batches.
    if (problem_.is_reproducible && dense_ != nullptr && !fits_boxes(a_) && fits_boxes(*dense_))
      take_as_a(aligned_copy(a));
    return (dense_ != nullptr ? plan_dense : plan_packed)(tuning_, spec_, problem_);
  }

  Tensor aligned_copy(const Tensor& a) {
    Dims padded = a.shape();
    padded.back() = round_up(problem_.k, 8);
    Tensor rows = scratch(a.dtype(), padded).slice(-1, 0, problem_.k);
    copy(commands_, a, rows);
    return rows;
  }

  /// The norm goes into the main loop, or else into the launch that quantizes `a`, or else into a
  /// launch of its own.
  Plan plan_with_norm() {
    if (!args_.norm_weight.defined()) return plan_for(args_.a);
    if (!problem_.is_reproducible) {
      const Plan plan = plan_for(args_.a);
      const ViewForm form = ViewForm::of(args_.norm_weight);
      if (plan.can_fuse_norm && (form.is_aligned || dense_ == nullptr)) spec_.norm = form;
      if (spec_.norm || plan.quantizes_a()) return plan;
    }
    const Tensor weight = std::exchange(args_.norm_weight, {});
    if (!staged_.normalized.defined()) {
      staged_.normalized = scratch(args_.a.dtype(), args_.a.shape());
      rms_norm(commands_, args_.a, staged_.normalized, {.weight = weight, .eps = args_.norm_eps});
    }
    widen_index_for(staged_.normalized);
    return plan_for(staged_.normalized.reshaped(args_.a.shape()));
  }

  void stage_a(const Plan& plan) {
    if (plan.quantizes_a()) {
      Tensor& quantized = staged_.quantized[plan.staging];
      if (!quantized.defined()) {
        quantized =
            quantize_activations(commands_, a_, args_.norm_weight, args_.norm_eps,
                                 plan.staging == Staging::interleaved_int8, spec_.index_type);
      }
      a_ = quantized;
      widen_index_for(a_);
      // The spec forgets the form of `a`, so that one kernel serves every dtype and layout.
      spec_.a = {};
      a_is_int8_ = true;
    } else if (plan.staging == Staging::f32_copy) {
      const Tensor widened = scratch(f32, a_.shape());
      cast(commands_, a_, widened);
      take_as_a(widened);
    } else if (plan.staging == Staging::expert_order) {
      const Tensor rows = scratch(i32, {problem_.m});
      const Tensor ordered = scratch(a_.dtype(), {problem_.m, problem_.k});
      binary(commands_, Binary::divide, sorted_.order, *std::exchange(uses_, 1), rows);
      embedding(commands_, a_, rows, ordered);
      take_as_a(ordered);
    }
  }

  std::vector<Argument> inputs() const {
    std::vector<Argument> arguments;
    arguments.reserve(16 + args_.step_arguments.size());
    if (dense_ != nullptr) {
      arguments.insert(arguments.end(), {{"a", a_}, {"b", *dense_}});
    } else {
      PackedView::add_arguments(*packed_, arguments);
      arguments.insert(arguments.end(), {{a_is_int8_ ? "x_q8" : "x", a_},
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
  StagedInputs& staged_;
  Tensor* dense_;  // Exactly one of these two is not null.
  const PackedWeights* packed_;
  Tensor a_;  // As the kernel takes it.
  Problem problem_;
  Spec spec_;
  SortedChoices sorted_;
  std::optional<Scalar> uses_;  // See `Tokens`.
  bool a_is_int8_ = false;
};

}  // namespace

bool is_reproducible(const Tuning& tuning) {
  return tuning.simt() && tuning.get("reproducible", 0) != 0;
}

void launch(Commands& commands, Args args) { launch(commands, std::span(&args, 1)); }

void launch(Commands& commands, std::span<Args> calls) {
  const bool keeps_order = is_reproducible(Tuning(commands));
  StagedInputs staged;
  for (Args& args : calls) {
    if (args.out.size() == 0) continue;
    simplify_layout(args, !(keeps_order && args.is_batch_invariant));
    Launcher(commands, args, staged).run();
  }
}

}  // namespace lanewise::ops::gemm
