#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <lanewise/engine/request.h>

// The JSON lines that `lanewise generate` writes.

namespace lanewise::cli {

/// Which prompt a result belongs to.
struct Origin {
  int64_t line = 1;
  std::string id;  ///< As JSON, or empty.
};

/// A line for each completion of a request that has ended. Throws if it has failed.
std::string result_lines(const Origin& origin, const Request& request, const Tokenizer& tokenizer,
                         bool has_logprobs);
std::string error_line(const Origin& origin, std::string_view message);

}  // namespace lanewise::cli
