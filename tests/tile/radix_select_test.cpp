#include <map>

#include <lanewise/tile/radix_select.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

constexpr int key_bits = 20;  // No whole number of digits, so the last overlaps.

/// A thread for each key, and a group for each wanted amount.
void weighted_select(Kernel& k, int threads) {
  k.threads(threads);
  const Val key = k.in("keys", u32).load(thread_id());
  const Val amount = k.in("amounts", u64).load(thread_id());
  Var wanted = k.in("wanted", u64).load(group_id());
  const View found = k.out("found", u32);
  const RadixSelect radix(key_bits, u64);
  Var prefix = Val(u32, 0);
  for (const Val round : range(radix.shape().rounds())) {
    radix.add(key, round, amount, radix.matches(key, prefix, round));
    const RadixDigit digit =
        radix.narrow(radix.take_bins(), prefix, round, [&](const Val&) { return wanted.get(); });
    prefix = digit.prefix;
    wanted = digit.wanted;
  }
  found.store(group_id(), prefix, {.mask = thread_id() == 0});
}

TEST(RadixSelect, FindsTheKeyAtWhichTheSumReachesAnAmount) {
  for (const int threads : {32, 64}) {
    std::vector<uint32_t> keys;
    std::vector<uint64_t> amounts;
    std::map<uint32_t, uint64_t> sums;
    for (const int32_t number : random_below(40, threads, 1)) {
      keys.push_back(number % 3 << 18 | number * 37);
      amounts.push_back(uint64_t{0xc0000001} * (number + 1));  // Their low words carry.
      sums[keys.back()] += amounts.back();
    }
    // The first and the last amount that fall to each key.
    std::vector<uint64_t> wanted;
    std::vector<uint32_t> expected;
    uint64_t before = 0;
    for (const auto& [key, amount] : sums) {
      wanted.insert(wanted.end(), {before + 1, before + amount});
      expected.insert(expected.end(), 2, key);
      before += amount;
    }
    const Tensor found = poisoned(u32, {std::ssize(wanted)});
    launch([&](Kernel& k) { weighted_select(k, threads); }, {found.size()},
           {{"keys", upload(keys)},
            {"amounts", upload(amounts)},
            {"wanted", upload(wanted)},
            {"found", found}});
    EXPECT_EQ(found.to_vector<uint32_t>(), expected) << threads;
  }
}

TEST(RadixSelect, RefusesAGroupThatIsNoPowerOfTwo) {
  const auto trace = [] {
    launch([](Kernel& k) { weighted_select(k, 96); }, {1}, {{"found", poisoned(u32, {1})}});
  };
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, trace), HasSubstr("a power of two from 32"));
}

}  // namespace
}  // namespace lanewise
