#include "ops/tuning.h"

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::ops {

int Tuning::size(std::string_view name, int otherwise, int least, int most) const {
  const int64_t value = commands_ != nullptr ? commands_->tuning(name, otherwise) : otherwise;
  if (value != otherwise && (!is_power_of_two(value) || value < least || value > most)) {
    refuse("the tuning {} is {}, but must be a power of two from {} to {}", name, value, least,
           most);
  }
  return static_cast<int>(value);
}

}  // namespace lanewise::ops
