#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

namespace lanewise::stand_in {

/// How the stand-in may differ from a healthy M1. LANEWISE_METAL_QUIRKS names those to start with.
struct Quirks {
  bool keeps_denormals = false;
  bool contracts = false;  ///< Its compiler fuses products with sums, whatever the source says.
  bool other_matrix_layout = false;
  bool wide_simd_groups = false;
  bool small_pipelines = false;  ///< None runs more than 128 threads in a group.
  bool failing_commands = false;
  bool intel_gpu = false;
  bool old_system = false;
};

/// What a test may change and see, while no other thread uses the stand-in.
struct Controls {
  Quirks quirks;
  /// To plant a fault in each source before it is compiled.
  std::function<std::string(std::string)> edit_source;
  /// To plant a fault in the host code: these selectors do nothing, as if they were never sent.
  std::set<std::string> ignored;

  std::map<std::string, int64_t> live;  ///< Objects, by class.
  std::map<std::string, int64_t> sent;  ///< Messages, by selector.
};

}  // namespace lanewise::stand_in

extern "C" lanewise::stand_in::Controls* lanewise_stand_in_controls();
