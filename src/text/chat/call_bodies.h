#pragma once

#include <memory>
#include <string>
#include <vector>

#include "text/chat/markup_match.h"
#include "text/chat/tools.h"

namespace lanewise::text {

/// Reads the body of one call, and turns its arguments into a JSON object.
class CallBody {
 public:
  virtual ~CallBody() = default;

  /// It writes nothing until it is sure that this is a call, and `tool` is known.
  virtual Step add(char c, std::string& json) = 0;
  /// Completes the object, which it has begun, where the body has failed or was broken off.
  virtual void close(std::string& json) = 0;

  const Tool* tool = nullptr;
};

// The arguments of these must outlive the result.

std::unique_ptr<CallBody> object_body(const CallFormat& format, const Tool& tool);
std::unique_ptr<CallBody> envelope_body(const CallFormat& format, const std::vector<Tool>& tools);
std::unique_ptr<CallBody> tagged_body(const ParameterTags& tags, const Tool& tool);

}  // namespace lanewise::text
