#include <tuple>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <lanewise/runtime/device.h>

#include "base/fail.h"
#include "bindings/conversions.h"
#include "bindings/unlocked.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

void bind_dtype(nb::module_& core) {
  nb::enum_<DType> dtypes(core, "DType", "The type of a tensor's elements or of a kernel's value.");
  for (const DType dtype : all_dtypes) dtypes.value(std::string(name_of(dtype)).c_str(), dtype);
  dtypes.def_prop_ro("itemsize", &size_of, "The size of one element in bytes.");
  core.def("as_dtype", &dtype_from, "dtype"_a);
}

Device open_or_default(const std::optional<std::string>& name) {
  const Unlocked unlocked;
  return name ? Device::open(*name) : Device::open_default();
}

nb::dict memory_stats(const Device& device) {
  const MemoryStats stats = device.memory_stats();
  nb::dict bytes;
  bytes["in_use"] = stats.in_use;
  bytes["peak"] = stats.peak;
  bytes["pooled"] = stats.pooled;
  bytes["total"] = stats.total;
  return bytes;
}

std::vector<std::tuple<std::string, bool, std::string>> device_statuses() {
  const Unlocked unlocked;
  std::vector<std::tuple<std::string, bool, std::string>> statuses;
  for (const DeviceStatus& status : list_devices()) {
    statuses.emplace_back(status.name, status.available, status.detail);
  }
  return statuses;
}

}  // namespace

void bind_device(nb::module_& core) {
  bind_dtype(core);
  nb::class_<Device>(core, "Device",
                     "A processor with its memory and one in-order queue of work.\n\n"
                     "The names are cpu, cuda, cuda:N, metal, check and check:TARGET. Without one, "
                     "it is the device\nthat LANEWISE_DEVICE names, or else the fastest present.")
      .def(
          "__init__",
          [](Device* self, const std::optional<std::string>& name) {
            std::construct_at(self, open_or_default(name));
          },
          "name"_a = nb::none())
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("description", &Device::description, "The hardware and the compiler.")
      .def(
          "synchronize",
          [](const Device& device) {
            const Unlocked unlocked(device);
            device.synchronize();
          },
          "Waits for all work. Raises KernelFaultError if this thread's has met a bad index.")
      .def("memory_stats", &memory_stats, "Bytes: in_use, peak, pooled and total.")
      .def(
          "trim_memory",
          [](const Device& device) {
            const Unlocked unlocked(device);
            device.trim_memory();
          },
          "Gives pooled memory back to the system.")
      .def(
          "__eq__", [](const Device& a, const Device& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Device& device) { return nb::hash(nb::cast(device.name())); })
      .def("__str__", &Device::name)
      .def("__repr__",
           [](const Device& device) { return fmt::format("Device('{}')", device.name()); })
      .def("__reduce__", [](const Device& device) {
        return nb::make_tuple(nb::type<Device>(), nb::make_tuple(device.name()));
      });
  core.def("device_statuses", &device_statuses);
}

}  // namespace lanewise::python
