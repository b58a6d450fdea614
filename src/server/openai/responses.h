#pragma once

#include <memory>
#include <string>

#include "server/openai/task.h"

namespace lanewise::server {

/// `members` is the text of the response's members that repeat the request. They may be large, and
/// the writer runs on an event loop, so it only copies them.
std::unique_ptr<ReplyWriter> make_response_writer(std::string members, const ServedModel& model,
                                                  bool is_stream);

}  // namespace lanewise::server
