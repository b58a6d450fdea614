// No test here looks at which of two similar kernels is faster. A slow configuration does tens of
// thousands of times the work of a fast one.

#include <filesystem>
#include <fstream>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

#include <lanewise/autotune/autotuned.h>
#include <lanewise/runtime/profiler.h>

#include "autotune/agreement.h"
#include "support/kernels.h"
#include "support/scoped_environment.h"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

struct Adding {
  int threads = 32;
  int detours = 0;   ///< Steps of useless work.
  int error = 0;     ///< Added to the result.
  int multiple = 1;  ///< What the length must be a multiple of.

  std::string name() const { return fmt::format("{}/{}/{}/{}", threads, detours, error, multiple); }
  bool operator==(const Adding&) const = default;
};

/// y += x.
void add(Kernel& k, const Adding& spec) {
  k.threads(spec.threads);
  const View x = k.in("x", i32);
  const View y = k.inout("y", i32, {.layout = Layout::strided, .may_alias = "x"});
  k.require(x.size() % spec.multiple == 0, "the length is uneven");
  const Val i = global_id();
  return_if(i >= x.size());
  Var noise(x.load(i));
  for ([[maybe_unused]] const Val step : range(k.target().is_checked ? 0 : spec.detours))
    noise = noise * noise + 3;
  // Whether it is odd changes with each step, of which there is an even number.
  y.store(i, y.load(i) + x.load(i) + ((noise ^ x.load(i)) & 1) + spec.error);
}

constexpr Adding fast;
constexpr Adding slow{.detours = 100'000};

class Autotuning : public testing::Test {
 protected:
  void SetUp() override { environment_.set({{"LANEWISE_CACHE_DIR", folder_.c_str()}}); }
  void TearDown() override { fs::remove_all(folder_); }

  bool is_timed() const { return !device_.target().is_checked; }
  static Autotuned<Adding> tuner(std::vector<Adding> specs, AutotuneOptions options = {}) {
    return {"add", add, std::move(specs), std::move(options)};
  }
  static auto covering(int64_t size) {
    return [size](const Adding& spec) {
      return LaunchShape{(size + spec.threads - 1) / spec.threads};
    };
  }
  Ranking tune(const Autotuned<Adding>& tuned, int size = 40) const {
    return tuned.tune(device_, covering(size),
                      {{"x", upload(counting(size))}, {"y", upload(counting(size))}});
  }
  /// Checks the result too.
  Adding launch_on(const Autotuned<Adding>& tuned, int size) const {
    const Tensor y = upload(counting(size));
    Commands commands(device_);
    const Adding chosen =
        tuned.launch(commands, covering(size), {{"x", upload(std::vector(size, 5))}, {"y", y}});
    commands.submit();
    EXPECT_EQ(y.to_vector<int32_t>(), counting(size, 5));
    return chosen;
  }
  std::vector<fs::path> stored() const {
    std::vector<fs::path> files;
    std::error_code absent;
    for (const auto& file : fs::directory_iterator(folder_, absent)) {
      if (file.path().extension() == ".tuning") files.push_back(file);
    }
    return files;
  }

  const Device device_ = Device::open_default();  // It keeps the suite's own kernel cache.

 private:
  fs::path folder_ = fs::temp_directory_path() / fmt::format("lanewise-tuning-{}", getpid());
  ScopedEnvironment environment_;
};

TEST_F(Autotuning, TakesTheFastestAndRunsItOnceOnTheCallersData) {
  const Autotuned<Adding> tuned = tuner({slow, fast});
  const Profiler profiler;
  EXPECT_EQ(launch_on(tuned, 40), is_timed() ? fast : slow);
  EXPECT_EQ(profiler.profile().launches.size(), 1);
  EXPECT_EQ(stored().size(), is_timed() ? 1 : 0);
}

TEST_F(Autotuning, LeavesStridedAndAliasedOutputsAlone) {
  const Tensor all = upload(counting(100));
  const Tensor x = all.slice(0, 1, 21);
  const Tensor backwards = all.slice(0, 41, 100, 3).flipped(0);
  tuner({fast, {64}}).tune(device_, covering(20), {{"x", x}, {"y", backwards}});
  tuner({fast, {64}}).tune(device_, covering(20), {{"x", x}, {"y", x}});
  EXPECT_EQ(all.to_vector<int32_t>(), counting(100));
}

TEST_F(Autotuning, RemembersByKernelsAndSizeClass) {
  if (!is_timed()) GTEST_SKIP() << "the check device stores no ranking";
  const Ranking first = tune(tuner({slow, fast}), 40);
  EXPECT_FALSE(first.is_from_disk);
  const Ranking again = tune(tuner({slow, fast}), 64);
  EXPECT_TRUE(again.is_from_disk);
  EXPECT_EQ(again.to_string(), first.to_string());
  EXPECT_EQ(again.trials[0].configuration, 1);

  EXPECT_FALSE(tune(tuner({slow, fast}), 65).is_from_disk);
  EXPECT_FALSE(tune(tuner({fast, slow}), 40).is_from_disk);
  const auto changed = [](Kernel& k, const Adding& spec) {
    add(k, {spec.threads, spec.detours, 1});
  };
  EXPECT_FALSE(tune({"add", changed, {slow, fast}}, 40).is_from_disk);

  const AutotuneOptions any_size{.key = std::vector<std::string>()};
  EXPECT_FALSE(tune(tuner({slow, fast}, any_size), 40).is_from_disk);
  EXPECT_TRUE(tune(tuner({slow, fast}, any_size), 4).is_from_disk);
}

TEST_F(Autotuning, ReplacesADamagedFile) {
  if (!is_timed()) GTEST_SKIP() << "the check device stores no ranking";
  tune(tuner({slow, fast}));
  const fs::path file = stored().at(0);
  const auto damages = std::to_array<std::function<void()>>({
      [&] { fs::resize_file(file, fs::file_size(file) - 3); },
      [&] { std::fstream(file).seekp(std::string_view("lanewise tuning ").size()) << '2'; },
  });
  for (const auto& damage : damages) {
    damage();
    EXPECT_FALSE(tune(tuner({slow, fast})).is_from_disk);
    EXPECT_TRUE(tune(tuner({slow, fast})).is_from_disk);
  }
}

TEST_F(Autotuning, SkipsWhatDoesNotFitAndSaysWhyIfNothingDoes) {
  const Ranking ranking = tune(tuner({{4096}, {.multiple = 7}, fast}));
  EXPECT_EQ(ranking.trials[0].configuration, 2);
  EXPECT_THAT(ranking.trials[1].skipped, HasSubstr("not 4096"));
  EXPECT_THAT(ranking.trials[2].skipped, HasSubstr("the length is uneven"));
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, [&] { tune(tuner({{4096}, {.multiple = 7}})); }),
              AllOf(HasSubstr("none of its 2 configurations"), HasSubstr("4096/0/0/1: "),
                    HasSubstr("32/0/0/7: add: the length is uneven")));
}

TEST_F(Autotuning, ServesEachSizeOfAClassWithTheBestThatAcceptsIt) {
  const Adding even{.multiple = 2};
  const Adding best_for_even = is_timed() ? even : slow;
  const Autotuned<Adding> even_first = tuner({slow, even});
  EXPECT_EQ(launch_on(even_first, 40), best_for_even);
  EXPECT_EQ(launch_on(even_first, 41), slow);
  const Autotuned<Adding> odd_first = tuner({slow, even});
  EXPECT_EQ(launch_on(odd_first, 21), slow);
  EXPECT_EQ(launch_on(odd_first, 22), best_for_even);
}

TEST_F(Autotuning, NamesTheConfigurationsThatDisagree) {
  EXPECT_THAT(
      error_of(ErrorCode::invalid_kernel, [&] { tune(tuner({fast, {64}, {.error = 1}})); }),
      HasSubstr("add: the configurations (32/0/0/1) and (32/0/1/1) disagree on 'y': 40 of 40 "
                "elements differ, and the first, at [0], is 0 against 1"));
  EXPECT_TRUE(stored().empty());
  EXPECT_EQ(tune(tuner({fast, {.error = 1}}, {.unchecked = {"y"}})).trials.size(), 2);
}

TEST_F(Autotuning, FindsAnUnwrittenElementEvenIfTheOutputHeldTheAnswer) {
  const auto ones = [](Kernel& k, const int& count) {
    k.threads(count);
    k.out("y", f32).store(thread_id(), 1);
  };
  const Autotuned<int> tuned("ones", ones, {32, 31});
  const auto tune_on_ones = [&] {
    tuned.tune(device_, [](int) { return LaunchShape(); }, {{"y", upload(std::vector(32, 1.f))}});
  };
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, tune_on_ones),
              AllOf(HasSubstr("(spec 0) and (spec 1)"), HasSubstr("at [31]")));
}

TEST_F(Autotuning, WaitsUntilTheInputsHaveTheirValues) {
  const Autotuned<Adding> tuned = tuner({slow, fast});
  const Tensor x = upload(counting(40));
  const Tensor y = upload(counting(40));
  Commands commands(device_);
  commands.copy(upload(std::vector(40, 5)), x);
  testing::internal::CaptureStderr();
  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(tuned.launch(commands, covering(40), {{"x", x}, {"y", y}}), slow);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "lanewise: add runs untuned, because the work that writes 'x' has not run yet. Call "
            "tune() first, with arguments of these sizes.\n");
  commands.submit();
  EXPECT_EQ(y.to_vector<int32_t>(), counting(40, 10));
  EXPECT_TRUE(stored().empty());

  tune(tuned);
  commands.zero(x);
  EXPECT_EQ(tuned.launch(commands, covering(40), {{"x", x}, {"y", y}}), is_timed() ? fast : slow);
}

TEST_F(Autotuning, ServesSeveralThreadsAndEmptyTensors) {
  const Autotuned<Adding> tuned = tuner({fast, {64}});
  std::vector<std::thread> threads;
  for (const int size : {0, 40, 40, 50})
    threads.emplace_back([&, size] { launch_on(tuned, size); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(stored().size(), is_timed() ? 2 : 0);
}

TEST_F(Autotuning, RefusesBadOptions) {
  EXPECT_THAT(refusal_of([] { tuner({}); }), HasSubstr("no configuration"));
  EXPECT_THAT(refusal_of([] { tuner({fast}, {.tolerance = -1}); }), HasSubstr("tolerance is -1"));
  EXPECT_THAT(refusal_of([&] { tune(tuner({fast}, {.unchecked = {"z"}})); }),
              HasSubstr("'unchecked' names 'z', but the arguments are x, y"));
}

TEST(Agreement, AllowsForRoundingAndCancellationButNoMore) {
  const auto agree = [](const std::vector<float>& a, const std::vector<float>& b) {
    return !autotune::disagreement(a, b, 1e-3);
  };
  EXPECT_TRUE(agree({100, 100, 1e-3, 0, NAN, INFINITY}, {100.1, 100, -1e-3, -0.f, -NAN, INFINITY}));
  EXPECT_FALSE(agree({100, 100, 1}, {100, 100, 2}));
  EXPECT_FALSE(agree({1e-9, 1e-9}, {1e-9, 2e-9}));
  EXPECT_FALSE(agree({-1e30, 1, 1}, {-1e30, 1, 2}));
  EXPECT_FALSE(agree({1, 1}, {1, NAN}));
  EXPECT_FALSE(agree({1, INFINITY}, {1, -INFINITY}));
  EXPECT_TRUE(autotune::disagreement(std::vector{1'000'000}, std::vector{1'000'001}, 1e-3));

  const Tensor wide = poisoned(f32, {1});
  const Tensor narrow = poisoned(bf16, {1});
  const std::vector<Argument> mixed{{"out", wide}, {"x", narrow}};
  EXPECT_GT(autotune::default_tolerance(mixed), 0x1p-7);
  EXPECT_LT(autotune::default_tolerance(std::span(mixed).first(1)), 0x1p-10);
}

}  // namespace
}  // namespace lanewise
