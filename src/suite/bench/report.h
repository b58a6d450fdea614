#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "suite/bench/measure.h"
#include "suite/harness/case.h"

namespace lanewise::suite {

/// It rises when a field of the report is removed or changes its meaning.
inline constexpr int report_version = 1;

struct MeasuredCase {
  Case measured;  ///< Its tuning is all that was forced.
  Measurement measurement;
};

/// The JSON that `lanewise bench --json` writes, dated now. `resume_at` is the number of the
/// first row that a failed device left untried.
std::string report_json(const Device& device, const std::vector<MeasuredCase>& rows,
                        std::optional<int64_t> resume_at = {});

/// What a comparison needs of a report.
struct Timings {
  struct Row {
    std::string name;
    double seconds = 0;
  };

  std::string device;  ///< Its description.
  std::vector<Row> rows;
};

/// Throws `bad_format`, naming `source`, unless `json` is a report of this version.
Timings parse_timings(std::string_view json, std::string_view source);
/// Throws `io` too.
Timings read_timings(const std::filesystem::path& path);

}  // namespace lanewise::suite
