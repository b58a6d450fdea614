#include "server/page.h"

#include <array>
#include <string>

namespace lanewise::server {
namespace {

using namespace std::string_view_literals;

struct PageFile {
  std::string_view name;
  std::string_view content;
};

constexpr auto page_files = std::to_array<PageFile>({
#include "page_files.inc"
});

std::string type_of_file(std::string_view name) {
  if (name.ends_with(".svg")) return "image/svg+xml";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".js") ? "text/javascript; charset=utf-8" : "text/html; charset=utf-8";
}

/// Even if a model's text became markup, it could neither run a script nor reach another site.
constexpr const char* page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

}  // namespace

std::optional<HttpResponse> page_file(std::string_view path) {
  for (const auto& [name, content] : page_files) {
    if (path != (name == "index.html" ? "/" : "/page/" + std::string(name))) continue;
    return HttpResponse{.headers = {{"Content-Type", type_of_file(name)},
                                    {"Content-Security-Policy", page_policy},
                                    {"Referrer-Policy", "no-referrer"}},
                        .body = std::string(content)};
  }
  return std::nullopt;
}

}  // namespace lanewise::server
