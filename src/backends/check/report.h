#pragma once

#include <string>
#include <string_view>

#include "backends/check/state.h"

namespace lanewise::check {

/// A fault, written like a compiler's error.
class Report {
 public:
  /// `fault` is the kind of fault and what it concerns, and `instruction` gives the line.
  Report(const Run& run, int instruction, std::string_view fault);

  /// Adds what a thread does, with its line of source and that line's callers.
  Report& add(const Actor& actor, std::string_view deed);
  Report& note(std::string_view text);
  Error error() const;
  [[noreturn]] void raise() const { throw error(); }

 private:
  int origin_of(int instruction) const;

  const Run& run_;
  std::string text_;
};

/// As in "shared array 'tile'".
std::string name_of(const ir::Symbol& symbol);

/// As in "loads" or "atomically updates". `writes` tells the two ends of a copy apart.
std::string_view verb_of(ir::Op access, bool writes);

/// The name by which a kernel calls the op.
std::string_view call_of(ir::Op op);

}  // namespace lanewise::check
