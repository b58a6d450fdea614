#include "support/kernels.h"
#include "support/scoped_environment.h"

namespace lanewise {
namespace {

TEST(Devices, OpenOnceAndTheDefaultIsTheFirstPresent) {
  ScopedEnvironment variables;
  variables.set({{"LANEWISE_DEVICE", nullptr}});
  const std::vector<DeviceStatus> devices = list_devices();
  EXPECT_EQ(devices.back().name, "cpu");
  const auto first = std::ranges::find(devices, true, &DeviceStatus::available);
  ASSERT_NE(first, devices.end());
  EXPECT_EQ(Device::open_default(), Device::open(first->name));
  EXPECT_EQ(Device::open_default().description(), first->detail);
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
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:0x", "cpu:0"}) {
    EXPECT_THAT(refusal_of([&] { Device::open(name); }), HasSubstr("is not a device"));
  }
  ScopedEnvironment variables;
  variables.set({{"LANEWISE_DEVICE", "gpu"}});
  EXPECT_THAT(refusal_of(Device::open_default), HasSubstr("LANEWISE_DEVICE is 'gpu'"));
}

}  // namespace
}  // namespace lanewise
