#include "suite/bench/report.h"

#include <array>
#include <cerrno>
#include <ctime>
#include <fstream>
#include <set>
#include <system_error>

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include "base/fail.h"

namespace lanewise::suite {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "lanewise-bench";

Json row_json(const MeasuredCase& row) {
  constexpr std::array timing_names{"throughput", "latency", "host", "sustained"};
  const auto list = [](const Dims& dims) { return std::vector(dims.begin(), dims.end()); };
  const auto& [measured, measurement] = row;
  std::vector<std::string> details = measured.details;
  std::erase(details, "");
  Json json{{"name", measured.name()},
            {"group", measured.group},
            {"op", measured.op},
            {"dtype", measured.dtype ? name_of(*measured.dtype) : ""},
            {"shape", list(measured.shape)},
            {"axes", list(measured.axes)},
            {"details", details},
            {"tuning", measured.tuning},
            {"timing", timing_names.at(static_cast<size_t>(measured.timing))},
            {"bytes", measured.bytes},
            {"flops", measured.flops},
            {"seconds", measurement.seconds},
            {"spread", measurement.spread},
            {"scratch_bytes", measurement.scratch_bytes},
            {"sets", measurement.sets},
            {"calls", measurement.calls}};
  for (const auto& [name, value] : measurement.figures) json["figures"][name] = value;
  return json;
}

Timings timings_of(const Json& report, std::string_view source) {
  if (!report.contains("format") || report["format"] != format_name) {
    fail(ErrorCode::bad_format, "{} is not a report of `lanewise bench --json`", source);
  }
  if (report.at("version") != report_version) {
    fail(ErrorCode::bad_format, "{} has format version {}, but this program reads version {}",
         source, report["version"].dump(), report_version);
  }
  if (!report.at("rows").is_array()) {
    fail(ErrorCode::bad_format, "{}: \"rows\" should be a list", source);
  }

  Timings timings{.device = report.at("device").at("description").get<std::string>()};
  std::set<std::string> names;
  for (const Json& row : report["rows"]) {
    const auto name = row.at("name").get<std::string>();
    const auto seconds = row.at("seconds").get<double>();
    if (seconds <= 0) {
      fail(ErrorCode::bad_format, "{}: '{}' took {} seconds, but a time is above zero", source,
           name, seconds);
    }
    if (!names.insert(name).second) {
      fail(ErrorCode::bad_format, "{} lists '{}' twice", source, name);
    }
    timings.rows.push_back({name, seconds});
  }
  return timings;
}

template <class Input>
Timings parse(Input& input, std::string_view source) {
  try {
    return timings_of(Json::parse(input), source);
  } catch (const Json::exception& error) {
    // The library's message starts with a code in brackets.
    const std::string_view message = error.what();
    fail(ErrorCode::bad_format, "{} is not a valid report: {}", source,
         message.substr(message.find("] ") + 2));
  }
}

}  // namespace

std::string report_json(const Device& device, const std::vector<MeasuredCase>& rows,
                        std::optional<int64_t> resume_at) {
  Json report{{"format", format_name},
              {"version", report_version},
              {"lanewise", LANEWISE_VERSION},
              {"date", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
              {"device",
               {{"name", device.name()},
                {"description", device.description()},
                {"processors", device.target().processors}}},
              {"rows", Json::array()}};
  for (const MeasuredCase& row : rows) report["rows"].push_back(row_json(row));
  if (resume_at) report["resume_at"] = *resume_at;
  return report.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Timings parse_timings(std::string_view json, std::string_view source) {
  return parse(json, source);
}

Timings read_timings(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    fail(ErrorCode::io, "cannot read {}: it is a folder", path.string());
  }
  std::ifstream file(path);
  if (!file) {
    fail(ErrorCode::io, "cannot read {}: {}", path.string(),
         std::generic_category().message(errno));
  }
  return parse(file, path.string());
}

}  // namespace lanewise::suite
