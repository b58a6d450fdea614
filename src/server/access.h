#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/http/message.h"

namespace lanewise::server {

struct AccessOptions {
  std::vector<std::string> api_keys;  ///< If there are any, a request needs one of them.
  bool allows_no_key = false;         ///< On an address other than loopback.
  std::vector<std::string> origins;   ///< Of other sites whose pages may call, or "*" for all.
  std::vector<std::string> hosts;     ///< Other names of a server on loopback, such as a proxy's.
};

/// Decides who may use the server. Any web page can make a browser send requests to loopback, and
/// can point its own name there, so both `Origin` and `Host` are checked.
class Access {
 public:
  /// Throws `invalid_argument` for a bad key or origin, and if the server would be open to the
  /// network without that being asked for.
  Access(AccessOptions options, bool is_loopback);

  /// Throws a 403 for a foreign `Host` or `Origin`.
  void check_site(const HttpRequest& request) const;
  /// Throws a 401. The time that it takes does not depend on how much of a key is right.
  void check_key(const HttpRequest& request) const;
  /// Adds none unless the request's origin was listed.
  void add_cors_headers(const HttpRequest& request, HttpResponse& response) const;

 private:
  bool lists_origin(std::string_view origin) const;

  AccessOptions options_;
  bool is_loopback_;
};

}  // namespace lanewise::server
