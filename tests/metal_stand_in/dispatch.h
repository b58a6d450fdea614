#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "metal_stand_in/resources.h"

namespace lanewise::stand_in {

struct Size {
  UInteger width, height, depth;
};

/// An encoder's state at one dispatch.
struct Dispatch {
  struct Binding {
    std::shared_ptr<Buffer> buffer;  ///< Null for bytes.
    UInteger offset = 0;
    std::vector<std::byte> bytes;
  };

  /// The rule of Metal's that it breaks, if any.
  std::optional<std::string> objection() const;
  /// Gives the rule that its threads broke, if any.
  std::optional<std::string> run() const;

  std::shared_ptr<Pipeline> pipeline;
  std::map<UInteger, Binding> bindings;
  UInteger threadgroup_bytes = 0;
  Size groups{};
  Size threads{};
};

}  // namespace lanewise::stand_in
