#include "ops/linear/cases.h"

#include <algorithm>

#include <lanewise/ops/experts.h>

#include "ops/weights/reference_formats.h"
#include "suite/harness/expectations.h"

// A kernel is compiled for each format, dtype, epilogue and class of rows, but not for each N and
// K.

namespace lanewise::suite {
namespace {

constexpr Swiglu gpt_oss_like{0.5F, 1.702F, 1};  // A limit low enough to clamp these values.

LinearSpec fused(LinearSpec spec) {
  spec.has_bias = true;
  spec.swiglu = gpt_oss_like;
  spec.has_residual = true;
  return spec;
}

LinearSpec exact(LinearSpec spec) {
  spec.exact_activations = true;
  return spec;
}

LinearSpec with_experts(LinearSpec spec, const ExpertsSpec& experts) {
  spec.experts = experts;
  return spec;
}

/// The results are f32, so that no final rounding hides an error.
void add_formats(const Group& group) {
  const Group full = group.standard_if(false);
  const std::vector<std::string> usual = usual_formats();
  for (const std::string& format : WeightFormat::names()) {
    const bool is_usual = std::ranges::count(usual, format) > 0;
    const int block = WeightFormat::named(format).coding().block;
    const int64_t k = (1056 + block - 1) / block * block;
    group.standard_if(is_usual).add(linear_case({format, 1, 37, k, bf16, f32}));
    if (!is_usual) continue;
    group.add(linear_case({format, 13, 21, int64_t{3} * block, bf16, f32}));
    group.standard_if(format == "q6_k" || format == "affine3_g64_bf16")
        .add(linear_case({format, 50, 96, k, bf16, f32}));
    full.add(linear_case(exact({format, 3, 37, k, f16, f32})));
    full.add(linear_case(with_experts({format, 20, 18, 256}, {5, 2, false, Choices::lopsided})));
  }
}

void add_sizes(const Group& group) {
  const Group full = group.standard_if(false);
  for (const int64_t m : {0, 1, 2, 3, 4, 5, 9, 16, 17, 33, 65, 129, 257})
    group.standard_if(m < 2 || m == 3 || m == 17).add(linear_case({"q4_0", m, 67, 160}));
  group.add(linear_case({"q4_0", 50, 96, 1056}));
  for (const int64_t m : {1, 20, 40}) {
    for (const int64_t n : {0, 1, 16, 129}) group.add(linear_case({"q4_0", m, n, 32}));
    full.add(linear_case({"q4_0", m, 17, 2880}));
    full.add(linear_case({"q4_0", m, 3, 65568}));
    full.add(linear_case({"q4_0", m, 70001, 32}));
  }
  full.add(linear_case({"q4_0", 70001, 2, 32}));
}

void add_steps(const Group& group) {
  const Group full = group.standard_if(false);
  for (const int64_t m : {1, 20, 40}) {
    group.add(linear_case(fused({"q4_0", m, 70, 96})));
    group.add(linear_case(exact({"q4_0", m, 35, 96, f32})));
    LinearSpec spec{"q4_0", m, 35, 1056, f16};
    spec.has_bias = spec.has_residual = true;
    spec.activation = Activation::gelu;
    group.add(linear_case(spec));
    for (const Layout layout : input_views) {
      full.add(linear_case(fused({"q8_0", m, 22, 64, f16, {}, layout})));
      full.add(linear_case(exact({"q8_0", m, 22, 64, f16, {}, layout})));
    }
    for (const Layout layout : output_views)
      full.add(linear_case(fused({"q8_0", m, 22, 64, bf16, f32, {}, layout})));
  }
}

void add_norms_and_tensors(const Group& group) {
  const Group full = group.standard_if(false);
  for (const int64_t m : {1, 3, 40}) {
    group.standard_if(m != 3).add(linear_case(normed(fused({"q4_0", m, 70, 1056}))));
    group.standard_if(m != 3).add(linear_case(dense(normed(fused({"", m, 70, 1056})))));
    full.add(linear_case(normed(exact({"q8_0", m, 35, 96, f16, {}, Layout::sliced}))));
    full.add(linear_case(dense(normed({"", m, 35, 96, f32, {}, Layout::strided}))));
    full.add(linear_case(dense(fused({"", m, 518, 4128, f16}))));
    full.add(linear_case(with_experts(normed(fused({"mxfp4", m, 70, 96})), {6, 2})));
  }
  group.add(linear_case(dense({"", 2, 37, 301, f32})));
  group.add(linear_case(dense({"", 1, 37, 4128, f32})));
  full.add(linear_case(dense({"", 13, 37, 301, f32})));
  for (const int64_t m : {1, 4, 7}) full.add(linear_case(dense({"", m, 37, 301, f16, f32})));
  full.add(linear_case(dense(fused({"", 300, 1030, 96}))));
  full.add(linear_case(dense(fused({"", 433, 1542, 160}))));
}

void add_experts(const Group& group) {
  const Group full = group.standard_if(false);
  const LinearSpec one{"mxfp4_split", 1, 70, 96};
  const LinearSpec many{"mxfp4_split", 37, 70, 96};
  for (const LinearSpec& spec : {one, many}) {
    group.add(linear_case(with_experts(fused(spec), {6, 4})));
    group.add(linear_case(with_experts(spec, {6, 4, true, Choices::lopsided, i64})));
    LinearSpec floats = spec;
    floats.format = "bf16";
    floats.in = Layout::sliced;
    full.add(linear_case(with_experts(floats, {6, 2, true, Choices::even, u32})));
  }
  group.add(linear_case(with_experts({"q4_0", 0, 16, 32}, {3, 2})));
  full.add(linear_case(with_experts({"q4_0", 700, 16, 32}, {40, 3, false, Choices::lopsided})));
}

void add_variants(const Group& gpu) {
  const Group full = gpu.standard_if(false);
  const LinearSpec few{"q4_k", 2, 37, 1280};
  gpu.tuned({{"linear.rounds", 1}}).add(linear_case(few));
  full.tuned({{"linear.threads", 32}, {"linear.in_flight", 3}}).add(linear_case(few));
  full.tuned({{"matvec", 1}}).add(linear_case({"q4_k", 7, 37, 512}));
  full.tuned({{"matvec", 0}}).add(linear_case(few));
  full.tuned({{"linear.strips", 1}, {"linear.threads", 96}})
      .add(linear_case({"q4_k", 9, 37, 2560}));
  const LinearSpec many{"q4_k", 40, 150, 512};
  for (const char* off : {"async_units", "matrix_units", "linear.boxes"})
    gpu.tuned({{off, 0}}).add(linear_case(many));
  gpu.tuned({{"linear.boxes", 0}}).add(linear_case(with_experts(many, {5, 2})));
  gpu.tuned({{"linear.splits", 2}}).add(linear_case(fused(many)));
  full.tuned({{"linear.depth", 256}, {"linear.tokens", 16}}).add(linear_case(many));
  full.tuned({{"linear.rows", 256}, {"linear.depth", 64}}).add(linear_case(many));
}

/// A GPU with mma.sync takes the skinny GEMM for these.
void add_small_batches(const Group& group) {
  const Group full = group.standard_if(false);
  group.add(linear_case(dense(normed(fused({"", 5, 70, 1312})))));
  group.add(linear_case(dense(normed({"", 13, 37, 160, f16, f32}))));
  group.add(linear_case(dense({"", 13, 37, 136, f16, f32})));
  for (const int64_t m : {2, 3, 8, 9, 16}) {
    full.add(linear_case(dense(normed({"", m, 67, 2080, bf16, f32}))));
    full.add(linear_case(dense(fused({"", m, 2, 8}))));
  }
  full.tuned({{"matmul.skinny", 1}, {"matvec.loads", 8}, {"matvec.threads", 32}})
      .add(linear_case(dense(normed(fused({"", 15, 134, 544})))));
  for (const char* format : {"q4_k", "q6_k"}) {
    group.standard_if(format == std::string("q4_k"))
        .add(linear_case(normed(fused({format, 7, 70, 4352}))));
    full.add(linear_case(normed({format, 3, 37, 512, f16, f32, Layout::strided})));
  }
}

void add_reproducible(const Group& group) {
  const Group full = group.standard_if(false);
  for (const int64_t m : {1, 40}) {
    group.standard_if(m == 1).add(linear_case(normed(fused({"q4_0", m, 38, 2336}))));
    group.standard_if(m == 1).add(linear_case(dense(normed(fused({"", m, 38, 1056})))));
    full.add(linear_case(dense({"", m, 5, 304, f16, f32, Layout::strided})));
    full.add(linear_case({"q6_k", m, 21, 3328, f32}));
    group.standard_if(m == 1).add(linear_case(with_experts(fused({"mxfp4", m, 70, 96}), {6, 2})));
  }
}

void add_refusals(const Group& group) {
  const auto weights = [](Fixture& f, const Dims& shape) {
    return random_weights(f, WeightFormat::named("q4_0"), shape);
  };
  const auto plain = [&](const char* what, DType dtype, const Dims& x, const Dims& shape,
                         const LinearOptions& options = {}) {
    group.add(refusal("linear", what, [=](Commands& c, Fixture& f) {
      linear(c, f.input(dtype, x), weights(f, shape), options);
    }));
  };
  plain("integers", i32, {2, 32}, {4, 32});
  plain("no axis", f32, {}, {4, 32});
  plain("rows of another length", f32, {2, 64}, {4, 32});
  plain("a batch of weights", f32, {2, 32}, {2, 4, 32});
  plain("a gate without its up", f32, {2, 32}, {3, 32}, {.swiglu = Swiglu{}});
  plain("a limit of zero", f32, {2, 32}, {4, 32}, {.swiglu = Swiglu{0}});
  group.add(refusal("linear", "a bias of another length", [=](Commands& c, Fixture& f) {
    linear(c, f.input(f32, {2, 32}), weights(f, {4, 32}), {.bias = f.input(f32, {2})});
  }));
  group.add(refusal("linear", "a norm of another length", [=](Commands& c, Fixture& f) {
    linear(c, f.input(f32, {2, 32}), weights(f, {4, 32}), {.norm = {f.input(f32, {31})}});
  }));
  group.add(refusal("linear", "a tensor of another dtype", [=](Commands& c, Fixture& f) {
    linear(c, f.input(f32, {2, 32}), f.input(f16, {4, 32}));
  }));
  group.add(refusal("linear", "in place", [=](Commands& c, Fixture& f) {
    const Tensor x = f.output(f32, {2, 32});
    linear(c, x, weights(f, {32, 32}), x);
  }));
  const auto mixed = [&](const char* what, const Dims& x, const Dims& shape, DType dtype,
                         const Dims& experts) {
    group.add(refusal("expert_linear", what, [=](Commands& c, Fixture& f) {
      expert_linear(c, f.input(f32, x), weights(f, shape), f.input(dtype, experts));
    }));
  };
  mixed("one matrix", {2, 32}, {4, 32}, i32, {2, 1});
  mixed("no experts", {2, 32}, {0, 4, 32}, i32, {2, 1});
  mixed("choices in a list", {2, 32}, {3, 4, 32}, i32, {2});
  mixed("float choices", {2, 32}, {3, 4, 32}, f32, {2, 1});
  mixed("other tokens", {3, 32}, {3, 4, 32}, i32, {2, 1});
}

}  // namespace

void add_linear_cases(std::vector<Case>& cases) {
  add_formats(Group(cases, "formats"));
  for (const Tuning& form : kernel_forms()) {
    const bool is_wide = form.contains("wide_index");
    add_sizes(Group(cases, "sizes").tuned(form).standard_if(!is_wide));
    add_steps(Group(cases, "steps").tuned(form).standard_if(!is_wide));
    add_norms_and_tensors(Group(cases, "norms").tuned(form).standard_if(!is_wide));
    add_experts(Group(cases, "experts").tuned(form).standard_if(!is_wide));
  }
  const Group wide = Group(cases, "wide").tuned({{"simt", 1}, {"wide_index", 1}});
  for (const int64_t m : {1, 9}) wide.add(linear_case(with_experts({"q4_0", m, 20, 64}, {3, 2})));
  for (const int64_t m : {2, 9}) wide.add(linear_case({"q4_0", m, 20, 64}));
  Group(cases, "wide").tuned({{"wide_index", 1}}).add(linear_case(dense({"", 2, 20, 64})));
  add_variants(Group(cases, "variants").tuned({{"simt", 1}}));
  add_small_batches(Group(cases, "batches").tuned({{"simt", 1}}));
  add_reproducible(Group(cases, "reproducible").tuned({{"simt", 1}, {"reproducible", 1}}));
  add_refusals(Group(cases, "refusals"));
  const Group huge(cases, "huge", Tier::huge);
  huge.add(linear_case({"q4_0", 524311, 4096, 32}));
  huge.add(linear_case({"q8_0", 9, 524311, 4096}));
  for (const int64_t m : {1, 9})
    huge.add(linear_case(with_experts({"q8_0", m, 174771, 4096}, {3, 3})));
  add_linear_argmax_cases(cases);
  add_linear_epilogue_cases(cases);
  add_linear_speed_rows(cases);
}

}  // namespace lanewise::suite
