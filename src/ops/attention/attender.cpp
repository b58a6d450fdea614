#include "ops/attention/attender.h"

#include "base/fail.h"

namespace lanewise::ops {

void attend(Commands& commands, const Tensor& /*q*/, const Tensor& /*k*/, const Tensor& /*v*/,
            const Tensor& /*out*/, const AttentionOptions& /*options*/) {
  fail(ErrorCode::unsupported, "attention: there is no kernel for {}", commands.device().name());
}

}  // namespace lanewise::ops
