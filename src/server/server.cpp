#include "server/server.h"

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <utility>

#include "server/service.h"

namespace lanewise::server {

struct Server::State {
  explicit State(ServerOptions its_options) : options(std::move(its_options)) {}

  void on_signal() {
    const std::lock_guard lock(mutex);
    if (!is_serving) std::_Exit(0);  // A load cannot be interrupted, and has nothing to lose.
    ++signals;
    service->drain();
    signalled.notify_all();
  }

  /// Waits for the responses that are under way, unless so many signals have come.
  void await_responses(std::chrono::duration<double> time, int most_signals) {
    const auto deadline = std::chrono::steady_clock::now() + time;
    std::unique_lock lock(mutex);
    while (listener.unanswered() > 0 && signals < most_signals &&
           std::chrono::steady_clock::now() < deadline)
      signalled.wait_for(lock, std::chrono::milliseconds(10));
  }

  ServerOptions options;
  std::mutex mutex;
  std::condition_variable signalled;
  int signals = 0;
  bool is_serving = false;
  // The listener's threads use all of the above, so it is destroyed first.
  std::optional<Service> service;
  Listener listener{options.host, options.port, options.limits};
};

Server::Server(const ServerOptions& options) : state_(std::make_unique<State>(options)) {
  State& s = *state_;
  s.service.emplace(s.options, s.listener);
  s.listener.start(*s.service, [&s] { s.on_signal(); });
}

Server::~Server() = default;

std::string Server::url() const { return state_->listener.url(); }

void Server::serve(Engine engine, const std::string& name, const std::function<void()>& on_ready) {
  State& s = *state_;
  std::unique_lock lock(s.mutex);
  s.service->open(engine, name);
  s.is_serving = true;
  on_ready();
  s.signalled.wait(lock, [&] { return s.signals > 0; });
  lock.unlock();
  s.await_responses(s.options.shutdown_timeout, 2);
  engine.close();  // The replies that this cancels end with an error, which is still sent.
  s.await_responses(std::chrono::seconds(1), 3);
}

}  // namespace lanewise::server
