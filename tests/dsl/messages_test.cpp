#include <sstream>

#include <lanewise/runtime/graph.h>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

using testing::UnorderedElementsAre;

std::vector<std::string> lines_printed_by(const std::function<void()>& action) {
  testing::internal::CaptureStdout();
  action();
  std::istringstream text(testing::internal::GetCapturedStdout());
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> lines_of(const KernelFunction& body, const LaunchShape& shape) {
  const auto kernel = [&](Kernel& k) {
    k.in("unused", i32);
    body(k);
  };
  return lines_printed_by([&] { launch(kernel, shape, {{"unused", upload(counting(1))}}); });
}

std::string fault_of(const std::function<void()>& action) {
  return error_of(ErrorCode::kernel_fault, action);
}

constexpr int assertion_line = __LINE__ + 4;
void copy_if_small(Kernel& k) {
  k.threads(64);
  const Val value = k.in("x", i32).load(global_id());
  assert_that(value < 100, "{} is too large", {value});
  k.out("y", i32).store(global_id(), value);
}

struct Copier {
  Commands commands{Device::open_default()};
  Tensor y = poisoned(i32, {256});

  void record(const Tensor& x) {
    commands.launch(define_kernel("copy_if_small", copy_if_small), {4}, {{"x", x}, {"y", y}});
  }
};

std::vector<int32_t> zeros_but(int position, int value) {
  std::vector<int32_t> values(256);
  values[position] = value;
  return values;
}

TEST(Print, ShowsEveryDtype) {
  const DType widest = device_dtypes().back();
  const auto kernel = [&](Kernel&) {
    const Val one = group_count();
    print("{} {} {} {} {}", {one == 1, cast(-one, i8), cast(-one, u16), cast(one, i64) << 40,
                             cast(-cast(one, i64), u64)});
    print("{} {} {} {}",
          {cast(one, f16) / 4, cast(one, bf16) * -3, cast(one, f32) / 10, cast(one, widest) / 3});
    print("{:04x} {:.2f} {{}} {}", {iota(i32, 3) + one * 254, cast(one, f32), 7});
    print("");
  };
  EXPECT_THAT(
      lines_of(kernel, {1, 1}),
      ElementsAre("true -1 65535 1099511627776 18446744073709551615",
                  widest == f64 ? "0.25 -3 0.1 0.3333333333333333" : "0.25 -3 0.1 0.33333334",
                  "[00fe, 00ff, 0100] 1.00 {} 7", ""));
}

TEST(Print, RunsInTheThreadsThatReachIt) {
  const auto kernel = [](Kernel&) {
    return_if(thread_id() > 70);
    when(lane_id() == 5, [&] {
      for (const Val i : range(subgroup_id())) print("{} {} {}", {group_id(), thread_id(), i});
    });
  };
  EXPECT_THAT(lines_of(kernel, {2, 128}),
              UnorderedElementsAre("0 37 0", "0 69 0", "0 69 1", "1 37 0", "1 69 0", "1 69 1"));
}

TEST(Print, SaysWhenLinesAreLost) {
  if (Device::open_default().target().is_checked) GTEST_SKIP() << "check prints without a log";
  const auto kernel = [](Kernel&) { print("{}", {splat(global_id(), 62)}); };
  const std::vector<std::string> lines = lines_of(kernel, {40, 128});
  ASSERT_EQ(lines.size(), 4097);  // Of 64 words each, in a log of 2^18.
  EXPECT_THAT(lines.back(), HasSubstr("the log is full"));
  EXPECT_THAT(lines_of(kernel, {1, 2}), testing::SizeIs(2));
}

TEST(Messages, NeedAFormatThatFitsTheValues) {
  const auto mistake = [](const KernelFunction& body) {
    const auto kernel = [&](Kernel& k) { k.in("x", i32), body(k); };
    return error_of(ErrorCode::invalid_kernel,
                    [&] { launch(kernel, {1, 1}, {{"x", upload(counting(1))}}); });
  };
  const std::string report = mistake([](Kernel&) { print("{} {}", {1}); });
  const std::string place = "messages_test.cpp:" + std::to_string(__LINE__ - 1);
  EXPECT_THAT(report, AllOf(HasSubstr(place), HasSubstr("more fields")));
  EXPECT_THAT(mistake([](Kernel&) { print("%d", {1}); }), HasSubstr("fewer fields"));
  EXPECT_THAT(mistake([](Kernel&) { print("{:x}", {1.F}); }), HasSubstr("does not fit"));
  for (const char* format : {"{", "}", "{0}", "{:{}}"}) {
    EXPECT_THAT(mistake([&](Kernel&) { print(format, {1}); }), HasSubstr("does not fit"));
  }
  EXPECT_THAT(mistake([](Kernel&) { print("{}{}{}", {iota(i32, 256), iota(i32, 256), 1}); }),
              HasSubstr("512 elements, not 513"));
  EXPECT_THAT(mistake([](Kernel&) { assert_that(thread_id()); }), HasSubstr("needs a bool"));
}

TEST(AssertThat, NamesTheLineAndTheThreadAndLeavesTheDeviceWorking) {
  Copier copier;
  copier.record(upload(zeros_but(200, 123)));
  EXPECT_THAT(fault_of([&] { copier.commands.submit().wait(); }),
              AllOf(HasSubstr("messages_test.cpp:" + std::to_string(assertion_line) +
                              ": kernel copy_if_small: assertion failed: 123 is too large"),
                    HasSubstr("thread 8 of group 3")));
  copier.record(upload(zeros_but(200, 99)));
  copier.commands.submit().wait();
  EXPECT_EQ(copier.y.to_vector<int32_t>(), zeros_but(200, 99));
}

TEST(AssertThat, IsReportedOnceByWhicheverCallWaitsFirst) {
  const Tensor bad = upload(std::vector<int32_t>(256, 100));
  Copier copier;
  const std::vector<std::function<void()>> waits{[&] { copier.y.device().synchronize(); },
                                                 [&] { copier.y.to_vector<int32_t>(); }};
  for (const std::function<void()>& wait : waits) {
    copier.record(bad);
    EXPECT_THAT(fault_of([&] { copier.commands.submit(), wait(); }), HasSubstr("100 is too large"));
    EXPECT_NO_THROW(copier.y.device().synchronize());
  }
}

TEST(AssertThat, IsTestedInEachReplayOfAGraph) {
  const Tensor x = upload(zeros_but(0, 0));
  Copier copier;
  copier.record(x);
  const Graph graph(copier.commands);
  for (const int value : {300, 400}) {
    x.read_write<int32_t>()[7] = value;
    EXPECT_THAT(fault_of([&] { graph.replay().wait(); }), HasSubstr(std::to_string(value) + " is"));
    x.read_write<int32_t>()[7] = 0;
    EXPECT_NO_THROW(graph.replay().wait());
  }
}

TEST(AssertThat, TestsEveryElementOfAVector) {
  const auto kernel = [](Kernel& k) { assert_that(k.in("x", i32).load(0, {.width = 3}) != 2); };
  EXPECT_NO_THROW(launch(kernel, {1, 1}, {{"x", upload(counting(3, 3))}}));
  EXPECT_THAT(fault_of([&] { launch(kernel, {1, 1}, {{"x", upload(counting(3))}}); }),
              HasSubstr("assertion failed\n"));
}

}  // namespace
}  // namespace lanewise
