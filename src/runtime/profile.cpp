// A profile's totals, tables and trace.

#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <lanewise/runtime/profiler.h>

#include "base/table.h"

namespace lanewise {
namespace {

using Cells = std::vector<std::string>;

std::optional<double> rate_of(std::optional<double> amount, double seconds, double unit) {
  if (!amount || seconds <= 0) return std::nullopt;
  return *amount / seconds / unit;
}

void add_to_total(KernelTotal& total, const Measured& launch) {
  const auto sum = [](std::optional<double> a, std::optional<double> b) {
    return a && b ? std::optional(*a + *b) : std::nullopt;
  };
  ++total.launches;
  total.seconds += launch.seconds;
  total.bytes = sum(total.bytes, launch.bytes);
  total.flops = sum(total.flops, launch.flops);
  total.registers = std::max(total.registers, launch.registers);
  total.spilled_bytes = std::max(total.spilled_bytes, launch.spilled_bytes);
}

std::string grid_text(const ProfiledLaunch& launch) {
  const auto [x, y, z] = launch.groups;
  if (z > 1) return fmt::format("{}x{}x{}", x, y, z);
  return y > 1 ? fmt::format("{}x{}", x, y) : std::to_string(x);
}

std::string microseconds_text(double seconds) { return fmt::format("{:.1f}", seconds * 1e6); }

std::string rate_text(std::optional<double> rate) {
  if (!rate) return "";
  return fmt::format("{:.{}f}", *rate, *rate >= 100 ? 0 : *rate >= 10 ? 1 : *rate >= 1 ? 2 : 3);
}

std::string count_text(std::optional<int> count) { return count ? std::to_string(*count) : ""; }

/// A table in which the columns of `own_cells` stand between the kernel's name and its rates. The
/// device is shown if there are several, and the registers if any are known.
template <class Row, class OwnCells>
std::string measured_table(const std::vector<Row>& rows, const Cells& own_headings,
                           const OwnCells& own_cells) {
  const bool has_devices =
      std::ranges::any_of(rows, [&](const Row& row) { return row.device != rows[0].device; });
  const bool has_registers =
      std::ranges::any_of(rows, [](const Row& row) { return row.registers.has_value(); });
  std::vector<Column> columns{{"kernel"}};
  const auto add_columns = [&](const Cells& headings) {
    for (const std::string& heading : headings) columns.push_back({heading, Align::right});
  };
  add_columns(own_headings);
  add_columns({"GB/s", "TFLOP/s"});
  if (has_registers) add_columns({"registers", "spills (B)"});

  Table table(std::move(columns));
  for (const Row& row : rows) {
    Cells cells = own_cells(row);
    cells.insert(cells.begin(), has_devices ? row.name + " on " + row.device : row.name);
    cells.insert(cells.end(), {rate_text(row.gb_per_second()), rate_text(row.tflop_per_second()),
                               count_text(row.registers), count_text(row.spilled_bytes)});
    table.add_row(std::move(cells));
  }
  return table.to_string();
}

/// The members of a trace event's "args", which Perfetto shows for a selected slice.
std::string trace_arguments(const ProfiledLaunch& launch) {
  std::string text;
  const auto add = [&](std::string_view key, const auto& value) {
    if (value) text += fmt::format(R"({}"{}":{})", text.empty() ? "" : ",", key, *value);
  };
  if (launch.threads > 0) {
    text = fmt::format(R"("groups":[{},{},{}],"threads":{},"shared_bytes":{})", launch.groups[0],
                       launch.groups[1], launch.groups[2], launch.threads, launch.shared_bytes);
  }
  add("bytes", launch.bytes);
  add("flops", launch.flops);
  add("GB/s", launch.gb_per_second());
  add("TFLOP/s", launch.tflop_per_second());
  add("registers", launch.registers);
  add("spilled_bytes", launch.spilled_bytes);
  return text;
}

}  // namespace

std::optional<double> Measured::gb_per_second() const { return rate_of(bytes, seconds, 1e9); }
std::optional<double> Measured::tflop_per_second() const { return rate_of(flops, seconds, 1e12); }

std::vector<KernelTotal> Profile::totals() const {
  std::vector<KernelTotal> totals;
  std::map<std::pair<std::string_view, std::string_view>, size_t> positions;
  for (const ProfiledLaunch& launch : launches) {
    const auto [found, is_new] = positions.try_emplace({launch.name, launch.device}, totals.size());
    if (is_new) {
      totals.push_back({static_cast<const Measured&>(launch), 1});
    } else {
      add_to_total(totals[found->second], launch);
    }
  }
  std::ranges::stable_sort(totals, std::greater(), &KernelTotal::seconds);
  return totals;
}

std::string Profile::launch_table() const {
  return measured_table(launches, {"groups", "threads", "time (us)"}, [](const auto& launch) {
    if (launch.threads == 0) return Cells{"", "", microseconds_text(launch.seconds)};
    return Cells{grid_text(launch), std::to_string(launch.threads),
                 microseconds_text(launch.seconds)};
  });
}

std::string Profile::kernel_table() const {
  double all_seconds = 0;
  for (const ProfiledLaunch& launch : launches) all_seconds += launch.seconds;
  const auto cells = [&](const KernelTotal& total) {
    return Cells{std::to_string(total.launches), microseconds_text(total.seconds),
                 all_seconds > 0 ? fmt::format("{:.1f}%", 100 * total.seconds / all_seconds) : "",
                 microseconds_text(total.seconds / static_cast<double>(total.launches))};
  };
  return measured_table(totals(), {"launches", "total (us)", "share", "mean (us)"}, cells) +
         fmt::format("{} launch{} took {} us\n", launches.size(), launches.size() == 1 ? "" : "es",
                     microseconds_text(all_seconds));
}

std::string Profile::to_string() const {
  constexpr size_t most_on_a_screen = 40;
  if (launches.empty() || launches.size() > most_on_a_screen) return kernel_table();
  return launch_table() + "\n" + kernel_table();
}

// Each device is a thread, and each launch is a complete ("X") event, with times in microseconds.
// Names need no escapes, because those of kernels are C identifiers.
std::string Profile::trace() const {
  std::string text = R"({"displayTimeUnit":"ns","traceEvents":[)"
                     "\n"
                     R"({"ph":"M","name":"process_name","pid":1,"args":{"name":"Lanewise"}})";
  const auto out = std::back_inserter(text);
  std::map<std::string_view, size_t> threads;
  for (const ProfiledLaunch& launch : launches) {
    const auto [thread, is_new] = threads.try_emplace(launch.device, threads.size() + 2);
    if (is_new) {
      text += ",\n";
      fmt::format_to(out,
                     R"({{"ph":"M","name":"thread_name","pid":1,"tid":{},"args":{{"name":"{}"}}}})",
                     thread->second, launch.device);
    }
    text += ",\n";
    fmt::format_to(out, R"({{"ph":"X","name":"{}","cat":"{}","pid":1,"tid":{},)", launch.name,
                   launch.threads > 0 ? "kernel" : "memory", thread->second);
    fmt::format_to(out, R"("ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})", launch.start * 1e6,
                   launch.seconds * 1e6, trace_arguments(launch));
  }
  return text + "\n]}\n";
}

}  // namespace lanewise
