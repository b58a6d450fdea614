#include "server/http/connection.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/read.hpp>
#include <fmt/format.h>

#include "text/unicode/utf8.h"

namespace lanewise::server {
namespace {

namespace http = boost::beast::http;
using namespace std::chrono_literals;

constexpr size_t most_head_bytes = 64 << 10;
constexpr size_t read_bytes = 64 << 10;
constexpr int64_t least_bytes_a_second = 16 << 10;
/// All the bodies that wait to be parsed may take as much memory as this many of the largest.
constexpr int64_t most_waiting_bodies = 32;

HttpRequest head_of(const http::request_header<>& header) {
  const std::string target(header.target());
  HttpRequest head{std::string(header.method_string()), target.substr(0, target.find('?'))};
  for (const auto& field : header) {
    std::string& value = head.headers[text::ascii_lower(std::string(field.name_string()))];
    value += (value.empty() ? "" : ", ") + std::string(field.value());
  }
  return head;
}

}  // namespace

bool Connections::close_one_idle() {
  const std::lock_guard lock(mutex);
  if (idle.empty()) return false;
  Connection& oldest = *idle.front();
  idle.pop_front();
  oldest.idle_place_.reset();
  asio::post(oldest.socket_.get_executor(), [weak = oldest.weak_from_this()] {
    const std::shared_ptr<Connection> self = weak.lock();
    if (self && self->is_idle_) self->close();
  });
  return true;
}

Connection::Connection(Socket socket, Connections& all)
    : socket_(std::move(socket)), all_(all), ticker_(socket_.get_executor()) {
  ++all_.open;
}

Connection::~Connection() {
  set_idle(false);
  end_request();
  --all_.open;
}

void Connection::start(bool is_surplus) {
  SocketError ignored;  // The first read finds a socket that has failed.
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket_.non_blocking(true, ignored);
  wake_ = [weak = weak_from_this(), executor = socket_.get_executor()] {
    asio::post(executor, [weak] {
      if (const std::shared_ptr<Connection> self = weak.lock()) self->pump();
    });
  };
  if (is_surplus) {
    refuse(503, fmt::format("the server has its limit of {} connections", all_.limits.connections));
  } else {
    read_head();
  }
  tick();
}

void Connection::read_head() {
  parser_.emplace();
  parser_->header_limit(most_head_bytes);
  parser_->body_limit(UINT64_MAX);  // Its check would come before the request could be screened.
  head_ = {};
  set_idle(true);
  allow_time_for(0);
  http::async_read_header(socket_, input_, *parser_,
                          [self = shared_from_this()](const SocketError& error, size_t) {
                            error ? self->on_read_error(error) : self->on_head();
                          });
}

void Connection::on_head() {
  head_ = head_of(parser_->get());
  keeps_alive_ = parser_->keep_alive();
  takes_chunks_ = parser_->get().version() >= 11;
  if (std::optional<HttpResponse> response = all_.handler->screen(head_))
    return respond(*std::move(response));
  if (parser_->content_length().value_or(0) > static_cast<uint64_t>(all_.limits.body_bytes))
    return refuse_large_body();
  is_unanswered_ = true;
  ++all_.unanswered;
  allow_time_for(0);
  if (!parser_->is_done()) input_.reserve(read_bytes);  // Beast reads as much as there is room for.
  if (text::ascii_lower(head_.header("expect").value_or("")) == "100-continue")
    return write("HTTP/1.1 100 Continue\r\n\r\n", &Connection::read_body);
  read_body();
}

void Connection::read_body() {
  const int64_t more = std::ssize(parser_->get().body()) - counted_bytes_;
  counted_bytes_ += more;
  deadline_ += std::chrono::microseconds(1s) * more / least_bytes_a_second;
  const int64_t total = all_.body_bytes += more;
  if (counted_bytes_ > all_.limits.body_bytes) return refuse_large_body();
  if (total > most_waiting_bodies * all_.limits.body_bytes)
    return refuse(503, "the server is reading too many large requests at once");
  if (parser_->is_done()) return on_body();
  http::async_read_some(socket_, input_, *parser_,
                        [self = shared_from_this()](const SocketError& error, size_t) {
                          error ? self->on_read_error(error) : self->read_body();
                        });
}

void Connection::on_body() {
  set_idle(false);
  deadline_ = Clock::time_point::max();
  input_.shrink_to_fit();
  HttpRequest request = head_;
  request.body = std::move(parser_->get().body());
  watch_client();
  // The worker does not keep the connection alive, so it can tell that the client has left.
  asio::post(
      *all_.workers, [weak = weak_from_this(), executor = socket_.get_executor(), &all = all_,
                      request = std::move(request), bytes = std::exchange(counted_bytes_, 0)] {
        HttpResponse response = weak.expired() ? HttpResponse() : all.handler->answer(request);
        all.body_bytes -= bytes;
        asio::post(executor, [weak, response = std::move(response)]() mutable {
          if (const std::shared_ptr<Connection> self = weak.lock())
            self->respond(std::move(response));
        });
      });
}

void Connection::on_read_error(const SocketError& error) {
  const SocketError ended = http::error::end_of_stream;
  if (error.category() != ended.category() || error == ended ||
      error == http::error::partial_message)
    return close();
  keeps_alive_ = false;
  if (error == http::error::header_limit)
    return refuse(431, fmt::format("the headers have more than {} bytes", most_head_bytes));
  refuse(400, "the request is not HTTP: " + error.message());
}

void Connection::refuse(int status, const std::string& message) {
  respond(all_.handler->refusal(status, message));
}

void Connection::refuse_large_body() {
  refuse(413, fmt::format("the request's body has more than {} bytes", all_.limits.body_bytes));
}

void Connection::respond(HttpResponse response) {
  if (!socket_.is_open()) return;
  set_idle(false);
  keeps_alive_ = keeps_alive_ && parser_->is_done() && (takes_chunks_ || !response.is_stream);
  response_ = std::move(response);
  pump();
}

void Connection::pump() {
  if (!response_ || is_writing_) return;
  HttpResponse& response = *response_;
  deadline_ = Clock::time_point::max();
  if (response.pending && response.pending->advance(response, wake_)) response.pending = nullptr;
  const bool is_complete = !response.pending;
  if (!response.is_stream && !is_complete) return;

  std::string bytes = std::exchange(has_sent_head_, true) ? "" : head_text();
  if (response.is_stream && takes_chunks_) {
    if (!response.body.empty())
      fmt::format_to(std::back_inserter(bytes), "{:x}\r\n{}\r\n", response.body.size(),
                     response.body);
    if (is_complete) bytes += "0\r\n\r\n";
  } else if (head_.method != "HEAD") {
    bytes += response.body;
  }
  response.body.clear();
  if (is_complete) return write(std::move(bytes), &Connection::on_sent);
  if (!bytes.empty()) write(std::move(bytes), &Connection::pump);
}

std::string Connection::head_text() {
  HttpResponse& response = *response_;
  all_.handler->before_sending(head_, response);
  response.headers["Connection"] = keeps_alive_ ? "keep-alive" : "close";
  if (response.is_stream && takes_chunks_) response.headers["Transfer-Encoding"] = "chunked";
  if (!response.is_stream && response.status != 204)
    response.headers["Content-Length"] = std::to_string(response.body.size());
  std::string text =
      fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                  std::string(http::obsolete_reason(http::int_to_status(response.status))));
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
  return text + "\r\n";
}

void Connection::write(std::string bytes, Step next) {
  output_ = std::move(bytes);
  is_writing_ = true;
  latest_write_ = Clock::now();
  allow_time_for(std::ssize(output_));
  asio::async_write(socket_, asio::buffer(output_),
                    [self = shared_from_this(), next](const SocketError& error, size_t) {
                      self->is_writing_ = false;
                      std::string().swap(self->output_);
                      error ? self->close() : ((*self).*next)();
                    });
}

void Connection::on_sent() {
  end_request();
  if (keeps_alive_) return read_head();
  SocketError ignored;
  std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
  deadline_ = Clock::now() + 5s;
  set_idle(true);
  linger();
}

void Connection::linger() {
  input_.clear();
  socket_.async_read_some(input_.prepare(read_bytes),
                          [self = shared_from_this()](const SocketError& error, size_t) {
                            error ? self->close() : self->linger();
                          });
}

void Connection::watch_client() {
  socket_.async_wait(Socket::wait_read, [self = shared_from_this(),
                                         number = number_](const SocketError& cancelled) {
    if (cancelled || number != self->number_) return;
    // A client may send its next request early.
    SocketError error;
    self->input_.commit(self->socket_.read_some(self->input_.prepare(read_bytes), error));
    const bool has_left = error && error != asio::error::would_block;
    has_left || self->input_.size() > 16 * read_bytes ? self->close() : self->watch_client();
  });
}

void Connection::tick() {
  if (!socket_.is_open()) return;
  if (Clock::now() > deadline_) return close();
  if (response_ && response_->is_stream && !is_writing_ && Clock::now() > latest_write_ + 2s) {
    response_->body += ":\n\n";  // A comment, so that proxies and clients go on waiting.
    pump();
  }
  ticker_.expires_after(1s);
  ticker_.async_wait([self = shared_from_this()](const SocketError&) { self->tick(); });
}

void Connection::allow_time_for(int64_t bytes) {
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(all_.limits.timeout) +
              std::chrono::seconds(bytes / least_bytes_a_second);
}

void Connection::set_idle(bool is_idle) {
  is_idle_ = is_idle;
  const std::lock_guard lock(all_.mutex);
  if (idle_place_) all_.idle.erase(*std::exchange(idle_place_, std::nullopt));
  if (is_idle) idle_place_ = all_.idle.insert(all_.idle.end(), this);
}

void Connection::end_request() {
  ++number_;
  response_.reset();
  has_sent_head_ = false;
  all_.body_bytes -= std::exchange(counted_bytes_, 0);
  if (std::exchange(is_unanswered_, false)) --all_.unanswered;
}

void Connection::close() {
  SocketError ignored;
  std::ignore = socket_.close(ignored);
  ticker_.cancel();
  set_idle(false);
  end_request();
}

}  // namespace lanewise::server
