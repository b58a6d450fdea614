#include "ops/random/squares.h"

#include <lanewise/dsl.h>

namespace lanewise::ops {

Val squares(const Val& key, const Val& first_counter, int count, int stride) {
  const Val y = first_counter * key + iota(u64, count) * stride * key;
  const Val z = y + key;
  const Val first = rotate_left(y * y + y, 32);
  const Val second = rotate_left(first * first + z, 32);
  const Val third = rotate_left(second * second + y, 32);
  return cast((third * third + z) >> 32, u32);
}

}  // namespace lanewise::ops
