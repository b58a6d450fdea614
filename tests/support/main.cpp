#include <cstdlib>

#include <gmock/gmock.h>

#include "base/environment.h"
#include "support/metal.h"

// libLLVM is not instrumented, so the thread sanitizer sees it make its lazy singletons, but not
// the atomics that publish them. NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "race:libLLVM";
}

int main(int argc, char** argv) {
  // Tests leave the user's kernel cache alone, also when they are not started by CTest.
  setenv("LANEWISE_CACHE_DIR", LANEWISE_TEST_CACHE_DIR, /*replace=*/0);
  if (lanewise::environment("LANEWISE_DEVICE") == "metal") lanewise::load_metal_stand_in();
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
