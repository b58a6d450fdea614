#include <array>

#include <lanewise/formats/weight_file.h>

#include "c_api/fixture.h"
#include "formats/files.h"

namespace lanewise {
namespace {

using testing::ElementsAre;

TEST_F(CApi, QuantizesPacksAndMultiplies) {
  std::vector<float> values(64, 127);
  values[32] = -127;
  const TensorHandle matrix = tensor_of(LANEWISE_F32, {2, 32}, values);
  const TensorHandle stored = result_of(
      "quantize", {lanewise_with_tensor("x", matrix.get()), lanewise_with_text("format", "q8_0")});
  lanewise_tensor* part = stored.get();
  lanewise_packed_weights* weights = nullptr;
  EXPECT_EQ(lanewise_commands_pack_weights(commands, "q9", &part, 1, &weights),
            LANEWISE_UNSUPPORTED);
  EXPECT_THAT(lanewise_commands_pack_weights(commands, "q4_0", &part, 1, &weights),
              is_refused_with("a multiple of 18"));
  ASSERT_THAT(lanewise_commands_pack_weights(commands, "q8_0", &part, 1, &weights), is_ok());
  const TensorHandle x = floats(std::vector<float>(32, 127));
  const TensorHandle sums = result_of("linear", {lanewise_with_tensor("x", x.get()),
                                                 lanewise_with_packed_weights("weights", weights)});
  lanewise_packed_weights_release(weights);
  EXPECT_THAT(read(sums), ElementsAre(32 * 127 * 127, 30 * 127 * 127));
}

TEST_F(CApi, TakesAListOfArguments) {
  const TensorHandle first = floats({1, 2});
  const TensorHandle second = floats({3});
  std::array parts{lanewise_with_tensor(nullptr, first.get()),
                   lanewise_with_tensor(nullptr, second.get())};
  const lanewise_argument list = lanewise_with_list("parts", parts.data(), parts.size());
  EXPECT_THAT(read(result_of("concat", {list})), ElementsAre(1, 2, 3));
  parts[1] = list;
  lanewise_tensor* result = nullptr;
  EXPECT_THAT(record("concat", {list}, &result, 1), is_refused_with("a list of lists"));
}

using CApiFile = FileTest;

TEST_F(CApiFile, ListsAndLoadsItsTensors) {
  const std::string path = folder / "w.safetensors";
  lanewise_weight_file* file = nullptr;
  EXPECT_EQ(lanewise_weight_file_open(path.c_str(), &file), LANEWISE_IO);
  write_safetensors(
      path, {{"x", Tensor::from(Device::open("check"), std::vector<int16_t>{3, 4}, {1, 2})}});
  ASSERT_THAT(lanewise_weight_file_open(path.c_str(), &file), is_ok());
  ASSERT_EQ(lanewise_weight_file_count(file), 1U);
  lanewise_stored_tensor stored{};
  EXPECT_THAT(lanewise_weight_file_describe(file, 1, &stored),
              is_refused_with("there are 1 tensors"));
  ASSERT_THAT(lanewise_weight_file_describe(file, 0, &stored), is_ok());
  EXPECT_STREQ(stored.type, "i16");
  EXPECT_THAT(std::vector(stored.shape, stored.shape + stored.rank), ElementsAre(1, 2));

  lanewise_device* device = nullptr;
  ASSERT_THAT(lanewise_device_open(nullptr, &device), is_ok());
  lanewise_tensor* loaded = nullptr;
  EXPECT_THAT(lanewise_weight_file_load(file, device, "y", &loaded),
              is_refused_with("no tensor 'y'"));
  ASSERT_THAT(lanewise_weight_file_load(file, device, stored.name, &loaded), is_ok());
  std::vector<int16_t> values(2);
  EXPECT_THAT(lanewise_tensor_read(own(loaded).get(), values.data(), stored.bytes), is_ok());
  EXPECT_THAT(values, ElementsAre(3, 4));
  lanewise_weight_file_release(file);
  lanewise_device_release(device);
}

}  // namespace
}  // namespace lanewise
