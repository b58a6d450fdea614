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

int Tuning::multiple(std::string_view name, int otherwise, int step, int least, int most) const {
  const int64_t value = commands_ != nullptr ? commands_->tuning(name, otherwise) : otherwise;
  if (value != otherwise && (value % step != 0 || value < least || value > most)) {
    refuse("the tuning {} is {}, but must be a multiple of {} from {} to {}", name, value, step,
           least, most);
  }
  return static_cast<int>(value);
}

MatrixUnit Tuning::matrix_unit(DType dtype, bool may_be_async) const {
  if (!target_.simt) return simt() ? MatrixUnit::fma : MatrixUnit::wide_fma;
  if (get("matrix_units", 1) == 0) return MatrixUnit::fma;
  const MatrixUnit best = best_matrix_unit(target_, dtype);
  return may_be_async && get("async_units", 1) != 0 ? best : std::min(best, MatrixUnit::mma);
}

}  // namespace lanewise::ops
