// A process that is killed while it writes the kernel cache.

#include <chrono>
#include <csignal>
#include <cstdio>
#include <random>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/hash.h"
#include "formats/files.h"
#include "runtime/affine.h"
#include "runtime/disk_cache.h"
#include "support/kernels.h"
#include "support/process.h"
#include "support/threads.h"

namespace lanewise {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;

/// Arranges for SIGKILL at a step in the writing of a file in `folder`, or after so many bytes.
void die_at(const std::string& point, [[maybe_unused]] const fs::path& folder) {
  if (point == "created" || point == "written" || point == "renamed") {
#if defined(F_NOTIFY)
    const int watched = open(folder.c_str(), O_RDONLY);
    const int event = point == "created" ? DN_CREATE : (point == "written" ? DN_MODIFY : DN_RENAME);
    if (fcntl(watched, F_SETSIG, SIGKILL) != 0 || fcntl(watched, F_NOTIFY, event) != 0) {
      std::puts("no notices");
    }
#else
    std::puts("no notices");
#endif
    return;
  }
  std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
  const rlimit bytes{std::stoul(point), std::stoul(point)};
  setrlimit(RLIMIT_FSIZE, &bytes);
}

/// `KilledWriter` runs this in processes of their own.
TEST(CacheWriter, Runs) {
  const Tensor x = upload(counting(3));
  if (const auto point = environment("LANEWISE_TEST_DIE_AT")) {
    die_at(*point, DiskCache::default_folder().value());
  }
  Commands commands(x.device());
  record_affine(commands, x, 3, 1);
  commands.submit();
  ASSERT_EQ(x.to_vector<int32_t>(), std::vector({1, 4, 7}));
  std::puts(x.device().compile_stats().compiled > 0 ? "right, compiled" : "right, from disk");
}

bool is_death_by_sigkill(int status) { return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL; }

class KilledWriter : public FileTest {
 protected:
  /// What the process printed, or "killed".
  std::string run_process(const std::string& die_at = "") const {
    const Device device = Device::open_default();
    const std::string command = fmt::format(
        "exec env -u GTEST_OUTPUT CUDA_CACHE_DISABLE=1 LANEWISE_CACHE_MB= LANEWISE_CACHE_DIR='{}' "
        "LANEWISE_DEVICE={} LANEWISE_TEST_DIE_AT={} '{}' --gtest_filter=CacheWriter.Runs 2>&1",
        folder.string(), stores_binaries(device) ? device.name() : "cpu", die_at,
        this_program().string());
    std::FILE* pipe = popen(command.c_str(), "r");
    std::string output;
    for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
    const int status = pclose(pipe);
    if (is_death_by_sigkill(status)) return "killed";
    EXPECT_EQ(status, 0) << output;
    return output;
  }

  void let_a_day_pass() const {
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      fs::last_write_time(file, file.last_write_time() - std::chrono::hours(24));
    }
  }
};

TEST_F(KilledWriter, BeforeTheRenameCostsTheNextProcessACompile) {
  const std::vector<std::string> points{"created", "20", "500", "written"};
  for (const std::string& point : points) {
    const std::string outcome = run_process(point);
    if (outcome.find("no notices") != std::string::npos)
      GTEST_SKIP() << "this system lacks dnotify";
    ASSERT_EQ(outcome, "killed") << point;
  }
  EXPECT_EQ(count_files(), points.size());
  let_a_day_pass();
  EXPECT_THAT(run_process(), HasSubstr("right, compiled"));
  EXPECT_EQ(count_files(), 1);
  EXPECT_THAT(run_process(), HasSubstr("right, from disk"));
}

TEST_F(KilledWriter, AfterTheRenameLeavesAWholeEntry) {
  const std::string outcome = run_process("renamed");
  if (outcome.find("no notices") != std::string::npos) GTEST_SKIP() << "this system lacks dnotify";
  ASSERT_EQ(outcome, "killed");
  EXPECT_THAT(run_process(), HasSubstr("right, from disk"));
  EXPECT_EQ(count_files(), 1);
}

TEST_F(KilledWriter, AtRandomTimesLeavesTheOldEntryOrTheNew) {
  constexpr int64_t bound = 1 << 30;
  const std::string key = digest("key");
  const std::array binaries{std::string(50000, 'a'), std::string(30000, 'b')};
  DiskCache cache(folder, bound);
  cache.write(key, binaries[0]);
  std::mt19937 random(1);
  for (int round = 0; round < rounds(30); ++round) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      std::raise(SIGSTOP);  // The delay counts from here, however long the fork took.
      for (int i = 0; i < 100000; ++i) cache.write(key, binaries.at(i % 2));
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, WUNTRACED);
    kill(child, SIGCONT);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 5000));
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    ASSERT_TRUE(is_death_by_sigkill(status));
    const std::optional<std::string> found = DiskCache(folder, bound).read(key);
    ASSERT_TRUE(found == binaries[0] || found == binaries[1]) << "in round " << round;
  }
  let_a_day_pass();
  DiskCache(folder, bound).write(digest("another"), "binary");
  EXPECT_EQ(count_files(), 2);
}

}  // namespace
}  // namespace lanewise
