#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

// What the HTTP layer and its handler give each other.

namespace lanewise::server {

struct HttpRequest {
  /// Takes a name in lower case. The values of a repeated header are joined with commas.
  std::optional<std::string_view> header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }

  std::string method;
  std::string path;  ///< Without the query.
  std::map<std::string, std::string> headers;
  std::string body;
};

class Pending;

struct HttpResponse {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  /// Whether the body is server-sent events, which go out as they come. Otherwise nothing is sent
  /// until the response is complete, so its status may still change.
  bool is_stream = false;
  std::shared_ptr<Pending> pending;  ///< Null if the response is complete.
};

/// Work that completes a response over time. It is destroyed as soon as the client has left.
class Pending {
 public:
  virtual ~Pending() = default;

  /// Adds what is ready, without waiting, and gives whether that completes the response. If not,
  /// any thread calls `wake` once there is more.
  virtual bool advance(HttpResponse& response, const std::function<void()>& wake) = 0;
};

/// Several threads call it at once. All but `answer` must be quick.
class Handler {
 public:
  virtual ~Handler() = default;

  /// Sees a request before its body is read. It gives the response, unless that needs the body.
  virtual std::optional<HttpResponse> screen(const HttpRequest& head) = 0;
  virtual HttpResponse answer(const HttpRequest& request) = 0;
  /// The response for a request that is not HTTP, or is past a limit.
  virtual HttpResponse refusal(int status, const std::string& message) = 0;
  /// Sees each response just before its head is sent.
  virtual void before_sending(const HttpRequest& head, HttpResponse& response) = 0;
};

}  // namespace lanewise::server
