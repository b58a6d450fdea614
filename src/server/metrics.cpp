#include "server/metrics.h"

#include <algorithm>

#include <fmt/format.h>

namespace lanewise::server {
namespace {

void describe(std::string& out, std::string_view name, std::string_view type,
              std::string_view help) {
  out += fmt::format("# HELP lanewise_{0} {1}\n# TYPE lanewise_{0} {2}\n", name, help, type);
}

}  // namespace

void Metrics::count_response(std::string_view path, int status) {
  const std::lock_guard lock(mutex_);
  ++responses_[{std::string(path), status}];
}

void Metrics::count_outcome(std::string_view outcome) {
  const std::lock_guard lock(mutex_);
  ++outcomes_[std::string(outcome)];
}

void Metrics::observe(Time time, double seconds) {
  const std::lock_guard lock(mutex_);
  Histogram& histogram = histograms_[static_cast<size_t>(time)];
  ++histogram.counts[std::ranges::lower_bound(bounds, seconds) - bounds.begin()];
  histogram.sum += seconds;
}

void Metrics::write(std::string& out, Time time, std::string_view name,
                    std::string_view help) const {
  const Histogram& histogram = histograms_[static_cast<size_t>(time)];
  describe(out, name, "histogram", help);
  int64_t count = 0;
  for (size_t i = 0; i <= bounds.size(); ++i) {
    count += histogram.counts[i];
    out += fmt::format("lanewise_{}_bucket{{le=\"{}\"}} {}\n", name,
                       i < bounds.size() ? fmt::to_string(bounds[i]) : "+Inf", count);
  }
  out += fmt::format("lanewise_{0}_sum {1}\nlanewise_{0}_count {2}\n", name, histogram.sum, count);
}

std::string Metrics::text(const EngineStatistics& engine, int64_t connections) const {
  std::string out;
  const auto add = [&](std::string_view name, int64_t value, std::string_view help) {
    describe(out, name, name.ends_with("_total") ? "counter" : "gauge", help);
    out += fmt::format("lanewise_{} {}\n", name, value);
  };
  add("connections", connections, "Open connections.");
  add("requests_running", engine.running, "Completions that are in the batch.");
  add("requests_waiting", engine.waiting, "Completions in the queue.");
  add("kv_cache_tokens", engine.cache_tokens, "The size of the KV cache.");
  add("kv_cache_used_tokens", engine.used_tokens, "The part that running completions hold.");
  add("steps_total", engine.steps, "Forward passes.");
  add("prompt_tokens_total", engine.prompt_tokens, "Prompt tokens that were computed.");
  add("cached_tokens_total", engine.cached_tokens, "Prompt tokens that were found in the cache.");
  add("generated_tokens_total", engine.generated_tokens, "Tokens of replies.");
  add("draft_tokens_total", engine.draft_tokens, "Draft tokens that were verified.");
  add("accepted_tokens_total", engine.accepted_tokens, "Draft tokens that were accepted.");
  add("preemptions_total", engine.preemptions, "Completions that gave up their pages.");

  const std::lock_guard lock(mutex_);
  describe(out, "http_responses_total", "counter", "Responses, by path and status.");
  for (const auto& [labels, count] : responses_) {
    out += fmt::format("lanewise_http_responses_total{{path=\"{}\",status=\"{}\"}} {}\n",
                       labels.first, labels.second, count);
  }
  describe(out, "requests_total", "counter", "Requests that reached the engine, by outcome.");
  for (const auto& [outcome, count] : outcomes_)
    out += fmt::format("lanewise_requests_total{{outcome=\"{}\"}} {}\n", outcome, count);
  write(out, Time::first_token, "time_to_first_token_seconds",
        "It includes the time in the queue.");
  write(out, Time::between_tokens, "time_per_output_token_seconds",
        "The mean time between a request's tokens.");
  write(out, Time::request, "request_duration_seconds", "Of requests that were completed.");
  return out;
}

}  // namespace lanewise::server
