#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <lanewise/engine/engine.h>

namespace lanewise::server {

/// What `/metrics` reports. Any thread may call it.
class Metrics {
 public:
  enum class Time : uint8_t { first_token, between_tokens, request };

  /// `path` and `outcome` become labels, so they must come from a fixed set.
  void count_response(std::string_view path, int status);
  void count_outcome(std::string_view outcome);
  void observe(Time time, double seconds);

  /// In Prometheus's text format.
  std::string text(const EngineStatistics& engine, int64_t connections) const;

 private:
  static constexpr auto bounds = std::to_array(
      {.001, .0025, .005, .01, .02, .04, .08, .15, .3, .6, 1.2, 2.5, 5., 10., 20., 40., 80., 300.});

  struct Histogram {
    std::array<int64_t, bounds.size() + 1> counts{};
    double sum = 0;
  };

  void write(std::string& out, Time time, std::string_view name, std::string_view help) const;

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, int64_t> responses_;
  std::map<std::string, int64_t> outcomes_;
  std::array<Histogram, 3> histograms_;
};

}  // namespace lanewise::server
