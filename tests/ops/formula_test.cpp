#include <memory>

#include <lanewise/ops/elementwise.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

TEST(Formulas, AreTracedOnceForAllLengthsAndNumbersAndThenLetGoOfWhatTheyCaptured) {
  const Device device = Device::open_default();
  const auto traces = std::make_shared<int>(0);
  {
    const Formula scaled([traces](const Val& x, const Val& factor) {
      ++*traces;
      return x * factor;
    });
    const auto last_of = [&](int length, int factor) {
      Commands commands(device);
      const Tensor y = elementwise(commands, scaled, {upload(counting(length)), factor});
      commands.submit();
      return y.to_vector<int32_t>().back();
    };
    EXPECT_EQ(last_of(10, 2), 18);
    const int at_first = *traces;
    EXPECT_EQ(last_of(70'001, 3), 210'000);
    EXPECT_EQ(*traces, at_first);
  }
  device.synchronize();
  EXPECT_EQ(traces.use_count(), 1);
}

}  // namespace
}  // namespace lanewise
