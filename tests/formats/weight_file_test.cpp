// What only C++ can ask of a file of weights. tests/python/test_files.py has the formats
// themselves.

#include <lanewise/formats/weight_file.h>

#include "formats/files.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

using Weights = FileTest;

TEST_F(Weights, ReportTheirProgressWithinALargeTensorAndAcrossTensors) {
  const Device device = Device::open("check");
  const std::vector<int32_t> many = counting(9 << 20);
  write_safetensors(folder / "w",
                    {{"many", upload(many, device)}, {"one", upload<int8_t>({7}, device)}});
  std::vector<int64_t> reports;
  const NamedTensors loaded =
      WeightFile(folder / "w").load_all(Device::open_default(), [&](int64_t done, int64_t total) {
        EXPECT_EQ(total, (36 << 20) + 1);
        reports.push_back(done);
      });
  EXPECT_THAT(reports, ElementsAre(32 << 20, 36 << 20, (36 << 20) + 1));
  EXPECT_TRUE(loaded.at("many").to_vector<int32_t>() == many);
  EXPECT_EQ(loaded.at("one").item<int8_t>(), 7);
}

TEST_F(Weights, OutliveTheReplacementOfTheirFile) {
  write_safetensors(folder / "w", {{"x", upload<float>({1, 2})}}, {{"key", "value"}});
  const WeightFile file(folder / "w");
  write_safetensors(folder / "w", {});
  EXPECT_THAT(file.load(Device::open_default(), "x").to_vector<float>(), ElementsAre(1, 2));
  EXPECT_EQ(std::get<std::string>(file.metadata().at("key")), "value");
  EXPECT_EQ(file.find("y"), nullptr);
  EXPECT_THAT(refusal_of([&] { file.bytes("y"); }), HasSubstr("has no tensor 'y'"));
}

TEST_F(Weights, LeaveTheOldFileWhenATensorCannotBeWritten) {
  const auto path = make_file("w", "old");
  const Tensor x = upload<float>({1});
  EXPECT_THAT(refusal_of([&] { write_safetensors(path, {{"x", {}}}); }),
              HasSubstr("'x' is undefined"));
  EXPECT_THAT(refusal_of([&] { write_safetensors(path, {{"\xff", x}}); }), HasSubstr("UTF-8"));
  EXPECT_THAT(refusal_of([&] { write_safetensors(path, {{"__metadata__", x}}); }),
              HasSubstr("for itself"));
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_EQ(count_files(), 1);
}

}  // namespace
}  // namespace lanewise
