#include "formats/output_file.h"

#include <array>
#include <csignal>

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <lanewise/base/error.h>

#include "formats/files.h"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

using Output = FileTest;

void expect_refused(const fs::path& path, const std::string& cause) {
  EXPECT_THAT([&] { write_file(path, "new"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
}

TEST_F(Output, TheOldFileStaysUntilTheCommit) {
  const fs::path path = make_file("x", "old");
  OutputFile file(path);
  file.write("new");
  file.close();
  EXPECT_EQ(contents_of(path), "old");
  file.commit();
  EXPECT_EQ(contents_of(path), "new");
  EXPECT_EQ(count_files(), 1);
}

TEST_F(Output, WithoutACommitNothingIsLeft) {
  OutputFile::check_writable(folder / "checked");
  OutputFile(folder / "written").write("new");
  OutputFile(folder / "closed").close();
  EXPECT_EQ(count_files(), 0);
}

TEST_F(Output, AKilledWriterLeavesTheOldFile) {
  const fs::path path = make_file("x", "old");
  const auto write_and_die = [&] {
    OutputFile file(path);
    file.write("new");
    raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(contents_of(path), "old");
}

TEST_F(Output, PermissionsAreKept) {
  const fs::path path = make_file("x", "old");
  fs::permissions(path, fs::perms{0640});
  write_file(path, "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{0640});
}

TEST_F(Output, ANewFileHasTheUsualPermissions) {
  write_file(folder / "x", "new");
  EXPECT_EQ(fs::status(folder / "x").permissions(), fs::status(make_file("y", "")).permissions());
}

TEST_F(Output, AWriteProtectedFileIsRefused) {
  if (geteuid() == 0) GTEST_SKIP() << "write protection does not bind root";
  const fs::path path = make_file("x", "old");
  fs::permissions(path, fs::perms{0444});
  expect_refused(path, "Permission denied");
  EXPECT_EQ(contents_of(path), "old");
}

TEST_F(Output, LinksAreFollowedWhetherOrNotTheirFileExists) {
  fs::create_directory(folder / "inner");
  fs::create_symlink("inner/second", folder / "first");
  fs::create_symlink("../x", folder / "inner/second");
  for (const char* contents : {"old", "new"}) {
    write_file(folder / "first", contents);
    EXPECT_EQ(contents_of(folder / "x"), contents);
    EXPECT_TRUE(fs::is_symlink(folder / "first"));
  }
}

TEST_F(Output, AnInheritedDescriptorIsWrittenWhereItStands) {
  const fs::path path = make_file("x", "old ");
  const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND);
  write_file(fmt::format("/dev/fd/{}", descriptor), "new");
  close(descriptor);
  EXPECT_EQ(contents_of(path), "old new");
}

TEST_F(Output, ANamedPipeIsWrittenAndNotReplaced) {
  const fs::path path = folder / "pipe";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  OutputFile::check_writable(path);  // With no reader, opening it would block.
  const int reader = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  write_file(path, "new");
  std::array<char, 8> received{};
  EXPECT_EQ(read(reader, received.data(), received.size()), 3);
  EXPECT_STREQ(received.data(), "new");
  close(reader);
}

TEST_F(Output, AnImpossiblePathIsNamedWithItsCause) {
  fs::create_symlink("loop", folder / "loop");
  expect_refused(folder / "loop", "symbolic links");
  expect_refused(folder / "absent/x", "there is no folder");
  expect_refused(make_file("file", "") / "x", "Not a directory");
  expect_refused(folder, "Is a directory");
  expect_refused("", "name is empty");
}

}  // namespace
}  // namespace lanewise
