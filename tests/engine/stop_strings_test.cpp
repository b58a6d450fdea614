#include "engine/stop_strings.h"

#include <random>
#include <vector>

#include <gtest/gtest.h>

namespace lanewise::engine {
namespace {

/// The text before the first stop string to end, found a byte at a time.
std::string before_stop(const std::string& text, const std::vector<std::string>& strings) {
  for (size_t end = 1; end <= text.size(); ++end) {
    size_t longest = 0;
    for (const std::string& each : strings) {
      if (text.substr(0, end).ends_with(each)) longest = std::max(longest, each.size());
    }
    if (longest > 0) return text.substr(0, end - longest);
  }
  return text;
}

TEST(StopStrings, HoldBackOnlyWhatMayBecomeOne) {
  const std::vector<std::string> strings{"ne tw"};
  StopStrings stop(strings);
  EXPECT_EQ(stop.add("one"), "o");
  EXPECT_EQ(stop.add("s, one"), "nes, o");
  EXPECT_EQ(stop.add(" two"), "");
  EXPECT_TRUE(stop.has_matched());
  EXPECT_EQ(stop.finish(), "");
}

TEST(StopStrings, GiveTheSameTextHoweverItIsCut) {
  std::mt19937 random(0);  // NOLINT(cert-msc51-cpp,cert-msc32-c,bugprone-random-generator-seed)
  const auto letters = [&](size_t count) {
    std::string text;
    while (text.size() < count) text += static_cast<char>('a' + random() % 3);
    return text;
  };
  for (int round = 0; round < 3000; ++round) {
    const std::vector<std::string> strings{letters(2 + random() % 4), letters(2 + random() % 4)};
    const std::string text = letters(20);
    StopStrings stop(strings);
    std::string passed;
    for (size_t at = 0, size = 0; at < text.size() && !stop.has_matched(); at += size) {
      size = 1 + random() % 6;
      passed += stop.add(text.substr(at, size));
    }
    ASSERT_EQ(passed + stop.finish(), before_stop(text, strings)) << text;
  }
}

}  // namespace
}  // namespace lanewise::engine
