#include "c_api/handles.h"
#include "c_api/status.h"

using namespace lanewise;
using namespace lanewise::c_api;

const char* lanewise_version() { return LANEWISE_VERSION; }

lanewise_status lanewise_device_open(const char* name, lanewise_device** device) {
  return guarded([&](const char* call) {
    lanewise_device*& result = cleared(call, "device", device);
    hand_over(result, name != nullptr ? Device::open(name) : Device::open_default());
  });
}

void lanewise_device_release(lanewise_device* device) { release(device); }

const char* lanewise_device_name(const lanewise_device* device) {
  return device != nullptr ? device->value.name().c_str() : "";
}

const char* lanewise_device_description(const lanewise_device* device) {
  return device != nullptr ? device->value.description().c_str() : "";
}

lanewise_status lanewise_device_synchronize(const lanewise_device* device) {
  return guarded([&](const char* call) { required(call, "device", device).value.synchronize(); });
}
