#include "base/hash.h"

#include <fmt/format.h>

#include "base/arithmetic.h"

namespace lanewise {

std::string digest(std::string_view bytes) {
  constexpr Uint128 prime = (Uint128{1} << 88) + 0x13b;
  Uint128 hash = (Uint128{0x6c62272e07bb0142} << 64) + 0x62b821756295c58d;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * prime;
  return fmt::format("{:016x}{:016x}", static_cast<uint64_t>(hash >> 64),
                     static_cast<uint64_t>(hash));
}

}  // namespace lanewise
