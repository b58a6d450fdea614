#pragma once

#include <filesystem>

namespace lanewise {

/// The file of the running program, for tests that start it again.
std::filesystem::path this_program();

}  // namespace lanewise
