#include "server/access.h"

#include <algorithm>
#include <utility>

#include <arpa/inet.h>

#include "base/fail.h"
#include "server/openai/api_error.h"
#include "text/unicode/utf8.h"

namespace lanewise::server {
namespace {

/// As in "localhost:8000" or "[::1]".
struct Authority {
  explicit Authority(std::string_view text) : name(text::ascii_lower(text)) {
    const size_t colon = name.find_last_not_of("0123456789");
    if (colon == std::string::npos || name[colon] != ':') return;
    port = name.substr(colon + 1);
    name.resize(colon);
  }

  bool is_loopback() const {
    in_addr address{};
    return name == "localhost" || name == "[::1]" ||
           (inet_pton(AF_INET, name.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
  }

  std::string name;
  std::string port;
};

/// Whether the origin is that of the server's own page.
bool is_own_origin(std::string_view origin, const Authority& host) {
  if (!origin.starts_with("http://") && !origin.starts_with("https://")) return false;
  const Authority from(origin.substr(origin.find("//") + 2));
  return from.port == host.port &&
         (from.name == host.name || (from.is_loopback() && host.is_loopback()));
}

bool is_same_key(std::string_view given, std::string_view key) {
  volatile size_t difference = given.size() ^ key.size();
  for (size_t i = 0; i < given.size(); ++i)
    difference = difference | static_cast<uint8_t>(given[i] ^ key[i % key.size()]);
  return difference == 0;
}

}  // namespace

Access::Access(AccessOptions options, bool is_loopback)
    : options_(std::move(options)), is_loopback_(is_loopback) {
  if (!is_loopback && options_.api_keys.empty() && !options_.allows_no_key) {
    refuse(
        "an address other than loopback needs an API key: give --api-key, --api-key-file or "
        "LANEWISE_API_KEY, or else --no-api-key to let in anyone who can reach it");
  }
  for (const std::string& key : options_.api_keys) {
    if (key.empty() || !std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; }))
      refuse("an API key must be one or more printable ASCII characters, without spaces");
  }
  for (std::string& origin : options_.origins) {
    origin = text::ascii_lower(origin.substr(0, origin.find_last_not_of('/') + 1));
    const size_t scheme = origin.find("://");
    if (origin != "*" && (scheme == std::string::npos || origin.rfind('/') != scheme + 2))
      refuse("the origin '{}' must be like https://example.com:8443, or be *", origin);
  }
  for (std::string& host : options_.hosts) host = Authority(host).name;
}

bool Access::lists_origin(std::string_view origin) const {
  return std::ranges::count(options_.origins, "*") > 0 ||
         std::ranges::count(options_.origins, text::ascii_lower(origin)) > 0;
}

void Access::check_site(const HttpRequest& request) const {
  // A browser always sends the header.
  const Authority host(request.header("host").value_or("localhost"));
  if (is_loopback_ && !host.is_loopback() && std::ranges::count(options_.hosts, host.name) == 0) {
    throw ApiError(403, "the Host header does not name this machine; see --allow-host", "",
                   "host_not_allowed");
  }
  const auto origin = request.header("origin");
  if (origin && !is_own_origin(*origin, host) && !lists_origin(*origin)) {
    throw ApiError(403, "pages of that origin may not use this server; see --allow-origin", "",
                   "origin_not_allowed");
  }
}

void Access::check_key(const HttpRequest& request) const {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = request.header("authorization").value_or("");
  const bool is_bearer = text::ascii_lower(header.substr(0, scheme.size())) == scheme;
  const std::string_view given = is_bearer ? header.substr(scheme.size()) : "";
  bool is_known = options_.api_keys.empty();
  for (const std::string& key : options_.api_keys) is_known |= is_same_key(given, key);
  if (is_known) return;
  throw ApiError(401,
                 is_bearer ? "the API key is wrong"
                           : "this server needs an API key, as 'Authorization: Bearer KEY'",
                 "", "invalid_api_key");
}

void Access::add_cors_headers(const HttpRequest& request, HttpResponse& response) const {
  const auto origin = request.header("origin");
  if (!origin || !lists_origin(*origin)) return;
  response.headers["Access-Control-Allow-Origin"] = *origin;
  response.headers["Vary"] = "Origin";
  if (request.method != "OPTIONS") return;
  response.headers["Access-Control-Allow-Methods"] = "GET, POST";
  response.headers["Access-Control-Allow-Headers"] =
      request.header("access-control-request-headers").value_or("authorization, content-type");
  response.headers["Access-Control-Max-Age"] = "600";
}

}  // namespace lanewise::server
