#include <cstdlib>

#include <gmock/gmock.h>

int main(int argc, char** argv) {
  // Tests leave the user's kernel cache alone, also when they are not started by CTest.
  setenv("LANEWISE_CACHE_DIR", LANEWISE_TEST_CACHE_DIR, /*replace=*/0);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
