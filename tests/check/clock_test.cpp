#include "backends/check/clock.h"

#include <map>
#include <random>

#include <gtest/gtest.h>

namespace lanewise::check {
namespace {

TEST(Clock, JoinsLikeAMapOfMaxima) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> keys{0, 1, ~uint64_t{0}};
  while (keys.size() < 60) keys.push_back(random() >> (random() % 64));
  std::vector<Clock> clocks(8);
  std::vector<std::map<uint64_t, uint32_t>> models(8);
  for (uint32_t round = 0; round < 3000; ++round) {
    const size_t to = random() % 8;
    const size_t from = random() % 8;
    if (round % 3 == 0) {
      const uint64_t key = keys[random() % keys.size()];
      const auto time = static_cast<uint32_t>(random() % (round + 1));
      clocks[from] = {key, time};
      models[from] = {{key, time}};
    }
    clocks[to].join(clocks[from]);
    for (const auto& [key, time] : models[from]) models[to][key] = std::max(models[to][key], time);
    for (const size_t which : {to, from}) {
      for (const uint64_t key : keys) ASSERT_EQ(clocks[which][key], models[which][key]) << round;
    }
  }
}

}  // namespace
}  // namespace lanewise::check
