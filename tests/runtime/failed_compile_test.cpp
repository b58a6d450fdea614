// A kernel that fails on its way to the device, and the work after it.

#include <atomic>
#include <stdexcept>

#include <lanewise/ops/argmax.h>
#include <lanewise/ops/permute.h>
#include <lanewise/ops/sort.h>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "formats/files.h"
#include "runtime/affine.h"
#include "runtime/device_state.h"
#include "runtime/normal_work.h"
#include "support/scoped_environment.h"
#include "support/threads.h"

namespace lanewise {
namespace {

using runtime::Pipeline;

/// A new device with the default one's compiler, or the cpu's if that has none. `spoil` sees each
/// kernel just before the back end does.
Device open_anew(const std::function<void(ir::Function&)>& spoil = [](ir::Function&) {}) {
  Pipeline pipeline = Pipeline::standard();
  pipeline.lower = [spoil, lower = pipeline.lower](const ir::Function& kernel, const Target& on) {
    ir::Function lowered = lower(kernel, on);
    spoil(lowered);
    return lowered;
  };
  const std::string name = Device::open_default().name();
  auto backend = name.starts_with("cuda:") ? cuda::open_backend(std::stoi(name.substr(5)))
                                           : cpu::open_backend();
  return Device(std::make_shared<runtime::DeviceState>("anew", std::move(backend), pipeline));
}

void expect_affine_to_work(const Device& device, const KernelDef& kernel) {
  const Tensor x = upload(counting(3), device);
  Commands commands(device);
  commands.launch(kernel, {1}, {{"x", x}, {"scale", 1}, {"shift", 4}});
  commands.submit();
  EXPECT_EQ(x.to_vector<int32_t>(), counting(3, 4));
}

TEST(FailedCompile, ReachesEachOfEightThreadsAndIsTriedAgain) {
  std::atomic<bool> is_broken = true;
  const Device device = open_anew([&](ir::Function& kernel) {
    // The name goes into the source as it is, so the real compiler refuses this.
    if (is_broken && kernel.signature.name == "fragile") kernel.signature.name = "not a name";
  });
  const KernelDef fragile = define_kernel("fragile", affine, i32);
  on_eight_threads([&](int thread) {
    const Tensor x = upload(counting(3), device);
    Commands commands(device);
    record_affine(commands, x, 1, thread);
    const auto compile = [&] {
      if (thread % 2 == 0) device.compile(std::array{fragile, fragile});
      commands.launch(fragile, {1}, {{"x", x}, {"scale", 0}, {"shift", 0}});
    };
    EXPECT_THAT(error_of(ErrorCode::compile_failed, compile), HasSubstr("not a name"));
    record_affine(commands, x, 1, 1);
    commands.submit();
    EXPECT_EQ(x.to_vector<int32_t>(), counting(3, thread + 1));
  });
  is_broken = false;
  on_eight_threads([&](int) { expect_affine_to_work(device, fragile); });
  EXPECT_EQ(device.compile_stats().compiled + device.compile_stats().from_disk, 2);
  expect_ops_to_work(device);
}

TEST(FailedCompile, OfAnyOfAnOpsKernelsRecordsNothing) {
  int compiles_left = 0;
  const Device device = open_anew([&](ir::Function&) {
    if (compiles_left-- == 0) throw Error(ErrorCode::compile_failed, "injected");
  });
  Commands commands(device);
  // Each try gets one kernel further than the one before.
  const auto record_at_last = [&](const std::function<void()>& record) {
    const size_t launches = commands.kernels().size();
    const int64_t in_use = device.memory_stats().in_use;
    int failures = 0;
    for (compiles_left = 0; error_of(ErrorCode::compile_failed, record) == "injected";
         compiles_left = 1, ++failures) {
      ASSERT_EQ(commands.kernels().size(), launches);
      ASSERT_EQ(device.memory_stats().in_use, in_use);
    }
    EXPECT_GE(failures, 2);
  };

  constexpr int side = 68;  // Rows are aligned, so a transposition goes by squares and a rest.
  const Tensor x = upload(counting(side * side), device).reshaped({side, side});
  Tensor turned, sorted, best;
  commands.set_tuning("sort.block", 64);
  record_at_last([&] { turned = transpose(commands, x.slice(0, 0, 64).slice(1, 0, 66)); });
  record_at_last([&] { sorted = sort(commands, x.at(0, 0).flipped(0)); });
  record_at_last([&] { best = argmax(commands, x.slice(1, 0, 50)).values; });
  commands.submit();
  EXPECT_EQ(turned.at(1, 2).to_vector<int32_t>(), counting(66, 2 * side));
  EXPECT_EQ(sorted.to_vector<int32_t>(), counting(side));
  EXPECT_EQ(best.item<int32_t>(), (side - 1) * side + 49);
}

TEST(FailedTrace, PassesTheAuthorsExceptionOnAndIsTriedAgain) {
  const Device device = Device::open_default();
  std::atomic<bool> is_broken = true;
  const KernelDef kernel = define_kernel("throwing", [&](Kernel& k) {
    affine(k, i32);
    for (const Val i : range(group_count())) {
      when(i == thread_id(), [&] {
        if (is_broken) throw std::range_error("the author's");
      });
    }
  });
  on_eight_threads([&](int) {
    EXPECT_THROW(expect_affine_to_work(device, kernel), std::range_error);
    expect_affine_to_work(device, define_kernel("sound", [](Kernel& k) { affine(k, i32); }));
  });
  is_broken = false;
  on_eight_threads([&](int) { expect_affine_to_work(device, kernel); });
}

using FailedLoad = FileTest;

TEST_F(FailedLoad, OfAnEntryWithAGoodChecksumCostsOneCompile) {
  ScopedEnvironment variables;
  variables.set({{"LANEWISE_CACHE_DIR", folder.c_str()}, {"LANEWISE_CACHE_MB", nullptr}});
  const std::array kernels{define_kernel("first", affine, i32),
                           define_kernel("second", affine, i32)};
  const auto compiles_of_a_run = [&] {
    const Device device = open_anew();
    on_eight_threads([&](int) {
      for (const KernelDef& kernel : kernels) expect_affine_to_work(device, kernel);
    });
    return device.compile_stats().compiled;
  };
  ASSERT_EQ(compiles_of_a_run(), 2);

  runtime::DiskCache cache(folder, 1 << 20);
  std::vector<std::string> keys;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    keys.push_back(file.path().stem());
  }
  ASSERT_EQ(keys.size(), 2);
  // The second pair is sound code, but each in the other's place.
  const std::vector<std::array<std::string, 2>> damages{
      {"", "not a binary"}, {cache.read(keys[1]).value(), cache.read(keys[0]).value()}};
  for (const auto& binaries : damages) {
    cache.write(keys[0], binaries[0]);
    cache.write(keys[1], binaries[1]);
    EXPECT_EQ(compiles_of_a_run(), 2);
    EXPECT_EQ(compiles_of_a_run(), 0);
  }
}

}  // namespace
}  // namespace lanewise
