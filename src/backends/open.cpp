#include <charconv>
#include <map>
#include <mutex>

#include <lanewise/runtime/device.h>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "base/environment.h"
#include "base/fail.h"
#include "runtime/device_state.h"

namespace lanewise {
namespace {

/// The N of "cuda:N", or 0 for "cuda".
std::optional<int> cuda_ordinal(std::string_view name) {
  if (name == "cuda") return 0;
  if (!name.starts_with("cuda:")) return std::nullopt;
  int ordinal = -1;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + 5, end, ordinal);
  return error == std::errc() && stop == end && ordinal >= 0 ? std::optional(ordinal)
                                                             : std::nullopt;
}

/// The names of the devices that might open, fastest first.
std::vector<std::string> candidates() {
  std::vector<std::string> names;
  const int gpus = cuda::device_count();
  for (int i = 0; i < gpus; ++i) names.push_back(fmt::format("cuda:{}", i));
  if (gpus == 0) names.emplace_back("cuda");
  names.emplace_back("cpu");
  return names;
}

}  // namespace

Device Device::open(std::string_view name) {
  const std::optional<int> ordinal = cuda_ordinal(name);
  if (!ordinal && name != "cpu") {
    refuse("'{}' is not a device; the devices are cpu, cuda and cuda:N", name);
  }
  // Devices last until the process ends. They are not destroyed then, because a driver may have
  // shut down first, and a static object may still hold a tensor.
  static std::mutex mutex;
  static auto* const opened = std::make_unique<std::map<std::string, Device>>().release();

  const std::string full_name = ordinal ? fmt::format("cuda:{}", *ordinal) : "cpu";
  const std::lock_guard lock(mutex);
  if (const auto found = opened->find(full_name); found != opened->end()) return found->second;
  auto state = std::make_shared<runtime::DeviceState>(
      full_name, ordinal ? cuda::open_backend(*ordinal) : cpu::open_backend());
  return opened->emplace(full_name, Device(std::move(state))).first->second;
}

Device Device::open_default() {
  if (const std::optional<std::string> name = environment("LANEWISE_DEVICE")) {
    try {
      return open(*name);
    } catch (const Error& error) {
      fail(error.code(), "LANEWISE_DEVICE is '{}': {}", *name, error.what());
    }
  }
  std::string reasons;
  for (const std::string& name : candidates()) {
    try {
      return open(name);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::invalid_argument) throw;
      reasons += fmt::format("\n  {}: {}", name, error.what());
    }
  }
  fail(ErrorCode::unavailable, "no device can be used:{}", reasons);
}

std::vector<DeviceStatus> list_devices() {
  std::vector<DeviceStatus> devices;
  for (const std::string& name : candidates()) {
    try {
      devices.push_back({name, true, Device::open(name).description()});
    } catch (const Error& error) {
      devices.push_back({name, false, error.what()});
    }
  }
  return devices;
}

}  // namespace lanewise
