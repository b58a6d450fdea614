// The emitted source compiles. NVRTC needs no GPU, so wherever it is installed it checks CUDA's.

#include <optional>

#include <lanewise/codegen/inspect.h>
#include <lanewise/ops/library.h>

#include "backends/cuda/nvrtc.h"
#include "codegen/features.h"
#include "ir/function.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

const std::vector<std::string> architectures = {"sm_80", "sm_90a", "sm_120"};

class CudaSource : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      nvrtc_ = cuda::Nvrtc::find();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    if (!nvrtc_->supports(std::stoi(GetParam().substr(3)))) {
      GTEST_SKIP() << nvrtc_->version() << " is older than " << GetParam();
    }
  }

  void expect_compiles(const KernelDef& kernel) const {
    const std::string source = kernel_source(kernel, Target::named(GetParam()));
    try {
      EXPECT_THAT(nvrtc_->compile(source, std::string(kernel.name()), GetParam()),
                  testing::StartsWith("\177ELF"));
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }

 private:
  std::optional<cuda::Nvrtc> nvrtc_;
};

TEST_P(CudaSource, CompilesForEveryOpAndDtype) {
  for (const KernelDef& kernel : feature_kernels()) expect_compiles(kernel);
}

TEST_P(CudaSource, CompilesForTheLibraryKernels) {
  const Registry library = library_kernels();
  size_t turn = 0;
  for (const Registry::Entry& entry : library.entries()) {
    // By default, the architectures take turns.
    if (!is_full_run() && architectures[turn++ % architectures.size()] != GetParam()) continue;
    for (const DType dtype : entry.dtypes) {
      SCOPED_TRACE(name_of(dtype));
      expect_compiles(entry.define(dtype, Target::named(GetParam())));
      if (!is_full_run()) break;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, CudaSource, testing::ValuesIn(architectures),
                         [](const auto& test) { return test.param; });

TEST(CudaIndices, HideFromTheCompilerWhatMayHaveWrappedBeforeItWasWidened) {
  const auto source = [](bool is_index) {
    const auto kernel = [=](Kernel& k) {
      const Val widened = cast(cast(thread_id(), i8) + 100, i32) + 128;
      k.out("y", i32).store(is_index ? widened : thread_id(), widened);
    };
    return kernel_source(define_kernel("widen", kernel), Target::named("sm_90a"));
  };
  EXPECT_THAT(source(true), HasSubstr("mov.b32"));
  EXPECT_THAT(source(false), Not(HasSubstr("mov.b32")));
}

TEST(CudaWords, HideFromTheCompilerThatTheyMayHaveWrappedEvenOutsideAnIndex) {
  const auto source = [](DType from) {
    const auto kernel = [=](Kernel& k) {
      k.out("y", u64).store(0, cast(k.in("x", from).load(0) + 3, u64));
    };
    return kernel_source(define_kernel("widen", kernel), Target::named("sm_90a"));
  };
  EXPECT_THAT(source(i32), HasSubstr("mov.b32"));
  EXPECT_THAT(source(u32), Not(HasSubstr("mov.b32")));
}

TEST(CudaLoads, OfAChangingViewCannotBeMergedWithThoseOfAConstantOne) {
  const auto source = [](bool falls_back_on_input) {
    const auto kernel = [=](Kernel& k) {
      const View x = k.in("x", f32);
      const View y = k.inout("y", f32);
      const Val fallback = falls_back_on_input ? x.load(0) : Val(1.f);
      y.store(thread_id(), y.load(thread_id(), {.mask = thread_id() < 5, .fallback = fallback}));
    };
    return kernel_source(define_kernel("choose", kernel), Target::named("sm_90a"));
  };
  EXPECT_THAT(source(true),
              AllOf(HasSubstr("__ldca((const f32*)(y_data"), HasSubstr("*(const f32*)(x_data")));
  EXPECT_THAT(source(false), Not(HasSubstr("__ldca")));
}

TEST(FeatureKernels, CompileOnTheDevice) {
  const Device device = Device::open_default();
  const auto loaded = [&] {
    return device.compile_stats().compiled + device.compile_stats().from_disk;
  };
  const int64_t before = loaded();
  const std::vector<KernelDef> kernels = feature_kernels();
  device.compile(kernels);
  EXPECT_EQ(loaded() - before, kernels.size());
}

TEST(FeatureKernels, UseEveryOp) {
  std::vector<ir::Op> used;
  for (const KernelDef& kernel : feature_kernels()) {
    for (const ir::Node& node : kernel.body()->trace(Device::open("check").target()).nodes) {
      used.push_back(node.op);
    }
  }
  for (int number = 0; number <= static_cast<int>(ir::Op::return_if); ++number) {
    const auto op = static_cast<ir::Op>(number);
    if (op == ir::Op::byte_or_sign) continue;  // A pass makes it of a `look_up_bytes`.
    if (ir::is_tile_op(op)) continue;          // They are expanded when the trace ends.
    EXPECT_GT(std::ranges::count(used, op), 0) << ir::info(op).name;
  }
}

}  // namespace
}  // namespace lanewise
