#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "server/http/listener.h"

namespace lanewise::server {

namespace asio = boost::asio;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using SocketError = boost::system::error_code;

class Connection;

/// What all the connections of a listener share.
struct Connections {
  /// Closes the connection that has waited longest for a request. Gives false if none is waiting.
  bool close_one_idle();

  HttpLimits limits;
  Handler* handler = nullptr;
  asio::io_context* workers = nullptr;

  std::atomic<int64_t> open = 0;
  std::atomic<int64_t> unanswered = 0;
  std::atomic<int64_t> body_bytes = 0;  ///< Of the requests that have not been parsed yet.
  std::mutex mutex;                     ///< It guards `idle`, and each connection's place in it.
  std::list<Connection*> idle;
};

/// One client's socket, with one request at a time. Only the socket's thread may call it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Connections& all);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// With `is_surplus`, it only says that the server is full.
  void start(bool is_surplus);

 private:
  friend struct Connections;

  using Clock = std::chrono::steady_clock;
  using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;
  using Step = void (Connection::*)();

  void read_head();
  void on_head();
  void read_body();
  void on_body();
  void on_read_error(const SocketError& error);
  void refuse(int status, const std::string& message);
  void refuse_large_body();

  void respond(HttpResponse response);
  /// Sends what the response has ready. It may be called at any time.
  void pump();
  std::string head_text();
  void write(std::string bytes, Step next);
  void on_sent();

  /// Closes the connection if the client leaves while it waits for its response.
  void watch_client();
  /// Once a second, enforces the deadline and keeps a silent stream alive.
  void tick();
  void allow_time_for(int64_t bytes);
  void set_idle(bool is_idle);
  /// Discards what the client is still sending, since to close on it would lose the response.
  void linger();
  void end_request();
  void close();

  Socket socket_;
  Connections& all_;
  asio::steady_timer ticker_;
  std::optional<std::list<Connection*>::iterator> idle_place_;
  bool is_idle_ = false;  // It stays true while another thread asks for this one to be closed.
  std::function<void()> wake_;
  boost::beast::flat_buffer input_;
  std::string output_;
  Clock::time_point deadline_;
  Clock::time_point latest_write_;

  // These are of the present request.
  int64_t number_ = 0;
  std::optional<Parser> parser_;
  HttpRequest head_;
  int64_t counted_bytes_ = 0;  // Its part of `Connections::body_bytes`.
  bool is_unanswered_ = false;
  bool keeps_alive_ = false;
  bool takes_chunks_ = false;
  std::optional<HttpResponse> response_;
  bool has_sent_head_ = false;
  bool is_writing_ = false;
};

}  // namespace lanewise::server
