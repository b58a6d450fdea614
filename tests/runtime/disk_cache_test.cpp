#include "runtime/disk_cache.h"

#include <chrono>
#include <cstdio>
#include <fstream>

#include <fmt/format.h>

#include "base/hash.h"
#include "runtime/affine.h"
#include "support/kernels.h"
#include "support/process.h"
#include "support/scoped_environment.h"

namespace lanewise {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "lanewise-cache-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { fs::remove_all(folder); }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

  fs::path folder;
};

TEST_F(Cache, RefusesAnEntryThatIsCutOrChangedAnywhere) {
  DiskCache cache(folder, 1 << 20);
  const std::string key = digest("key");
  const std::string binary("a\0binary", 8);
  EXPECT_EQ(cache.read(key), std::nullopt);
  cache.write(key, binary);
  EXPECT_EQ(cache.read(key), binary);

  const fs::path entry = files().at(0);
  for (uintmax_t i = 0, size = fs::file_size(entry); i < size; ++i) {
    fs::resize_file(entry, i);
    ASSERT_EQ(cache.read(key), std::nullopt) << "cut to " << i;
    cache.write(key, binary);
    std::fstream(entry).seekp(static_cast<std::streamoff>(i)).put('#');
    ASSERT_EQ(cache.read(key), std::nullopt) << "changed at " << i;
    cache.write(key, binary);
  }
  fs::rename(entry, folder / (digest("other") + ".kernel"));
  EXPECT_EQ(cache.read(digest("other")), std::nullopt);
}

TEST_F(Cache, StaysWithinItsBoundAndKeepsWhatIsInUse) {
  constexpr int64_t bound = 40000;
  DiskCache cache(folder, bound);
  for (int i = 0; i < 200; ++i) {
    cache.write(digest(std::to_string(i)), std::string(i % 2 == 0 ? 1000 : 10, 'x'));
    int64_t total = 0;
    for (const fs::path& file : files()) {
      total += static_cast<int64_t>(fs::file_size(file));
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::minutes(1));
    }
    ASSERT_LE(total, bound) << "after entry " << i;
    ASSERT_TRUE(cache.read(digest("0"))) << "after entry " << i;
  }
  EXPECT_TRUE(cache.read(digest("199")));
  EXPECT_FALSE(cache.read(digest("2")));
}

TEST_F(Cache, RemovesOnlyItsOwnFiles) {
  const std::string stem = digest("foreign");
  const std::vector<fs::path> foreign{folder / "notes.txt", folder / "mine.kernel", folder / stem,
                                      folder / (stem + ".kernel.bak"),
                                      folder / (stem + ".kernel_notes")};
  for (const fs::path& file : foreign) std::ofstream(file) << std::string(5000, 'x');
  std::ofstream(folder / (stem + ".kernel.0123abcd")) << "what a writer that died left";
  DiskCache(folder, 16).write(digest("key"), "too large to keep");
  EXPECT_THAT(files(), testing::UnorderedElementsAreArray(foreign));
}

TEST_F(Cache, OfSizeZeroWritesNothing) {
  DiskCache(folder, 0).write(digest("key"), "binary");
  EXPECT_TRUE(files().empty());
}

TEST(CacheSettings, ComeFromTheEnvironment) {
  ScopedEnvironment variables;
  variables.set({{"LANEWISE_CACHE_DIR", "/a"}, {"XDG_CACHE_HOME", "/b"}, {"HOME", "/c"}});
  EXPECT_EQ(DiskCache::default_folder(), "/a");
  variables.set({{"LANEWISE_CACHE_DIR", nullptr}});
  EXPECT_EQ(DiskCache::default_folder(), "/b/lanewise");
  variables.set({{"XDG_CACHE_HOME", "relative"}});
  EXPECT_EQ(DiskCache::default_folder(), "/c/.cache/lanewise");
  variables.set({{"HOME", nullptr}, {"LANEWISE_CACHE_MB", "3"}});
  EXPECT_EQ(DiskCache::default_folder(), std::nullopt);
  EXPECT_EQ(DiskCache::default_max_bytes(), 3 << 20);
  variables.set({{"LANEWISE_CACHE_MB", "3 GB"}});
  EXPECT_THAT(refusal_of(DiskCache::default_max_bytes), HasSubstr("LANEWISE_CACHE_MB is '3 GB'"));
}

/// The tests below run this one in processes of their own, and read what it prints.
TEST(CachedKernel, Runs) {
  const Tensor x = upload(counting<int16_t>(3));
  Commands commands(x.device());
  record_affine(commands, x, 3, 1);
  commands.submit();
  ASSERT_THAT(x.to_vector<int16_t>(), ElementsAre(1, 4, 7));
  std::puts(x.device().compile_stats().compiled > 0 ? "right, compiled" : "right, from disk");
}

/// The output of `count` such processes that run at once, with these variables set, and with
/// no others that name a cache.
std::vector<std::string> run_processes(const std::string& variables, int count = 1) {
  const std::string command = fmt::format(
      "env -u GTEST_OUTPUT -u HOME LANEWISE_CACHE_DIR= LANEWISE_CACHE_MB= XDG_CACHE_HOME= {} "
      "'{}' --gtest_filter=CachedKernel.Runs 2>&1",
      variables, this_program().string());
  std::vector<std::FILE*> pipes(count);
  for (std::FILE*& pipe : pipes) pipe = popen(command.c_str(), "r");
  std::vector<std::string> outputs;
  for (std::FILE* pipe : pipes) {
    std::string& output = outputs.emplace_back();
    for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
    EXPECT_EQ(pclose(pipe), 0) << output;
  }
  return outputs;
}

TEST_F(Cache, ServesEightProcessesThatStartOnAnEmptyOneAndMendsItself) {
  if (!stores_binaries(Device::open_default())) GTEST_SKIP() << "this device stores no binaries";
  const std::string here = fmt::format("LANEWISE_CACHE_DIR='{}'", folder.string());
  EXPECT_THAT(run_processes(here, 8), Each(HasSubstr("right, ")));
  ASSERT_EQ(files().size(), 1);
  EXPECT_THAT(run_processes(here), Each(HasSubstr("right, from disk")));

  fs::resize_file(files()[0], fs::file_size(files()[0]) / 2);
  EXPECT_THAT(run_processes(here), Each(HasSubstr("right, compiled")));
  EXPECT_THAT(run_processes(here), Each(HasSubstr("right, from disk")));
}

TEST_F(Cache, CostsOnlyACompileWithoutAHomeToWriteIn) {
  // Permissions do not stop root, but a file in the place of the folder does.
  std::ofstream(folder / ".cache") << "not a folder";
  fs::create_directory(folder / "read-only");
  fs::permissions(folder / "read-only", fs::perms::owner_read | fs::perms::owner_exec);
  for (const std::string& home : {std::string(), fmt::format("HOME='{}'", folder.string()),
                                  fmt::format("HOME='{}/read-only'", folder.string())}) {
    EXPECT_THAT(run_processes(home), Each(HasSubstr("right, compiled"))) << home;
  }
}

}  // namespace
}  // namespace lanewise
