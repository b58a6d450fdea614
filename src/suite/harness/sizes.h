#pragma once

#include <array>
#include <cstdint>

namespace lanewise::suite {

/// Lengths at which kernels go wrong: 1, primes, and powers of two with their neighbours.
inline constexpr std::array<int64_t, 31> awkward_lengths{
    1,   2,   3,    7,    31,   32,   33,   61,   127,  128,  129,  255,  256,   257,   509,   511,
    513, 997, 1023, 1024, 1025, 2047, 2049, 4095, 4096, 4097, 8191, 8193, 16385, 65537, 100003};

/// One for each way in which a team or a group can hold a row, aligned or not.
inline constexpr std::array<int64_t, 9> row_lengths{1, 7, 64, 72, 509, 1024, 2304, 2880, 4097};

/// A little more than an i32 can count, and odd.
inline constexpr int64_t past_i32 = (int64_t{1} << 31) + 4099;

}  // namespace lanewise::suite
