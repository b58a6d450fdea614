#include "support/kernels.h"
#include "support/scoped_environment.h"

namespace lanewise {
namespace {

TEST(Devices, OpenOnceAndTheDefaultIsTheFirstPresent) {
  ScopedEnvironment variables;
  variables.set({{"LANEWISE_DEVICE", nullptr}});
  const std::vector<DeviceStatus> devices = list_devices();
  ASSERT_GE(devices.size(), 2);
  EXPECT_EQ(devices.end()[-2].name, "cpu");
  EXPECT_EQ(devices.back().name, "check:sm_90a");
  const auto first = std::ranges::find(devices, true, &DeviceStatus::available);
  ASSERT_NE(first, devices.end());
  EXPECT_EQ(Device::open_default(), Device::open(first->name));
  EXPECT_EQ(Device::open_default().description(), first->detail);
}

TEST(Devices, CheckStandsInForAnyTarget) {
  EXPECT_EQ(Device::open("check"), Device::open("check:sm_90a"));
  for (const std::string& name : Target::names()) {
    const Target target = Device::open("check:" + name).target();
    EXPECT_TRUE(target.is_checked);
    EXPECT_EQ(target.name, name);
    EXPECT_EQ(target.max_shared_bytes, Target::named(name).max_shared_bytes);
  }
  for (const char* name : {"check:", "check:cuda", "check:sm_70"}) {
    EXPECT_THAT(refusal_of([&] { Device::open(name); }), HasSubstr("the targets are sm_80"));
  }
}

TEST(Devices, SayWhyTheyAreAbsent) {
  for (const DeviceStatus& status : list_devices()) {
    if (status.available) continue;
    EXPECT_EQ(error_of(ErrorCode::unavailable, [&] { Device::open(status.name); }), status.detail);
  }
  EXPECT_NE(error_of(ErrorCode::unavailable, [] { Device::open("cuda:999"); }),
            "nothing was thrown");
}

TEST(Devices, RefuseAnUnknownName) {
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:0x", "cpu:0", "checker"}) {
    EXPECT_THAT(refusal_of([&] { Device::open(name); }), HasSubstr("is not a device"));
  }
  ScopedEnvironment variables;
  variables.set({{"LANEWISE_DEVICE", "gpu"}});
  EXPECT_THAT(refusal_of(Device::open_default), HasSubstr("LANEWISE_DEVICE is 'gpu'"));
}

}  // namespace
}  // namespace lanewise
