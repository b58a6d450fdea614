#include <array>
#include <cmath>

#include "c_api/fixture.h"

namespace lanewise {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

const auto with_tensor = lanewise_with_tensor;
const auto with_integer = lanewise_with_integer;
const auto with_text = lanewise_with_text;

TEST_F(CApi, OpsTakeEachKindOfArgument) {
  const std::array<int64_t, 2> shape{2, 2};
  const TensorHandle halves =
      result_of("fill", {lanewise_with_real("value", 0.5), with_text("dtype", "f32"),
                         lanewise_with_integers("shape", shape.data(), 2)});
  const TensorHandle sums = result_of(
      "binary",
      {with_text("function", "add"), with_tensor("a", halves.get()), with_integer("b", 2)});
  const std::array parts{halves.get(), sums.get()};
  const TensorHandle joined = result_of(
      "concat", {lanewise_with_tensors("parts", parts.data(), 2), with_integer("axis", -1)});
  EXPECT_THAT(read(joined), ElementsAre(0.5, 0.5, 2.5, 2.5, 0.5, 0.5, 2.5, 2.5));

  const TensorHandle words =
      result_of("fill_random", {lanewise_with_unsigned("key", 1019827666124465388),
                                lanewise_with_unsigned("offset", 12345678901234567890U),
                                with_text("dtype", "u32"), with_integer("shape", 2)});
  EXPECT_THAT(read<uint32_t>(words), ElementsAre(0x5cc8f386, 0x073b54b0));
}

TEST_F(CApi, RopeTakesATable) {
  const double frequency = 1;
  const std::array options{with_integer("size", 2),
                           lanewise_with_reals("frequencies", &frequency, 1)};
  lanewise_rope_table* table = nullptr;
  ASSERT_THAT(lanewise_rope_table_create(device, options.data(), 2, &table), is_ok());
  const TensorHandle x = floats({1, 0});
  const TensorHandle position = tensor_of<int32_t>(LANEWISE_I32, {}, {131071});
  const TensorHandle turned =
      result_of("rope", {with_tensor("x", x.get()), with_tensor("positions", position.get()),
                         lanewise_with_rope_table("table", table)});
  lanewise_rope_table_release(table);
  EXPECT_THAT(read(turned), ElementsAre(FloatNear(-0.817983, 1e-6), FloatNear(-0.575242, 1e-6)));
}

TEST_F(CApi, OutMayNameJustOneOfTwoResults) {
  const TensorHandle x = floats({1, 5, 3});
  const TensorHandle index = tensor_of<int32_t>(LANEWISE_I32, {}, {-1});
  const std::array<lanewise_tensor*, 2> out{index.get(), nullptr};
  EXPECT_THAT(
      record("argmax", {with_tensor("x", x.get()), lanewise_with_tensors("out", out.data(), 2)}),
      is_ok());
  EXPECT_THAT(read<int32_t>(index), ElementsAre(1));
}

TEST_F(CApi, ARefusedOpRecordsNothing) {
  const TensorHandle x = floats({2, 1});
  const lanewise_argument in = with_tensor("x", x.get());
  const lanewise_argument out = with_tensor("out", x.get());
  std::array<lanewise_tensor*, 2> results{x.get(), x.get()};
  EXPECT_THAT(record("short", {in, out}), is_refused_with("'short' is not an op; the ops are"));
  EXPECT_THAT(record("sort", {out}), is_refused_with("sort: the argument 'x' is missing"));
  EXPECT_THAT(record("sort", {in, in, out}), is_refused_with("'x' is given twice"));
  EXPECT_THAT(record("sort", {in, out, with_integer("reverse", 1)}),
              is_refused_with("takes no 'reverse'"));
  EXPECT_THAT(record("sort", {in, out, with_text("axis", "last")}),
              is_refused_with("'axis' needs a number, but got text"));
  EXPECT_THAT(record("sort", {in, out, lanewise_with_real("axis", 0)}),
              is_refused_with("'axis' needs an integer"));
  EXPECT_THAT(record("sort", {in, out, with_integer("axis", int64_t{1} << 32)}),
              is_refused_with("does not fit i32"));
  EXPECT_THAT(record("sort", {in, out, with_integer("descending", 2)}),
              is_refused_with("does not fit bool"));
  EXPECT_THAT(record("scan", {in, out, with_text("kind", "total")}),
              is_refused_with("one of sum, product, min, max"));
  EXPECT_THAT(record("sort", {in, out, {"axis", 99}}), is_refused_with("of kind 99"));
  EXPECT_THAT(record("sort", {in, out, {}}), is_refused_with("argument 2 has no name"));
  EXPECT_THAT(record("permute", {in, lanewise_with_integers("axes", nullptr, 1)}),
              is_refused_with("a list of 1 at 0x0"));
  EXPECT_THAT(record("sort", {in}), is_refused_with("result_count is 0, but must be 1"));
  EXPECT_THAT(record("sort", {in, out}, results.data(), 2), is_refused_with("must be 1"));
  EXPECT_THAT(results, ElementsAre(nullptr, nullptr));
  EXPECT_THAT(read(x), ElementsAre(2, 1));
}

TEST_F(CApi, AGraphReplays) {
  const TensorHandle x = floats({1, 2});
  ASSERT_THAT(record("binary", {with_text("function", "multiply"), with_tensor("a", x.get()),
                                with_integer("b", 3), with_tensor("out", x.get())}),
              is_ok());
  lanewise_graph* graph = nullptr;
  lanewise_submission* submission = nullptr;
  bool is_done = false;
  ASSERT_THAT(lanewise_graph_create(commands, &graph), is_ok());
  EXPECT_THAT(lanewise_graph_replay(graph, nullptr), is_ok());
  EXPECT_THAT(lanewise_graph_replay(graph, &submission), is_ok());
  if (!std::string_view(lanewise_device_name(device)).starts_with("cuda")) {
    EXPECT_THAT(lanewise_graph_replay_on_stream(graph, nullptr, nullptr),
                is_refused_with("stream"));
    EXPECT_THAT(lanewise_commands_submit_on_stream(commands, nullptr, nullptr),
                is_refused_with("stream"));
  } else {
    EXPECT_THAT(lanewise_commands_submit_on_stream(commands, nullptr, nullptr), is_ok());
  }
  lanewise_graph_release(graph);
  EXPECT_THAT(lanewise_submission_wait(submission), is_ok());
  EXPECT_THAT(lanewise_submission_is_done(submission, &is_done), is_ok());
  EXPECT_TRUE(is_done);
  lanewise_submission_release(submission);
  EXPECT_THAT(read(x), ElementsAre(9, 18));
}

TEST_F(CApi, ABadIndexIsAStatusAndTheDeviceWorksOn) {
  const TensorHandle x = floats({2, 1});
  const TensorHandle indices = tensor_of<int32_t>(LANEWISE_I32, {1}, {7});
  result_of("gather", {with_tensor("x", x.get()), with_tensor("indices", indices.get()),
                       with_integer("axis", 0)});
  lanewise_status status = lanewise_commands_submit(commands, nullptr);
  if (status == LANEWISE_OK) status = lanewise_device_synchronize(device);
  EXPECT_EQ(status, LANEWISE_KERNEL_FAULT);
  EXPECT_THAT(lanewise_last_error(), HasSubstr("7"));
  EXPECT_THAT(read(result_of("sort", {with_tensor("x", x.get())})), ElementsAre(1, 2));
}

}  // namespace
}  // namespace lanewise
