#include "suite/bench/report.h"

#include <algorithm>
#include <iterator>

#include <gmock/gmock.h>

#include "base/fail.h"
#include "suite/bench/diff.h"
#include "suite/bench/sweep.h"
#include "suite/models/models.h"
#include "suite/suite.h"

namespace lanewise::suite {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string report_with(std::string_view rows, std::string_view version = "1") {
  return fmt::format(
      R"({{"format": "lanewise-bench", "version": {}, "device": {{"description": "d"}}, "rows": {}}})",
      version, rows);
}

void expect_refused(const std::string& json, const char* cause) {
  EXPECT_THAT([&] { parse_timings(json, "old.json"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("old.json"), HasSubstr(cause))))
      << json;
}

TEST(Report, ReadsBackWhatWasWritten) {
  const Device device = Device::open_default();
  Case row = select_cases({Tier::gpu_speed}, "sort-1k 1024").at(0);
  row.tuning = {{"sort.block", 64}};
  const Timings timings = parse_timings(report_json(device, {{row, {.seconds = 2.5e-6}}}), "");
  EXPECT_EQ(timings.device, device.description());
  ASSERT_EQ(timings.rows.size(), 1U);
  EXPECT_EQ(timings.rows[0].name, "sort-1k: sort f32 1024 sort.block=64");
  EXPECT_EQ(timings.rows[0].seconds, 2.5e-6);
}

TEST(Report, RefusesWhatIsNoReport) {
  expect_refused("", "not a valid report");
  expect_refused(report_with("[]").substr(0, 40), "not a valid report");
  expect_refused("[1, 2]", "lanewise bench --json");
  expect_refused(R"({"format": "other"})", "lanewise bench --json");
  expect_refused(R"({"format": "lanewise-bench"})", "version");
}

TEST(Report, RefusesAnotherVersion) {
  expect_refused(report_with("[]", "2"), "format version 2");
  expect_refused(report_with("[]", R"("1")"), "format version \"1\"");
}

TEST(Report, RefusesDamagedRows) {
  expect_refused(report_with("7"), "list");
  expect_refused(report_with(R"([{"name": "a"}])"), "seconds");
  expect_refused(report_with(R"([{"name": "a", "seconds": "fast"}])"), "number");
  expect_refused(report_with(R"([{"name": "a", "seconds": 0}])"), "above zero");
  expect_refused(report_with(R"([{"name": "a", "seconds": 1}, {"name": "a", "seconds": 2}])"),
                 "twice");
}

TEST(Diff, ClassifiesRowsByTheThreshold) {
  const Timings before{.rows = {{"a", 100}, {"b", 100}, {"c", 100}, {"d", 100}, {"gone", 1}}};
  const Timings after{.rows = {{"new", 1}, {"d", 95}, {"c", 94}, {"b", 105}, {"a", 106}}};
  const auto is = [](const char* name, Change change) {
    return AllOf(Field(&RowDiff::name, name), Field(&RowDiff::change, change));
  };
  EXPECT_THAT(
      diff_timings(before, after, 5),
      ElementsAre(is("a", Change::slower), is("b", Change::same), is("c", Change::faster),
                  is("d", Change::same), is("gone", Change::removed), is("new", Change::added)));
  EXPECT_EQ(diff_timings(before, after, 10)[0].change, Change::same);
  EXPECT_EQ(diff_timings(before, after, 10)[0].percent, 6);
}

TEST(Summary, IsTheMedianOfOneCall) {
  const Measurement summary = summarize({40, 1000, 10, 20, 30}, 10, Timing::throughput);
  EXPECT_EQ(summary.seconds, 3);
  EXPECT_DOUBLE_EQ(summary.spread, 20.0 / 30);
}

TEST(Summary, IsTheMeanOfSustainedWork) {
  EXPECT_EQ(summarize({40, 1000, 10, 20, 30}, 10, Timing::sustained).seconds, 22);
}

TEST(Report, CallsSustainedWhatTakesAGpuToItsPowerLimit) {
  std::vector<Case> rows = select_cases({Tier::gpu_speed, Tier::cpu_speed}, "");
  std::ranges::move(model_speed_rows(), std::back_inserter(rows));
  const auto report_of = [&](const char* group) {
    const auto row = std::ranges::find(rows, group, &Case::group);
    return row == rows.end() ? "" : report_json(Device::open_default(), {{*row, {.seconds = 1}}});
  };
  for (const char* group : {"matmul", "quant-prefill", "attention-prefill", "prefill-1b"}) {
    EXPECT_THAT(report_of(group), HasSubstr(R"("sustained")")) << group;
  }
  for (const char* group :
       {"matvec", "quant-batch", "attention-decode", "decode-1b", "cpu-matmul", "cpu-prefill"}) {
    EXPECT_THAT(report_of(group), HasSubstr(R"("throughput")")) << group;
  }
}

TEST(Sweep, CrossesItsSettings) {
  EXPECT_THAT(parse_sweep({}), ElementsAre(Tuning()));
  EXPECT_THAT(parse_sweep({"a=1,2", "b=-3,4"}),
              ElementsAre(Tuning{{"a", 1}, {"b", -3}}, Tuning{{"a", 1}, {"b", 4}},
                          Tuning{{"a", 2}, {"b", -3}}, Tuning{{"a", 2}, {"b", 4}}));
}

TEST(Sweep, RefusesOtherText) {
  for (const char* setting :
       {"", "a", "a=", "=1", "a=1,", "a=,1", "a=1.5", "a=x", "a=99999999999999999999"}) {
    EXPECT_THROW(parse_sweep({setting}), Error) << setting;
  }
  EXPECT_THROW(parse_sweep({"a=1", "a=2"}), Error);
  EXPECT_THROW(parse_sweep({"a=1,1"}), Error);
}

}  // namespace
}  // namespace lanewise::suite
