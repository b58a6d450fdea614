#include "bindings/places.h"

#include <map>
#include <string>

#include "base/environment.h"
#include "bindings/unlocked.h"

namespace lanewise::python {
namespace {

constexpr std::string_view cuda_prefix = "cuda:";

Device open(const std::string& name) {
  const Unlocked unlocked;
  return Device::open(name);
}

}  // namespace

Device host_device(const std::optional<Device>& chosen) {
  if (chosen) return chosen->target().is_checked ? *chosen : open("cpu");
  const std::string named = environment("LANEWISE_DEVICE").value_or("");
  return open(named.starts_with("check") ? named : "cpu");
}

const Device& cuda_device(int ordinal) {
  static std::map<int, Device> opened;  // The GIL guards it.
  if (const auto found = opened.find(ordinal); found != opened.end()) return found->second;
  Device device = open(std::string(cuda_prefix) + std::to_string(ordinal));
  return opened.emplace(ordinal, std::move(device)).first->second;
}

std::optional<int> cuda_ordinal(const Device& device) {
  if (!device.name().starts_with(cuda_prefix)) return std::nullopt;
  return std::stoi(device.name().substr(cuda_prefix.size()));
}

}  // namespace lanewise::python
