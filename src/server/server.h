#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <lanewise/engine/engine.h>

#include "server/access.h"
#include "server/http/listener.h"

namespace lanewise::server {

struct ServerOptions {
  std::string host = "127.0.0.1";
  uint16_t port = 8000;
  AccessOptions access;
  HttpLimits limits;
  int64_t max_queue = 2048;  ///< The most completions that may wait for the engine.
  /// How long running replies may go on after SIGTERM.
  std::chrono::duration<double> shutdown_timeout = std::chrono::seconds(30);
  GenerateOptions defaults;  ///< For what a request leaves out.
  /// Gets a line for each failure of the server's own, and with `logs_requests` for each response.
  /// No line has any of a request's text.
  std::function<void(const std::string&)> log;
  bool logs_requests = false;
};

/// An OpenAI-compatible HTTP server for one engine.
class Server {
 public:
  /// Starts to listen, so that a bad address is reported before a model is loaded. Until `serve`,
  /// it answers 503, and SIGTERM ends the process with status 0.
  explicit Server(const ServerOptions& options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::string url() const;
  /// Calls `on_ready` once requests are taken. Returns after SIGTERM or SIGINT, when the running
  /// replies have ended. A second signal ends them at once.
  void serve(Engine engine, const std::string& name, const std::function<void()>& on_ready);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace lanewise::server
