#pragma once

#include <cstdint>
#include <string>

#include <fmt/format.h>

namespace lanewise::suite {

/// As in "2.37 us" or "14.68 ms".
inline std::string time_text(double seconds) {
  if (seconds < 10e-3) return fmt::format("{:.2f} us", seconds * 1e6);
  return fmt::format("{:.2f} ms", seconds * 1e3);
}

/// As in "0", "512 B" or "64.0 MiB".
inline std::string size_text(int64_t bytes) {
  if (bytes == 0) return "0";
  if (bytes < 1 << 10) return fmt::format("{} B", bytes);
  if (bytes < 1 << 20) return fmt::format("{:.1f} KiB", bytes * 0x1p-10);
  return fmt::format("{:.1f} MiB", bytes * 0x1p-20);
}

}  // namespace lanewise::suite
