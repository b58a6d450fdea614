#include "check/trial.h"

#include <filesystem>
#include <fstream>

#include "runtime/device_state.h"

namespace lanewise {
namespace {

using check::Schedule;

std::vector<std::optional<Schedule>> schedules(bool each_by_itself) {
  if (!each_by_itself) return {std::nullopt};
  return {std::nullopt, Schedule{}, Schedule{true, false}, Schedule{false, true},
          Schedule{true, true}};
}

std::vector<int32_t> run(const Body& body, const LaunchShape& shape, const Device& device) {
  const auto kernel = [&](Kernel& k) {
    body({k, k.in("x", i32, {.alignment = 16}), k.in("matrix", i32, {2, Layout::rows}),
          k.out("y", i32, {.alignment = 16}), k.inout("flags", i32),
          k.inout("table", i32, {2, Layout::rows, 16})});
  };
  const Tensor flags = Tensor::zeros(device, i32, {4096});
  const Tensor table = Tensor::empty(device, i32, {256});
  Commands fill(device);
  fill.copy(upload(counting(128), device), table.slice(0, 0, 128));
  fill.submit();
  launch(kernel, shape,
         {{"x", upload(counting(256), device)},
          {"matrix", upload(counting(48), device).reshaped({4, 12}).slice(1, 0, 10)},
          {"y", Tensor::empty(device, i32, {256})},
          {"flags", flags},
          {"table", table.reshaped({16, 16})}});
  return flags.to_vector<int32_t>();
}

/// Each line of the running test that ends in `mark`, as in "races_test.cpp:12".
std::vector<std::string> marked_lines(std::string_view mark) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string name = std::filesystem::path(test.file()).filename();
  std::ifstream source(LANEWISE_SOURCE_DIR "/tests/check/" + name);
  std::vector<std::string> places;
  std::string line;
  for (int number = 1; std::getline(source, line); ++number) {
    if (number <= test.line()) continue;
    if (line == "}") break;
    if (line.ends_with(mark)) places.push_back(name + ":" + std::to_string(number));
  }
  return places;
}

}  // namespace

Device check_device(const std::string& target, std::optional<Schedule> schedule) {
  return Device(std::make_shared<runtime::DeviceState>(
      "check:" + target, check::open_backend(Target::named(target), {50'000, schedule})));
}

std::string expect_fault(const std::string& fault, const Body& body, const Trial& trial) {
  const std::string heading = marked_lines("// here").at(0) + ": kernel test: " + fault;
  std::vector<std::string> reports;
  for (const std::string& target : trial.targets) {
    for (const std::optional<Schedule>& schedule : schedules(trial.in_any_schedule)) {
      const std::string& report = reports.emplace_back(error_of(ErrorCode::kernel_fault, [&] {
        run(body, trial.shape, check_device(target, schedule));
      }));
      EXPECT_THAT(report, HasSubstr(heading)) << target << ", run " << reports.size();
      for (const std::string& place : marked_lines("// and here")) {
        EXPECT_THAT(report + "\n", HasSubstr(place + "\n")) << target << ", run " << reports.size();
      }
    }
  }
  return reports[0];
}

void expect_clean(const std::vector<int32_t>& flags, const Body& body, const Trial& trial) {
  for (const std::string& target : trial.targets) {
    for (const std::optional<Schedule>& schedule : schedules(true)) {
      std::vector<int32_t> found = run(body, trial.shape, check_device(target, schedule));
      found.resize(flags.size());
      EXPECT_EQ(found, flags) << target;
    }
  }
}

}  // namespace lanewise
