#include "server/http/listener.h"

#include <algorithm>
#include <csignal>
#include <deque>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/fail.h"
#include "base/thread.h"
#include "server/http/connection.h"

namespace lanewise::server {
namespace {

using Tcp = asio::ip::tcp;

/// Raises the process's limit on open files, and gives the most connections that then fit.
int64_t make_room_for(int64_t connections) {
  constexpr rlim_t spare_files = 256;  // For the model's, and for clients that are turned away.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t wanted = 2 * static_cast<rlim_t>(connections) + spare_files;
  limit.rlim_cur = std::clamp(wanted, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t files = std::min(limit.rlim_cur, wanted);
  return std::min<int64_t>(connections, files - std::min(files / 2, spare_files));
}

/// Prefers IPv4, which every client of "localhost" can reach.
Tcp::endpoint resolve(asio::io_context& context, const std::string& host, uint16_t port) {
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  const auto found =
      Tcp::resolver(context).resolve(has_brackets ? host.substr(1, host.size() - 2) : host,
                                     std::to_string(port), Tcp::resolver::numeric_service);
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

/// A handler that throws, as for lack of memory, loses only its own request.
void run_until_stopped(asio::io_context& context) {
  const auto guard = asio::make_work_guard(context);
  while (!context.stopped()) {
    try {
      context.run();
    } catch (const std::exception& error) {
      fmt::print(stderr, "lanewise: a connection failed: {}\n", error.what());
    }
  }
}

int cores() { return static_cast<int>(std::thread::hardware_concurrency()); }

}  // namespace

struct Listener::State {
  void accept() {
    asio::io_context& loop = loops[accepted++ % loops.size()];
    acceptor.async_accept(loop, [this](const SocketError& error, Socket socket) {
      if (error) return accept_later();
      accept();
      const bool is_surplus = all.open >= all.limits.connections && !all.close_one_idle();
      const auto executor = socket.get_executor();
      asio::post(executor,
                 [is_surplus, connection = std::make_shared<Connection>(std::move(socket), all)] {
                   connection->start(is_surplus);
                 });
    });
  }

  /// The usual cause is a lack of file descriptors, which takes a while to pass.
  void accept_later() {
    all.close_one_idle();
    pause.expires_after(std::chrono::milliseconds(10));
    pause.async_wait([this](const SocketError&) { accept(); });
  }

  void await_signal() {
    signals.async_wait([this](const SocketError& error, int) {
      if (error) return;
      on_signal();
      await_signal();
    });
  }

  // Destroying a context destroys the connections that it holds, and those need `all`.
  Connections all;
  std::deque<asio::io_context> loops = std::deque<asio::io_context>(std::clamp(cores() / 4, 1, 4));
  asio::io_context workers;
  Tcp::acceptor acceptor{loops[0]};
  Tcp::endpoint address;
  asio::steady_timer pause{loops[0]};
  asio::signal_set signals{loops[0]};
  std::function<void()> on_signal;
  size_t accepted = 0;
  std::vector<Thread> threads;
};

Listener::Listener(const std::string& host, uint16_t port, const HttpLimits& limits)
    : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.all.limits = limits;
  s.all.limits.connections = make_room_for(limits.connections);
  s.all.workers = &s.workers;
  try {
    s.acceptor = Tcp::acceptor(s.loops[0], resolve(s.loops[0], host, port));
  } catch (const boost::system::system_error& error) {
    const bool is_taken = error.code() == asio::error::address_in_use;
    fail(ErrorCode::io, "cannot listen on {} port {}: {}", host, port,
         is_taken ? "it is already in use; choose another with --port" : error.code().message());
  }
  fcntl(s.acceptor.native_handle(), F_SETFD, FD_CLOEXEC);  // A download runs another program.
  s.address = s.acceptor.local_endpoint();
}

Listener::~Listener() {
  state_->workers.stop();
  for (asio::io_context& loop : state_->loops) loop.stop();
  state_->threads.clear();
}

bool Listener::is_loopback() const { return state_->address.address().is_loopback(); }

std::string Listener::url() const {
  const asio::ip::address address = state_->address.address();
  const std::string host = address.to_string();
  return fmt::format("http://{}:{}", address.is_v6() ? "[" + host + "]" : host,
                     state_->address.port());
}

void Listener::start(Handler& handler, std::function<void()> on_signal) {
  State& s = *state_;
  s.all.handler = &handler;
  s.on_signal = std::move(on_signal);
  s.signals.add(SIGTERM);
  s.signals.add(SIGINT);
  s.await_signal();
  s.accept();
  for (asio::io_context& loop : s.loops) s.threads.emplace_back([&] { run_until_stopped(loop); });
  // There are more than the cores need, so that a few slow requests do not hold up the others.
  for (int i = 0; i < std::clamp(cores(), 8, 16); ++i)
    s.threads.emplace_back([&] { run_until_stopped(s.workers); });
}

int64_t Listener::connections() const { return state_->all.open; }
int64_t Listener::unanswered() const { return state_->all.unanswered; }

}  // namespace lanewise::server
