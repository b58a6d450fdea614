// Making tensors, their memory, and mapping them on the host.

#include <lanewise/runtime/host_array.h>

#include "runtime/affine.h"
#include "runtime/shorthand.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

TEST(Tensors, HoldWhatTheyWereGiven) {
  const Tensor tensor = Tensor::from(device(), counting<int16_t>(6), {2, 3});
  EXPECT_EQ(tensor.dtype(), i16);
  EXPECT_EQ(tensor.strides(), Dims({3, 1}));
  EXPECT_EQ(tensor.size_bytes(), 12);
  EXPECT_EQ(tensor.extent(-1), 3);
  EXPECT_EQ(tensor.to_vector<int16_t>(), counting<int16_t>(6));
  EXPECT_EQ(tensor.at(0, 1).at(0, 2).item<int16_t>(), 5);
  EXPECT_THAT(Tensor::zeros(device(), f64, {}).to_vector<double>(), ElementsAre(0));
  EXPECT_TRUE(Tensor::zeros(device(), f32, {3, 0}).to_vector<float>().empty());
}

TEST(Tensors, RefuseWhatTheyCannotServe) {
  const Tensor tensor = upload(counting(4));
  EXPECT_THAT(refusal_of([] { Tensor::empty(device(), f32, {2, -1}); }), HasSubstr("negative"));
  EXPECT_THAT(refusal_of([] { Tensor::empty(device(), f32, {1LL << 40, 1LL << 40}); }),
              HasSubstr("too large"));
  EXPECT_THAT(refusal_of([] { Tensor::from(device(), counting(4), {5}); }),
              HasSubstr("takes 20 bytes, but 16 were given"));
  EXPECT_THAT(refusal_of([&] { tensor.read<float>(); }),
              HasSubstr("holds i32, but is mapped as f32"));
  EXPECT_THAT(refusal_of([&] { tensor.item<int32_t>(); }), HasSubstr("has 4 elements"));
  EXPECT_THAT(refusal_of([&] { tensor.broadcast_to({2, 4}).write<int32_t>(); }),
              HasSubstr("repeats elements"));
  EXPECT_THAT(refusal_of([] { Tensor().read<float>(); }), HasSubstr("undefined"));
}

TEST(Tensors, MoveToTheCpuAndBack) {
  const Tensor tensor = upload(counting(5));
  EXPECT_EQ(tensor.to(device()).data(), tensor.data());
  if (device().name() != "cpu" && !list_devices().back().available) {
    GTEST_SKIP() << list_devices().back().detail;
  }
  const Tensor there = tensor.flipped(0).to(Device::open("cpu"));
  EXPECT_THAT(there.to(device()).to_vector<int32_t>(), ElementsAre(4, 3, 2, 1, 0));
}

TEST(Mappings, WriteOnlyTheElementsOfTheirView) {
  const Tensor whole = upload(counting(12)).reshaped({3, 4});
  for (int32_t& value : whole.slice(1, 1, 4, 2).flipped(0).read_write<int32_t>()) value *= -1;
  {
    const Mapping<int32_t> column = whole.at(1, 0).flipped(0).write<int32_t>();
    std::iota(column.begin(), column.end(), 100);
  }
  whole.at(0, 1).slice(0, 2, 3).write<int32_t>()[0] = 50;
  EXPECT_THAT(whole.to_vector<int32_t>(),
              ElementsAre(102, -1, 2, -3, 101, -5, 50, -7, 100, -9, 10, -11));
}

TEST(Mappings, OutliveTheirTensor) {
  const Mapping<const int32_t> values = upload(counting(100)).read<int32_t>();
  const Tensor other = poisoned(i32, {100});
  EXPECT_EQ(std::vector(values.begin(), values.end()), counting(100));
}

TEST(Wrap, UsesMemoryInPlaceAndReleasesItAfterItsLastUse) {
  const Tensor owner = upload(counting(6));
  int releases = 0;
  Commands commands(device());
  {
    const Tensor backwards = Tensor::wrap(device(), {.data = owner.at(0, 5).data(),
                                                     .dtype = i32,
                                                     .shape = {6},
                                                     .strides = Dims{-1},
                                                     .release = [&] { ++releases; }});
    EXPECT_THAT(backwards.to_vector<int32_t>(), ElementsAre(5, 4, 3, 2, 1, 0));
    EXPECT_THAT(refusal_of([&] { backwards.strided({2}, {1}); }),
                HasSubstr("leaves a buffer of 6"));
    commands.zero(backwards.flipped(0).slice(0, 2, 4));
  }
  EXPECT_EQ(releases, 0);
  commands.submit();
  EXPECT_EQ(releases, 1);
  EXPECT_THAT(owner.to_vector<int32_t>(), ElementsAre(0, 1, 0, 0, 4, 5));
}

TEST(Wrap, NeverWritesReadOnlyMemory) {
  const Tensor owner = upload(counting(3));
  const Tensor view =
      Tensor::wrap(device(),
                   {.data = owner.data(), .dtype = i32, .shape = {3}, .is_read_only = true})
          .slice(0, 1, 3);
  const Tensor other = poisoned(i32, {2});
  Commands commands(device());
  EXPECT_THAT(refusal_of([&] { record_affine(commands, view, 2, 1); }), HasSubstr("read-only"));
  EXPECT_THAT(refusal_of([&] { commands.copy(other, view); }), HasSubstr("read-only"));
  EXPECT_THAT(refusal_of([&] { commands.zero(view); }), HasSubstr("read-only"));
  EXPECT_THAT(refusal_of([&] { view.read_write<int32_t>(); }), HasSubstr("read-only"));
  commands.copy(view, other);
  record_affine(commands, other, 10, view.at(0, 0));
  commands.submit();
  EXPECT_THAT(other.to_vector<int32_t>(), ElementsAre(11, 21));
  EXPECT_THAT(owner.to_vector<int32_t>(), ElementsAre(0, 1, 2));
}

TEST(Wrap, RefusesAnImpossibleAddress) {
  const Tensor owner = poisoned(u8, {16});
  EXPECT_THAT(refusal_of([] { Tensor::wrap(device(), {.shape = {1}}); }), HasSubstr("address"));
  EXPECT_THAT(refusal_of([&] { Tensor::wrap(device(), {owner.at(0, 1).data(), f32, {1}}); }),
              HasSubstr("not the address of a f32"));
  EXPECT_THAT(refusal_of([&] { Tensor::wrap(device(), {owner.data(), u8, {2, 2}, Dims{1}}); }),
              HasSubstr("differ in rank"));
}

TEST(Memory, IsCountedPooledAndReused) {
  if (device().target().is_checked) GTEST_SKIP() << "the check device keeps no pool";
  constexpr int64_t bytes = 3 << 20;
  device().trim_memory();
  device().reset_peak_memory();
  const int64_t before = device().memory_stats().in_use;
  Tensor view = Tensor::empty(device(), u8, {bytes}).slice(0, 0, 1);
  const void* address = view.data();
  EXPECT_EQ(device().memory_stats().in_use, before + bytes);

  view = Tensor();
  EXPECT_EQ(device().memory_stats().in_use, before);
  EXPECT_EQ(device().memory_stats().pooled, bytes);
  EXPECT_EQ(device().memory_stats().peak, before + bytes);
  EXPECT_EQ(Tensor::empty(device(), f32, {bytes / 4 - 100}).data(), address);

  device().trim_memory();
  device().reset_peak_memory();
  EXPECT_EQ(device().memory_stats().pooled, 0);
  EXPECT_EQ(device().memory_stats().peak, before);
}

TEST(Memory, RunningOutLeavesTheDeviceWorking) {
  const MemoryStats before = device().memory_stats();
  EXPECT_THAT(
      error_of(ErrorCode::out_of_memory, [&] { Tensor::empty(device(), u8, {before.total + 1}); }),
      HasSubstr("cannot allocate " + std::to_string(before.total + 1) + " bytes"));
  EXPECT_EQ(device().memory_stats().in_use, before.in_use);
  EXPECT_THAT(Tensor::zeros(device(), i32, {2}).to_vector<int32_t>(), ElementsAre(0, 0));
}

TEST(HostArrays, GoToADeviceAndBack) {
  const HostArray array(counting(6), {2, 3});
  const HostArray turned(array.to(device()).permuted({1, 0}));
  EXPECT_EQ(turned.shape(), Dims({3, 2}));
  EXPECT_THAT(turned.to_vector<int32_t>(), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(refusal_of([&] { array.to_vector<float>(); }), HasSubstr("holds i32"));
  EXPECT_THAT(refusal_of([] { HostArray(counting(6), {7}); }), HasSubstr("takes 28 bytes"));
}

}  // namespace
}  // namespace lanewise
