// Which thread hears of a failed assertion.

#include <lanewise/runtime/graph.h>

#include "support/kernels.h"
#include "support/late_device.h"
#include "support/threads.h"

namespace lanewise {
namespace {

void assert_zero(Kernel& k, const DType& dtype) {
  k.threads(1);
  const Val code = k.scalar("code", dtype);
  assert_that(code == 0, "<{}>", {code});
}

template <class Code>
Commands asserting(const Device& device, const Code& code) {
  Commands commands(device);
  commands.launch(define_kernel("assert_zero", assert_zero, i32), {1}, {{"code", code}});
  return commands;
}

/// The codes of the failures that `action` throws, as in "<1><2>".
std::string reported_by(const std::function<void()>& action) {
  const std::string message = error_of(ErrorCode::kernel_fault, action);
  std::string codes;
  for (size_t at = message.find('<'); at != std::string::npos; at = message.find('<', at + 1)) {
    codes += message.substr(at, message.find('>', at) + 1 - at);
  }
  return codes;
}

std::string tag(int code) { return code == 0 ? "" : "<" + std::to_string(code) + ">"; }

using Assertions = OnEachQueue;
INSTANTIATE_TEST_SUITE_P(, Assertions, OnEachQueue::queues(), OnEachQueue::name_of_test);

TEST_P(Assertions, ReachOnlyTheOneOfEightThreadsThatFailed) {
  const Tensor mapped = upload(counting(1), device());
  on_eight_threads([&](int thread) {
    for (int round = 0; round < rounds(24); ++round) {
      const int code = (round + thread) % 2 == 0 ? 0 : 1 + round * stress_threads + thread;
      Commands commands = asserting(device(), code);
      const auto run = [&] {
        const Submission submission = round % 4 < 2 ? commands.submit() : Graph(commands).replay();
        if (round % 3 == 0) submission.wait();
        if (round % 3 == 1) device().synchronize();
        if (round % 3 == 2) mapped.item<int32_t>();
      };
      ASSERT_EQ(reported_by(run), tag(code));
    }
  });
}

TEST_P(Assertions, ReachEachOfEightThreadsThatReplayOneGraph) {
  Commands commands = asserting(device(), 7);
  const Graph graph(commands);
  on_eight_threads([&](int) {
    for (int round = 0; round < rounds(10); ++round) {
      ASSERT_EQ(reported_by([&] { graph.replay().wait(); }), "<7>");
    }
  });
}

TEST_P(Assertions, LeaveZeroedScratchZero) {
  const KernelDef kernel = define_kernel("fails_midway", [](Kernel& k) {
    const View zeros = k.inout("zeros", i32);
    zeros.store(0, 1);
    assert_that(zeros.load(1) != 0, "<1>");
    zeros.store(0, 0);
  });
  Commands commands(device());
  commands.launch(kernel, {1, 1}, {{"zeros", commands.zeroed_scratch(i32, {2})}});
  EXPECT_EQ(reported_by([&] { commands.submit().wait(); }), "<1>");

  const Tensor seen = poisoned(i32, {2}, device());
  commands.copy(commands.zeroed_scratch(i32, {2}), seen);
  commands.submit();
  EXPECT_EQ(seen.to_vector<int32_t>(), std::vector(2, 0));
}

class UnreadAssertions : public OnEachQueue {
 protected:
  void SetUp() override {
    OnEachQueue::SetUp();
    if (!IsSkipped() && device().target().is_checked) GTEST_SKIP() << "check throws from submit";
  }

  static void expect_elsewhere(const Submission& submission, int code) {
    on_another_thread([&] { EXPECT_EQ(reported_by([&] { submission.wait(); }), tag(code)); });
  }
};
INSTANTIATE_TEST_SUITE_P(, UnreadAssertions, OnEachQueue::queues(), OnEachQueue::name_of_test);

TEST_P(UnreadAssertions, StayWithTheirOwnSubmission) {
  const auto code_of = [](int i) { return i % 3 == 0 ? 0 : i; };
  std::vector<Submission> submissions;
  for (int i = 0; i < 100; ++i) submissions.push_back(asserting(device(), code_of(i)).submit());
  for (int i = 0; i < 100; ++i) expect_elsewhere(submissions[i * 37 % 100], code_of(i * 37 % 100));
  EXPECT_NO_THROW(device().synchronize());
}

TEST_P(UnreadAssertions, StayWithTheirOwnReplay) {
  const Tensor code = upload<int32_t>({0}, device());
  const Tensor codes = upload<int32_t>({0, 1, 0, 2}, device());
  Commands commands = asserting(device(), code);
  const Graph graph(commands);
  std::vector<Submission> replays;
  for (int i = 0; i < 4; ++i) {
    commands.copy(codes.slice(0, i, i + 1), code);
    commands.submit();
    replays.push_back(graph.replay());
  }
  expect_elsewhere(replays[0], 0);
  expect_elsewhere(replays[3], 2);
  expect_elsewhere(replays[2], 0);
  EXPECT_EQ(reported_by([&] { device().synchronize(); }), "<1>");
}

TEST_P(UnreadAssertions, OutliveTheirSubmissionAndTheirGraph) {
  Commands commands = asserting(device(), 1);
  Graph(commands).replay();
  for (int i = 0; i < 100; ++i) asserting(device(), 0).submit();
  on_another_thread([&] { asserting(device(), 0).submit().wait(), device().synchronize(); });
  EXPECT_EQ(reported_by([&] { device().synchronize(); }), "<1>");
  EXPECT_NO_THROW(device().synchronize());
}

TEST_P(UnreadAssertions, OfAThreadThatEndedGoToItsSubmissionOrElseToStandardError) {
  std::optional<Submission> held;
  testing::internal::CaptureStderr();
  on_another_thread([&] { held = asserting(device(), 1).submit(); });
  on_another_thread([&] { asserting(device(), 2).submit(); });
  // A new thread is apt to get the id of the last one.
  on_another_thread([&] { device().synchronize(); });
  const std::string shown = testing::internal::GetCapturedStderr();
  EXPECT_THAT(shown, AllOf(HasSubstr("assertion failed: <2>"), Not(HasSubstr("<1>"))));
  EXPECT_EQ(reported_by([&] { held->wait(); }), "<1>");
}

}  // namespace
}  // namespace lanewise
