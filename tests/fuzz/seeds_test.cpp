// The fuzzer's checks, run without libFuzzer on its seeds and on their nearest neighbours.

#include <new>

#include <gtest/gtest.h>

#include <lanewise/base/error.h>

#include "fuzz/reader.h"

namespace lanewise::fuzz {
namespace {

TEST(Readers, LoadTheirSeedsButNoPartOfOne) {
  for (const Reader& reader : readers()) {
    ASSERT_FALSE(reader.seeds().empty()) << reader.name;
    for (const std::string& seed : reader.seeds()) {
      EXPECT_TRUE(reader.check(seed)) << seed;
      // The start of a template is a template too, and that of a reply is a reply.
      if (reader.name == "template" || reader.name == "reply") continue;
      for (size_t size = 0; size < seed.size(); ++size) {
        ASSERT_FALSE(reader.check(seed.substr(0, size))) << size << " bytes of " << seed;
      }
    }
  }
}

TEST(Readers, KeepTheirPropertiesWhenAByteOfASeedChanges) {
  for (const Reader& reader : readers()) {
    for (const std::string& seed : reader.seeds()) {
      for (size_t at = 0; at < seed.size(); ++at) {
        std::string changed = seed;
        changed[at] = at % 2 == 0 ? '9' : '\x80';
        ASSERT_NO_THROW(reader.check(changed)) << "at " << at << " of " << seed;
      }
    }
  }
}

TEST(FuzzChecks, CatchALargeAllocationAWrongCodeAndAnUnsafeMessage) {
  std::string kept;
  EXPECT_THROW(is_accepted(100, [&] { kept.resize(3 << 20); }), std::bad_alloc);
  EXPECT_THROW(is_accepted(100, [] { throw Error(ErrorCode::internal, ""); }), Error);
  EXPECT_THROW(is_accepted(100, [] { throw Error(ErrorCode::bad_format, "\x1b"); }),
               std::logic_error);
}

}  // namespace
}  // namespace lanewise::fuzz
