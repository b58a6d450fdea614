#include "ops/argmax/winner.h"

#include <lanewise/dsl.h>
#include <lanewise/tile/sort_key.h>

namespace lanewise::ops {

Val winning_key(const Val& number, bool least) {
  const DType dtype = number.dtype();
  const Val key = equating_key(number);
  if (!least) return cast(key, winning_key_type(dtype));
  const Val is_nan = is_float(dtype) ? key == highest_value(key.dtype()) : Val(false);
  return cast(select(is_nan, key, ~key), winning_key_type(dtype));
}

IndexMap::IndexMap(Kernel& k, const ExtremeSpec& spec) : dtype_(spec.indices_dtype) {
  if (!spec.maps_indices) return;
  earlier_.emplace(k.in("earlier", i64, {.rank = spec.rank, .layout = Layout::strided}));
  span_.emplace(k.scalar("span", i64));
}

Val IndexMap::index_of(const Val& position, const Val& row) const {
  return earlier_ ? mapped(position, earlier_->row(row).load(position)) : cast(position, dtype_);
}

Val IndexMap::index_of(const Val& position, const Val& matrix, const Val& column) const {
  if (!earlier_) return cast(position, dtype_);
  return mapped(position, earlier_->row(matrix, 2)[position].load(column));
}

Val IndexMap::mapped(const Val& position, const Val& earlier) const {
  return cast(cast(position, i64) * *span_ + earlier, dtype_);
}

}  // namespace lanewise::ops
