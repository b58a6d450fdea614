#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "server/http/message.h"

namespace lanewise::server {

struct HttpLimits {
  int64_t body_bytes = 32 << 20;
  int64_t connections = 4096;
  /// For a request's head to arrive, and for a transfer to get going.
  std::chrono::duration<double> timeout = std::chrono::seconds(60);
};

/// An HTTP/1.1 server. A few threads serve all the sockets, and others run `Handler::answer`.
class Listener {
 public:
  /// Binds the address, and throws `io` if that fails. Port 0 takes any free port.
  Listener(const std::string& host, uint16_t port, const HttpLimits& limits);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  bool is_loopback() const;
  std::string url() const;

  /// `handler` must outlive this. `on_signal` is called for each SIGTERM and SIGINT.
  void start(Handler& handler, std::function<void()> on_signal);
  int64_t connections() const;
  /// The requests that have passed `Handler::screen`, and whose responses have not all been sent.
  int64_t unanswered() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace lanewise::server
