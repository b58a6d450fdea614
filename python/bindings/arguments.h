#pragma once

#include <list>
#include <optional>
#include <span>
#include <vector>

#include <lanewise/ops/rope.h>

#include "bindings/dlpack.h"
#include "calls/value.h"

namespace lanewise::python {

/// The options of a `RopeTable`, and a table for each device that has needed one.
struct RopeTables {
  nb::dict options;
  std::list<std::pair<Device, RopeTable>> tables;

  const RopeTable& on(const Device& device);
};

/// The device on which arrays in host memory run: the check device if `chosen` or LANEWISE_DEVICE
/// names it, and else the cpu.
Device host_device(const std::optional<Device>& chosen);

/// The keyword arguments of one call, which must outlive this.
class CallArguments {
 public:
  /// The call runs where its first `Tensor` lives, or else where its arrays do. Without either it
  /// runs on `chosen`, or on the default device.
  CallArguments(const nb::dict& arguments, const std::optional<Device>& chosen);

  const Device& device() const { return *device_; }
  std::span<const calls::NamedValue> values() const { return values_; }

  /// As an array of the library that the first array came from.
  nb::object result(const Tensor& tensor) const;

 private:
  void survey(nb::handle object);
  calls::Value value_of(nb::handle object, std::string_view name);

  std::optional<Device> device_;
  nb::handle first_array_;
  std::vector<ForeignArray> arrays_;
  std::vector<calls::NamedValue> values_;
};

}  // namespace lanewise::python
