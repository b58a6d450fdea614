// The harness is given faulty ops, made of plain copies, and must catch each of them.

#include <algorithm>
#include <set>

#include <gmock/gmock.h>

#include "suite/bench/measure.h"
#include "suite/harness/expectations.h"
#include "suite/harness/runner.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

using testing::HasSubstr;
using Op = std::function<void(Commands&, const Tensor& in, const Tensor& out)>;

constexpr int64_t size = 16;

void copy_elements(Commands& commands, const Tensor& in, const Tensor& out, int64_t count = size) {
  for (int64_t i = 0; i < count; ++i) commands.copy(in.at(0, i), out.at(0, i));
}

void right_copy(Commands& commands, const Tensor& in, const Tensor& out) {
  copy_elements(commands, in, out);
}

/// A case in which `op` should copy its input.
Case copying(const Op& op, Layout layout = Layout::contiguous,
             const Data& data = data::formula("", [](int64_t i) { return i; })) {
  const auto prepare = [=](Fixture& fixture) {
    const Tensor in = fixture.input(u8, {size}, data);
    const Tensor out = fixture.output(u8, {size}, layout);
    return Job{[=](Commands& commands) { op(commands, in, out); },
               [](const Observed& seen) { expect_equal("copy", seen.outputs[0], seen.inputs[0]); }};
  };
  return {.op = "copy", .bytes = 2 * size, .prepare = prepare, .timing = Timing::latency};
}

/// A right copy that also writes `offset` elements from the start of its output.
Op straying(int64_t offset) {
  return [offset](Commands& commands, const Tensor& in, const Tensor& out) {
    copy_elements(commands, in, out);
    commands.copy(in.at(0, 0), out.strided({}, {}, offset));
  };
}

std::string failure_of(const Case& faulty) {
  const Outcome outcome = run_case(faulty, Device::open_default());
  EXPECT_EQ(outcome.status, Status::failed);
  return outcome.reason;
}

TEST(Harness, PassesARightOpInEveryLayout) {
  for (const Layout layout : output_views) {
    const Outcome outcome = run_case(copying(right_copy, layout), Device::open_default());
    EXPECT_EQ(outcome.status, Status::passed) << name_of(layout) << ": " << outcome.reason;
  }
}

TEST(Harness, CatchesAWrongValue) {
  EXPECT_EQ(failure_of(copying(straying(5))),
            "element 5 of the copy is 0 (0x00), but should be 5 (0x05)");
}

TEST(Harness, CatchesAnUnwrittenElementEvenIfItShouldLookLikePoison) {
  const Op short_copy = [](Commands& commands, const Tensor& in, const Tensor& out) {
    copy_elements(commands, in, out, size - 1);
  };
  for (const std::byte value : {std::byte{0}, positive_poison, negative_poison}) {
    const Data data = data::formula("", [=](int64_t) { return static_cast<int>(value); });
    EXPECT_THAT(failure_of(copying(short_copy, Layout::contiguous, data)), HasSubstr("element 15"));
  }
}

TEST(Harness, CatchesAWriteToAGuardOrAGap) {
  EXPECT_EQ(failure_of(copying(straying(size))),
            "a guard of output 0 was overwritten, 16 bytes from its first element");
  EXPECT_THAT(failure_of(copying(straying(-1), Layout::unaligned)), HasSubstr("-1 bytes"));
  EXPECT_THAT(failure_of(copying(straying(4), Layout::strided)), HasSubstr("guard"));
  EXPECT_THAT(failure_of(copying(straying(1), Layout::flipped)), HasSubstr("guard"));
}

TEST(Harness, CatchesAChangedInput) {
  const Op careless = [](Commands& commands, const Tensor& in, const Tensor& out) {
    copy_elements(commands, in, out);
    commands.copy(in.at(0, 0), in.at(0, 1));
  };
  EXPECT_EQ(failure_of(copying(careless)), "input 0 was changed");
}

TEST(Harness, CatchesAnOpThatWorksOnlyOnce) {
  const Op forgetful = [](Commands& commands, const Tensor& in, const Tensor& out) {
    const Tensor state = Tensor::zeros(in.device(), u8, {});
    copy_elements(commands, in, out);
    commands.copy(state, out.at(0, 0));
    commands.copy(in.at(0, 1), state);
  };
  EXPECT_THAT(failure_of(copying(forgetful)), HasSubstr("second replay"));
}

TEST(Harness, CatchesAMissingOrWrongRefusal) {
  EXPECT_THAT(failure_of(refusal("op", "", [](Commands&, Fixture&) {})), HasSubstr("refused"));
  const auto crashes = [](Commands&, Fixture&) { fail(ErrorCode::internal, "a bug"); };
  EXPECT_EQ(failure_of(refusal("op", "", crashes)), "a bug");
}

TEST(Harness, CatchesAWrongWrittenAnswer) {
  EXPECT_THAT(failure_of(giving(copying(right_copy), {{0, 1, 3}})), HasSubstr("element 2"));
}

TEST(Harness, SkipsWithTheReasonWhenMemoryIsShort) {
  Case greedy = copying(right_copy);
  greedy.bytes = int64_t{1} << 50;
  const Outcome outcome = run_case(greedy, Device::open_default());
  EXPECT_EQ(outcome.status, Status::skipped);
  EXPECT_THAT(outcome.reason, HasSubstr("MiB of memory"));
}

TEST(Harness, ForcesTheTuningOfACase) {
  std::vector<Case> cases;
  int64_t seen = 0;
  Group(cases, "group")
      .tuned({{"knob", 7}})
      .add(copying([&](Commands& commands, const Tensor& in, const Tensor& out) {
        seen = commands.tuning("knob", 0);
        copy_elements(commands, in, out);
      }));
  run_case(cases[0], Device::open_default());
  EXPECT_EQ(seen, 7);
  EXPECT_EQ(tuning_for(cases[0], {{"knob", 1}, {"other", 2}}), (Tuning{{"knob", 7}, {"other", 2}}));
}

TEST(Harness, ReportsEachCaseOnceFromManyThreads) {
  std::vector<Case> cases;
  for (int i = 0; i < 50; ++i) {
    Group(cases, std::to_string(i), i % 7 == 0 ? Tier::huge : Tier::standard)
        .add(copying(i % 5 == 0 ? straying(size) : right_copy));
  }
  std::multiset<int> reported;
  run_cases(cases, Device::open_default(), 4, [&](const Case& ended, const Outcome& outcome) {
    const int number = *reported.insert(std::stoi(ended.group));
    EXPECT_EQ(outcome.status, number % 5 == 0 ? Status::failed : Status::passed) << number;
  });
  ASSERT_EQ(reported.size(), cases.size());
  EXPECT_EQ(std::ranges::adjacent_find(reported), reported.end());
}

TEST(Benchmark, ChecksEachTuningBeforeTimingIt) {
  const Op tunable = [](Commands& commands, const Tensor& in, const Tensor& out) {
    copy_elements(commands, in, out, commands.tuning("count", size));
  };
  Benchmark benchmark(copying(tunable), Device::open_default());
  EXPECT_GT(benchmark.measure({}).seconds, 0);
  EXPECT_THROW(benchmark.measure({{"count", size - 1}}), Mismatch);
}

TEST(Benchmark, ReportsScratchMemory) {
  constexpr int64_t bytes = 1 << 20;
  const Op hungry = [](Commands& commands, const Tensor& in, const Tensor& out) {
    const Tensor scratch = commands.scratch(u8, {bytes}).slice(0, 0, size);
    commands.copy(in, scratch);
    commands.copy(scratch, out);
  };
  EXPECT_EQ(Benchmark(copying(hungry), Device::open_default()).measure({}).scratch_bytes, bytes);
  EXPECT_EQ(Benchmark(copying(right_copy), Device::open_default()).measure({}).scratch_bytes, 0);
}

}  // namespace
}  // namespace lanewise::suite
