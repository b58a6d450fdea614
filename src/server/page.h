#pragma once

#include <optional>
#include <string_view>

#include "server/http/message.h"

namespace lanewise::server {

/// The file of the chat page at that path, if there is one. The build embeds the folder page/.
std::optional<HttpResponse> page_file(std::string_view path);

}  // namespace lanewise::server
