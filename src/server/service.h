#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "server/metrics.h"
#include "server/openai/task.h"
#include "server/server.h"

namespace lanewise::server {

/// The server's routes.
class Service final : public Handler {
 public:
  /// Both arguments must outlive it.
  Service(const ServerOptions& options, const Listener& listener);

  /// Until then, it answers 503.
  void open(const Engine& engine, const std::string& name);
  /// From then on, new requests get 503.
  void drain() { phase_ = Phase::draining; }

  std::optional<HttpResponse> screen(const HttpRequest& head) override;
  HttpResponse answer(const HttpRequest& request) override;
  HttpResponse refusal(int status, const std::string& message) override;
  void before_sending(const HttpRequest& head, HttpResponse& response) override;

 private:
  enum class Phase : uint8_t { loading, open, draining };

  std::optional<HttpResponse> route(const HttpRequest& head);
  HttpResponse get(const std::string& path);
  /// Throws a 503 unless the engine can take requests.
  void expect_ready() const;
  /// Throws a 429 if the queue is full.
  void expect_room() const;

  const ServerOptions& options_;
  const Listener& listener_;
  Access access_;
  Metrics metrics_;
  std::atomic<Phase> phase_ = Phase::loading;
  // These are set before the phase leaves `loading`.
  std::optional<Engine> engine_;
  std::optional<ServedModel> model_;
  int64_t created_ = 0;
};

}  // namespace lanewise::server
