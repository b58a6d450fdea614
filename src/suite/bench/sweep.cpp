#include "suite/bench/sweep.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "base/fail.h"

namespace lanewise::suite {
namespace {

[[noreturn]] void refuse_setting(std::string_view setting) {
  refuse("'{}' should be a name and whole numbers, as in sort.block=1024,2048", setting);
}

std::vector<int64_t> values_after(std::string_view setting, size_t equals) {
  std::vector<int64_t> values;
  const char* const end = setting.data() + setting.size();
  for (const char* separator = setting.data() + equals; separator != end;) {
    const auto [next, error] = std::from_chars(separator + 1, end, values.emplace_back());
    if (error != std::errc() || (next != end && *next != ',')) refuse_setting(setting);
    if (std::ranges::count(values, values.back()) > 1) refuse("'{}' repeats a value", setting);
    separator = next;
  }
  return values;
}

}  // namespace

std::vector<Tuning> parse_sweep(const std::vector<std::string>& settings) {
  std::vector<Tuning> sweep(1);
  for (const std::string& setting : settings) {
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) refuse_setting(setting);
    const std::string name = setting.substr(0, equals);
    if (sweep[0].contains(name)) refuse("'{}' is set twice; list its values with commas", name);

    std::vector<Tuning> wider;
    for (const Tuning& tuning : sweep) {
      for (const int64_t value : values_after(setting, equals)) {
        wider.emplace_back(tuning)[name] = value;
      }
    }
    sweep = std::move(wider);
  }
  return sweep;
}

}  // namespace lanewise::suite
