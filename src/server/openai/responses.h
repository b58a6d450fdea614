#pragma once

#include <memory>

#include "server/openai/task.h"

namespace lanewise::server {

/// `response` has the members that repeat the request. The writer adds the rest.
std::unique_ptr<ReplyWriter> make_response_writer(Json response, const ServedModel& model,
                                                  bool is_stream);

}  // namespace lanewise::server
