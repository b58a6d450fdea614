#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

namespace lanewise::differential {

/// Random choices that are the same with every compiler and standard library (SplitMix64).
///
/// C++ leaves the order of operands open, so an expression may hold only one call that throws dice,
/// unless `&&`, `||`, `?:` or braces put them in order.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  int below(int64_t limit) { return static_cast<int>(bits() % static_cast<uint64_t>(limit)); }
  /// Both ends included.
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int count) { return below(count) == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

 private:
  uint64_t state_;
};

}  // namespace lanewise::differential
