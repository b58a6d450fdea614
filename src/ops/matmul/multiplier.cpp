#include "ops/matmul/multiplier.h"

#include "base/fail.h"

namespace lanewise::ops {

void multiply(Commands& commands, const Product& /*product*/) {
  fail(ErrorCode::unsupported, "matmul: there is no kernel for {}", commands.device().name());
}

}  // namespace lanewise::ops
