#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backends/metal/api.h"
#include "backends/metal/buffers.h"
#include "backends/metal/pipeline.h"

namespace lanewise::metal {

/// A launch in Metal's terms. All that can be refused has been by the time that one is made,
/// because an encoder cannot be abandoned.
struct Dispatch {
  struct View {
    Place place;
    runtime::ByteRange bytes;
    bool is_written = false;
  };

  const Pipeline* pipeline = nullptr;
  std::vector<View> views;           ///< By buffer slot.
  std::vector<std::byte> arguments;  ///< The struct in the slot after them.
  Size groups;
  UInteger threads = 0;
  UInteger shared_bytes = 0;
};

/// Dispatches run side by side, with a barrier only where one reads or writes what an earlier one
/// writes, or writes what it reads. The fence orders them all after its last update, if `waits`,
/// and is then updated.
void encode(Id command_buffer, std::span<const Dispatch> dispatches, Id fence, bool waits);

}  // namespace lanewise::metal
