#pragma once

#include <cmath>
#include <random>

#include "suite/harness/case.h"

// Cases drawn at random from all that an op accepts. The seeds are fixed, and a failure names the
// case in full.

namespace lanewise::suite {

/// Uses the engine's own numbers, as the standard distributions differ between libraries.
class Draw {
 public:
  explicit Draw(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  int64_t below(int64_t bound) { return static_cast<int64_t>(bits() % bound); }
  bool coin() { return below(2) == 1; }
  double real(double low, double high) { return low + (high - low) * (bits() >> 11) * 0x1p-53; }

  template <class Choices>
  auto from(const Choices& choices) {
    return choices[below(std::ssize(choices))];
  }

  /// As likely to be from 1 to 10 as from 10 to 100.
  int64_t up_to(int64_t most) { return static_cast<int64_t>(std::pow(most + 1, real(0, 1))); }

  Dims shuffled(Dims values) {
    for (int i = values.size(); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
    return values;
  }

  Dims shape(int64_t room = 200'000) {
    Dims extents;
    for (int64_t rank = 1 + below(4); rank > 0; --rank) {
      extents.push_back(up_to(room));
      room /= extents.back();
    }
    return shuffled(extents);
  }

  int axis_of(const Dims& shape) {
    return static_cast<int>(below(2 * shape.size())) - shape.size();
  }
  Layout input() { return coin() ? Layout::contiguous : from(input_views); }
  Layout output() { return coin() ? Layout::contiguous : from(output_views); }
  Data data() { return coin() ? data::random() : from(data::hard_to_order()); }

  /// Each variant is forced in half the cases.
  Tuning tuning(const std::map<std::string, std::vector<int64_t>>& variants) {
    Tuning forced = from(kernel_forms());
    for (const auto& [name, values] : variants) {
      if (coin()) forced[name] = from(values);
    }
    return forced;
  }

 private:
  std::mt19937_64 engine_;
};

void check_drawn(Case (*draw_case)(Draw&),
                 const std::map<std::string, std::vector<int64_t>>& variants = {},
                 int quick_count = 24);

}  // namespace lanewise::suite
