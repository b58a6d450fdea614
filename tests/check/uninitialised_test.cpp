#include "check/trial.h"

namespace lanewise {
namespace {

TEST(Uninitialised, AnOutputThatIsAddedTo) {
  const auto kernel = [](const Views& v) {
    const Val old = v.y.load(thread_id());  // here
    v.y.store(thread_id(), old + 1);        // and here
  };
  EXPECT_THAT(expect_fault("uninitialised read of tensor 'y'", kernel),
              AllOf(HasSubstr("thread 0 of group 0 loads y[0]"), HasSubstr("to y[0]")));
}

TEST(Uninitialised, TheHalfOfASharedArrayThatNoThreadFilled) {
  expect_fault("uninitialised read of shared array 'sums'", [](const Views& v) {
    const View sums = v.k.shared("sums", i32, {32});
    sums.store(subgroup_id(), 1, {.mask = lane_id() == 0});
    barrier();
    const Val part = sums.load(lane_id());                        // here
    v.y.store(thread_id(), subgroup_reduce(part, Combine::add));  // and here
  });
}

TEST(Uninitialised, WhatAnEarlierGroupLeftInSharedMemory) {
  const auto kernel = [](const Views& v) {
    const View kept = v.k.shared("kept", i32, {64});
    kept.store(thread_id(), 1, {.mask = group_id() != 1});
    v.y.store(global_id(), kept.load(thread_id()));  // here
  };
  expect_fault("uninitialised read", kernel, {{3, 64}});
}

TEST(Uninitialised, AHistogramThatWasNotCleared) {
  expect_fault("uninitialised read of shared array 'bins'", [](const Views& v) {
    v.k.shared("bins", i32, {8}).atomic_add(thread_id() % 8, 1);  // here
  });
}

TEST(Uninitialised, APrivateElementThatDecidesABranch) {
  expect_fault("uninitialised read of private array 'own'", [](const Views& v) {
    const View own = v.k.private_array("own", i32, {4});
    own.store(0, 1);
    const Val value = own.load(thread_id() % 2);              // here
    when(value > 0, [&] { v.flags.store(thread_id(), 1); });  // and here
  });
}

TEST(Uninitialised, AnIndexThatTravelsThroughSharedMemoryAndAShuffle) {
  expect_fault("uninitialised read of tensor 'y'", [](const Views& v) {
    const View staged = v.k.shared("staged", i32, {64});
    staged.store(thread_id(), v.y.load(9, {.mask = thread_id() == 40}));  // here
    barrier();
    const Val index = shuffle(staged.load(thread_id() ^ 32), 8) & 255;
    v.flags.store(thread_id(), v.x.load(index));  // and here
  });
}

TEST(Uninitialised, PaddingThatIsMultipliedByZero) {
  expect_fault("uninitialised read", [](const Views& v) {
    const Val padding = v.k.shared("tile", f32, {64}).load(thread_id());  // here
    v.y.store(thread_id(), cast(padding * cast(v.x.load(0), f32), i32));
  });
}

TEST(Uninitialised, AShuffleFromTheMissingLanesOfAShortSubgroup) {
  const auto kernel = [](const Views& v) {
    const Val other = shuffle_down(thread_id(), 4);  // here
    v.y.store(thread_id(), other);                   // and here
  };
  expect_fault("shuffle from a lane that does not exist", kernel, {{1, 40}});
}

TEST(Uninitialised, ValuesMayBeLoadedIfTheyAreDropped) {
  expect_clean({7, 1, 7, 7, 7},
               [](const Views& v) {
                 const View halves = v.k.shared("halves", u16, {2});
                 halves.store(0, 7);
                 const Val pair = halves.load(0, {.width = 2});
                 const Val word = shuffle(bitcast(pair, u32), 0);
                 const Val is_set = iota(i32, 2) == v.x.load(0);
                 v.flags.store(0, cast(sum(select(is_set, pair, 0)), i32));
                 v.flags.store(1, cast(sum(cast(is_set & (pair > 0), u16)), i32));
                 v.flags.store(2, cast(bitcast(word, u16).element(0), i32));
                 v.flags.store(3, cast(word & 0xffff, i32));
                 v.flags.store(4, cast(word << 16 >> 16, i32));
               },
               {{1, 1}});
}

TEST(Uninitialised, LanesAndBytesMayBeDroppedFromAVoteOrAPermutation) {
  const auto kernel = [](const Views& v) {
    v.y.store(thread_id(), thread_id(), {.mask = thread_id() < 8});
    const Val value = v.y.load(thread_id());
    const Val votes = ballot(value > 3) & 0xff;
    const Val picked = byte_permute(votes, bitcast(v.y.load(99), u32), 0x1101);
    v.flags.store(thread_id(), bitcast(picked + (match(value) & 0xff), i32),
                  {.mask = thread_id() < 2});
  };
  expect_clean({0xf001, 0xf002}, kernel, {{1, 32}});
}

TEST(Uninitialised, TheLanesOfAVoteThatAreKept) {
  expect_fault("uninitialised read", [](const Views& v) {
    v.y.store(thread_id(), 1, {.mask = lane_id() < 8});
    v.flags.store(thread_id(), bitcast(ballot(v.y.load(thread_id()) > 3) & 0x1ff, i32));  // here
  });
}

void copy_all(Kernel& k) {
  k.out("to", i32).store(thread_id(), k.in("from", i32).load(thread_id()));
}

class Tensors : public testing::Test {
 protected:
  void record_copy(const Tensor& from, const Tensor& to) {
    commands.launch(kernel, {1, static_cast<int>(from.size())}, {{"from", from}, {"to", to}});
  }

  std::string fault_of_reading(const Tensor& tensor) {
    record_copy(tensor, Tensor::empty(device, i32, tensor.shape()));
    return error_of(ErrorCode::kernel_fault, [&] { commands.submit(); });
  }

  Device device = check_device("sm_90a");
  Commands commands{device};
  KernelDef kernel = define_kernel("copy_all", copy_all);
};

TEST_F(Tensors, AreUnwrittenEvenIfTheirMemoryWasInUseBefore) {
  upload(counting(8), device);
  EXPECT_THAT(fault_of_reading(Tensor::empty(device, i32, {8})), HasSubstr("from[0]"));
}

TEST_F(Tensors, AreWrittenAsFarAsTheHostAndCopiesWroteThem) {
  const Tensor first = Tensor::empty(device, i32, {8});
  std::ranges::fill(first.slice(0, 0, 3).write<int32_t>(), 1);
  commands.zero(first.slice(0, 3, 5));
  const Tensor second = Tensor::zeros(device, i32, {8});
  commands.copy(first, second);
  EXPECT_THAT(fault_of_reading(second), HasSubstr("from[5]"));
}

TEST_F(Tensors, ShowTheHostNaNWhereNothingWrote) {
  EXPECT_THAT(Tensor::empty(device, f32, {3}).to_vector<float>(), Each(testing::IsNan()));
}

TEST_F(Tensors, InOutsideMemoryCountAsWritten) {
  std::vector<int32_t> values = counting(8);
  const Tensor result = Tensor::empty(device, i32, {8});
  record_copy(Tensor::wrap(device, {values.data(), i32, {8}}), result);
  commands.submit();
  EXPECT_EQ(result.to_vector<int32_t>(), values);
}

TEST_F(Tensors, InScratchDoNotInheritWhatAnEarlierOneHeld) {
  record_copy(upload(counting(8), device), commands.scratch(i32, {8}));
  EXPECT_THAT(fault_of_reading(commands.scratch(i32, {8})), HasSubstr("uninitialised read"));
}

TEST_F(Tensors, InZeroedScratchMustBeLeftZero) {
  record_copy(upload(counting(8), device), commands.zeroed_scratch(i32, {8}));
  EXPECT_THAT(error_of(ErrorCode::kernel_fault, [&] { commands.submit(); }),
              AllOf(HasSubstr("'to' is zeroed scratch, but is not left zero"),
                    HasSubstr("thread 1 of group 0 is the last to write element 1")));
  const Tensor result = Tensor::empty(device, i32, {8});
  record_copy(commands.zeroed_scratch(i32, {8}), result);
  commands.submit();
  EXPECT_THAT(result.to_vector<int32_t>(), Each(0));
}

}  // namespace
}  // namespace lanewise
