#pragma once

#include <cstddef>
#include <string>

// What the operating system says of this machine.

namespace lanewise::cpu {

std::string processor_name();

}  // namespace lanewise::cpu
