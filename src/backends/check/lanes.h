#pragma once

#include <bit>
#include <cstdint>

#include <lanewise/ir/target.h>

namespace lanewise::check {

/// A set of a subgroup's lanes, with a bit for each.
using Lanes = uint32_t;

constexpr Lanes only(int lane) { return Lanes{1} << lane; }
constexpr Lanes first_lanes(int count) {
  return count >= subgroup_size ? ~Lanes{0} : only(count) - 1;
}
constexpr bool has(Lanes lanes, int lane) { return (lanes & only(lane)) != 0; }
constexpr int lowest(Lanes lanes) { return std::countr_zero(lanes); }
constexpr int highest(Lanes lanes) { return subgroup_size - 1 - std::countl_zero(lanes); }

/// For `for (const int lane : EachLane{lanes})`.
struct EachLane {
  Lanes rest;

  EachLane begin() const { return *this; }
  EachLane end() const { return {0}; }
  int operator*() const { return lowest(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const EachLane&) const = default;
};

}  // namespace lanewise::check
