#include <array>
#include <string>
#include <thread>

#include <lanewise/runtime/device.h>

#include "c_api/fixture.h"

namespace lanewise {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(CApi, TheLibraryAndTheDeviceDescribeThemselves) {
  EXPECT_THAT(lanewise_version(), testing::MatchesRegex(R"([0-9]+\.[0-9]+\.[0-9]+)"));
  EXPECT_EQ(lanewise_device_description(device), Device::open_default().description());
  EXPECT_STREQ(lanewise_device_description(nullptr), "");
}

TEST_F(CApi, ATensorTellsItsLayout) {
  const TensorHandle x = tensor_of<int16_t>(LANEWISE_I16, {2, 3}, {1, 2, 3, 4, 5, 6});
  const lanewise_layout layout = lanewise_tensor_layout(x.get());
  EXPECT_EQ(layout.dtype, LANEWISE_I16);
  ASSERT_EQ(layout.rank, 2);
  EXPECT_THAT(std::vector(layout.shape, layout.shape + 2), ElementsAre(2, 3));
  EXPECT_THAT(std::vector(layout.strides, layout.strides + 2), ElementsAre(3, 1));
  EXPECT_EQ(lanewise_tensor_bytes(x.get()), 12);
  EXPECT_NE(lanewise_tensor_data(x.get()), nullptr);
}

TEST_F(CApi, AViewSharesItsBaseAndOutlivesIt) {
  TensorHandle base = floats({0, 1, 2, 3, 4});
  const int64_t extent = 3;
  const int64_t stride = -2;
  const lanewise_layout layout{LANEWISE_F32, 1, &extent, &stride};
  lanewise_tensor* made = nullptr;
  EXPECT_THAT(lanewise_tensor_view(base.get(), layout, 3, &made), is_refused_with("buffer"));
  ASSERT_THAT(lanewise_tensor_view(base.get(), layout, 4, &made), is_ok());
  const TensorHandle view = own(made);

  const std::array<float, 3> values{7, 8, 9};
  EXPECT_THAT(lanewise_tensor_write(view.get(), values.data(), sizeof values), is_ok());
  EXPECT_THAT(read(base), ElementsAre(9, 1, 8, 3, 7));
  base.reset();
  EXPECT_THAT(read(view), ElementsAre(7, 8, 9));
}

TEST_F(CApi, WrappedMemoryIsReleasedOnceRecordedWorkHasRun) {
  const TensorHandle memory = floats({3, 1, 2});
  int releases = 0;
  const auto count = [](void* counter) { ++*static_cast<int*>(counter); };
  lanewise_tensor* wrapped = nullptr;
  ASSERT_THAT(
      lanewise_tensor_wrap(device, layout_of(LANEWISE_F32, {3}), lanewise_tensor_data(memory.get()),
                           true, count, &releases, &wrapped),
      is_ok());
  EXPECT_THAT(
      record("sort", {lanewise_with_tensor("x", wrapped), lanewise_with_tensor("out", wrapped)}),
      is_refused_with("read-only"));
  const TensorHandle sorted = result_of("sort", {lanewise_with_tensor("x", wrapped)});
  lanewise_tensor_release(wrapped);
  EXPECT_EQ(releases, 0);
  EXPECT_THAT(read(sorted), ElementsAre(1, 2, 3));
  EXPECT_EQ(releases, 1);

  EXPECT_THAT(lanewise_tensor_wrap(device, layout_of(LANEWISE_F32, {3}), nullptr, false, count,
                                   &releases, &wrapped),
              is_refused_with("address"));
  EXPECT_EQ(wrapped, nullptr);
  EXPECT_EQ(releases, 1);
}

TEST_F(CApi, ABadLayoutOrSizeIsRefused) {
  lanewise_tensor* made = nullptr;
  std::array<float, 2> values{};
  const auto create = [&](lanewise_layout layout, size_t bytes = 0) {
    return lanewise_tensor_create(device, layout, bytes > 0 ? values.data() : nullptr, bytes,
                                  &made);
  };
  const int64_t two = 2;
  EXPECT_THAT(create(layout_of(13, {2})), is_refused_with("13 is not a lanewise_dtype"));
  EXPECT_THAT(create(layout_of(-1, {2})), is_refused_with("-1 is not a lanewise_dtype"));
  EXPECT_THAT(create({LANEWISE_F32, -1}), is_refused_with("negative"));
  EXPECT_THAT(create({LANEWISE_F32, 1}), is_refused_with("'shape' is NULL"));
  EXPECT_THAT(create({LANEWISE_F32, 1, &two, &two}), is_refused_with("row-major"));
  EXPECT_THAT(create(layout_of(LANEWISE_F32, {-2})), is_refused_with("[-2]"));
  EXPECT_THAT(create(layout_of(LANEWISE_F32, {INT64_MAX, 4})), is_refused_with("tensor_create"));
  EXPECT_THAT(create(layout_of(LANEWISE_F32, {3}), 8), is_refused_with("takes 12 bytes, but 8"));
  EXPECT_EQ(create(layout_of(LANEWISE_F32, {int64_t{1} << 50})), LANEWISE_OUT_OF_MEMORY);
  EXPECT_EQ(made, nullptr);

  const TensorHandle x = floats({1, 2, 3});
  EXPECT_THAT(lanewise_tensor_read(x.get(), values.data(), 8), is_refused_with("takes 12 bytes"));
  EXPECT_THAT(lanewise_tensor_write(x.get(), nullptr, 12), is_refused_with("'values' is NULL"));
}

TEST_F(CApi, NullIsRefusedOrIgnored) {
  lanewise_tensor* tensor = nullptr;
  lanewise_graph* graph = nullptr;
  bool is_done = false;
  const lanewise_layout scalar{LANEWISE_F32};
  for (const lanewise_status status :
       {lanewise_device_open("cpu", nullptr), lanewise_device_synchronize(nullptr),
        lanewise_tensor_create(nullptr, scalar, nullptr, 0, &tensor),
        lanewise_tensor_create(device, scalar, nullptr, 0, nullptr),
        lanewise_tensor_view(nullptr, scalar, 0, &tensor),
        lanewise_tensor_read(nullptr, nullptr, 0), lanewise_commands_create(device, nullptr),
        lanewise_commands_submit(nullptr, nullptr),
        lanewise_commands_record(nullptr, "sort", nullptr, 0, nullptr, 0),
        lanewise_commands_record(commands, nullptr, nullptr, 0, nullptr, 0),
        lanewise_commands_record(commands, "sort", nullptr, 1, nullptr, 0),
        lanewise_commands_record(commands, "sort", nullptr, 0, nullptr, 1),
        lanewise_submission_wait(nullptr), lanewise_submission_is_done(nullptr, &is_done),
        lanewise_graph_create(nullptr, &graph), lanewise_graph_replay(nullptr, nullptr),
        lanewise_rope_table_create(device, nullptr, 0, nullptr)}) {
    EXPECT_THAT(status, is_refused_with("is NULL"));
  }
  EXPECT_STREQ(lanewise_device_name(nullptr), "");
  EXPECT_EQ(lanewise_tensor_layout(nullptr).rank, -1);
  lanewise_tensor_release(nullptr);
  lanewise_graph_release(nullptr);
}

TEST(CApiErrors, EachThreadHasItsOwnLastOne) {
  lanewise_device* device = nullptr;
  EXPECT_THAT(lanewise_device_open("abacus", &device), is_refused_with("'abacus' is not a device"));
  std::thread([&] {
    EXPECT_STREQ(lanewise_last_error(), "");
    EXPECT_EQ(lanewise_device_open("cuda:999", &device), LANEWISE_UNAVAILABLE);
  }).join();
  EXPECT_THAT(lanewise_last_error(), HasSubstr("abacus"));
  EXPECT_EQ(device, nullptr);
}

}  // namespace
}  // namespace lanewise
