#pragma once

#include <string>
#include <vector>

namespace lanewise {

/// Runs a program from the PATH, with no shell, and says whether it succeeded. All that it prints
/// goes to the file `log`, or without one to standard error. Throws `unavailable` if it cannot
/// start.
bool run_program(std::vector<std::string> words, const std::string& log = "");

}  // namespace lanewise
