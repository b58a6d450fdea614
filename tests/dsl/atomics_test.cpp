#include <algorithm>
#include <cmath>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

constexpr int threads = 70;

/// Runs `body` on the view "cells" itself in 4 groups, or in one group on a shared copy of it.
/// Gives each thread's result.
std::vector<Bits> update_cells(const Tensor& cells, bool in_shared,
                               const std::function<Val(const View&)>& body) {
  const int groups = in_shared ? 1 : 4;
  const Tensor results = poisoned(cells.dtype(), {groups * threads});
  const auto kernel = [&](Kernel& k) {
    k.threads(threads);
    const View global = k.inout("cells", cells.dtype());
    const View out = k.out("results", cells.dtype());
    if (!in_shared) return out.store(global_id(), body(global));
    const View shared = k.shared("shared", cells.dtype(), {cells.size()});
    const Val owns_one = thread_id() < cells.size();
    when(owns_one, [&] { shared.store(thread_id(), global.load(thread_id())); });
    barrier();
    out.store(global_id(), body(shared));
    barrier();
    when(owns_one, [&] { global.store(thread_id(), shared.load(thread_id())); });
  };
  launch(kernel, {groups}, {{"cells", cells}, {"results", results}});
  return download_bits(results);
}

std::vector<DType> atomic_dtypes(std::vector<DType> dtypes) {
  if (!Device::open_default().target().has_64_bit_atomics)
    std::erase_if(dtypes, [](DType dtype) { return size_of(dtype) == 8; });
  return dtypes;
}

MemoryOrder or_relaxed(MemoryOrder order) {
  return Device::open_default().target().has_ordered_atomics ? order : MemoryOrder::relaxed;
}

class Atomics : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(On, Atomics, testing::Bool(),
                         [](const auto& test) { return test.param ? "shared" : "view"; });

TEST_P(Atomics, CombineTheValuesOfActiveThreads) {
  for (const DType dtype : atomic_dtypes({i32, u32, i64, u64})) {
    std::vector<Bits> expected{5, 5, 5, wrapped(dtype, -1), 0, 5};
    const Tensor cells = upload_bits(dtype, expected);
    const Bits spread = wrapped(dtype, 0x9e3779b97f4a7c14);
    const auto combine_all = [&](const View& view) {
      const Val id = cast(global_id(), dtype);
      const Val value = id * cast(spread, dtype) | 2;
      when(id % 3 != 0, [&] {
        for (int i = 0; i < 6; ++i) view.atomic_combine(i, value, static_cast<Combine>(i));
      });
      return id;
    };
    const size_t count = update_cells(cells, GetParam(), combine_all).size();
    for (Bits id = 0; id < count; ++id) {
      if (id % 3 == 0) continue;
      const Bits value = wrapped(dtype, id * spread) | 2;
      expected[0] = wrapped(dtype, expected[0] + value);
      if (std::is_lt(compare(dtype, value, expected[1]))) expected[1] = value;
      if (std::is_gt(compare(dtype, value, expected[2]))) expected[2] = value;
      expected[3] &= value;
      expected[4] |= value;
      expected[5] ^= value;
    }
    EXPECT_EQ(download_bits(cells), expected) << name_of(dtype);
  }
}

TEST_P(Atomics, AddGivesEachThreadATicketOfItsOwn) {
  for (const DType dtype : atomic_dtypes({i32, u64, f32, f64})) {
    const Tensor cell = upload_bits(dtype, {0});
    std::vector<Bits> tickets =
        update_cells(cell, GetParam(), [](const View& view) { return view.atomic_add(0, 1); });
    tickets.push_back(download_bits(cell)[0]);
    std::ranges::sort(tickets);
    for (size_t i = 0; i < tickets.size(); ++i) ASSERT_EQ(value_of(dtype, tickets[i]), i);
  }
}

TEST_P(Atomics, ExchangeLosesNoValue) {
  for (const DType dtype : atomic_dtypes({u32, i64})) {
    const Tensor cell = upload_bits(dtype, {0});
    std::vector<Bits> seen = update_cells(cell, GetParam(), [&](const View& view) {
      return view.atomic_exchange(0, cast(global_id() + 1, dtype),
                                  {or_relaxed(MemoryOrder::acquire_release)});
    });
    seen.push_back(download_bits(cell)[0]);
    std::ranges::sort(seen);
    EXPECT_EQ(seen, counting<Bits>(std::ssize(seen)));
  }
}

TEST_P(Atomics, CompareExchangeHasOneWinnerEachRound) {
  for (const DType dtype : atomic_dtypes({i32, u64})) {
    const Tensor cell = upload_bits(dtype, {0});
    std::vector<Bits> won = update_cells(cell, GetParam(), [](const View& view) {
      Var guess = view.atomic_load(0);
      loop([&] {
        const Val found = view.atomic_compare_exchange(0, guess, guess + 1);
        break_if(found == guess);
        guess = found;
      });
      return guess.get();
    });
    won.push_back(download_bits(cell)[0]);
    std::ranges::sort(won);
    EXPECT_EQ(won, counting<Bits>(std::ssize(won)));
  }
}

TEST_P(Atomics, LoadSeesAStoreFromBeforeTheBarrier) {
  for (const DType dtype : atomic_dtypes({u32, i64})) {
    const Tensor cells = upload_bits(dtype, {9, 9, 9, 9});
    const std::vector<Bits> seen = update_cells(cells, GetParam(), [&](const View& view) {
      when(thread_id() == 40, [&] {
        view.atomic_store(group_id(), cast(group_id(), dtype), {or_relaxed(MemoryOrder::release)});
      });
      barrier();
      return view.atomic_load(group_id(), {or_relaxed(MemoryOrder::acquire), Scope::group});
    });
    for (size_t i = 0; i < seen.size(); ++i) ASSERT_EQ(seen[i], i / threads);
  }
}

TEST(Fences, LetTheLastGroupToFinishSeeTheWorkOfAll) {
  if (!Device::open_default().target().has_ordered_atomics) GTEST_SKIP() << "there is no fence";
  constexpr int groups = 500;
  const KernelFunction kernel = [](Kernel& k) {
    k.threads(threads);
    const View partials = k.inout("partials", i32);
    const View finished = k.inout("finished", i32);
    const View total = k.inout("total", i32);
    const View is_last = k.shared("is_last", boolean, {1});
    partials.store(global_id(), global_id() % 1000 + k.scalar("round", i32));
    fence();
    barrier();
    when(thread_id() == 0, [&] {
      is_last.store(0, finished.atomic_add(0, 1) == group_count() - 1);
      fence();
    });
    barrier();
    return_if(!is_last.load(0));
    Var mine = Val(0);
    for (const Val i : range(thread_id(), partials.size(), threads)) mine += partials.load(i);
    total.atomic_add(0, mine);
  };
  const Tensor partials = poisoned(i32, {groups * threads});
  for (int round = 0; round < 10; ++round) {
    const Tensor total = upload<int32_t>({0});
    launch(kernel, {groups},
           {{"partials", partials},
            {"finished", upload<int32_t>({0})},
            {"total", total},
            {"round", round}});
    EXPECT_EQ(total.item<int32_t>(), 35 * 499500 + round * groups * threads);
  }
}

}  // namespace
}  // namespace lanewise
