#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <lanewise/runtime/profiler.h>

#include "bindings/parts.h"

namespace lanewise::python {
namespace {

/// The fields that lanewise/_profile.py's `ProfiledLaunch` and `KernelTotal` start with.
nb::tuple fields_of(const Measured& measured) {
  return nb::make_tuple(measured.name, measured.device, measured.seconds, measured.bytes,
                        measured.flops, measured.gb_per_second(), measured.tflop_per_second(),
                        measured.registers, measured.spilled_bytes);
}

nb::list launches_of(const Profile& profile) {
  nb::list rows;
  for (const ProfiledLaunch& launch : profile.launches) {
    const auto [x, y, z] = launch.groups;
    rows.append(fields_of(launch) + nb::make_tuple(launch.start, nb::make_tuple(x, y, z),
                                                   launch.threads, launch.shared_bytes));
  }
  return rows;
}

nb::list totals_of(const Profile& profile) {
  nb::list rows;
  for (const KernelTotal& total : profile.totals())
    rows.append(fields_of(total) + nb::make_tuple(total.launches));
  return rows;
}

}  // namespace

void bind_profiler(nb::module_& core) {
  nb::class_<Profile>(core, "Profile")
      .def("launches", &launches_of)
      .def("totals", &totals_of)
      .def("launch_table", &Profile::launch_table)
      .def("kernel_table", &Profile::kernel_table)
      .def("trace", &Profile::trace)
      .def("__str__", &Profile::to_string);
  nb::class_<Profiler>(core, "Profiler")
      .def(nb::init())
      .def("profile", &Profiler::profile)
      .def("stop", &Profiler::stop);
}

}  // namespace lanewise::python
