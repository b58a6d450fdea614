#include <gtest/gtest.h>

#include <lanewise/ops/matmul.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

class MatmulRefuses : public testing::Test {
 protected:
  Tensor make(const Dims& shape, DType dtype = f32) const {
    return Tensor::empty(device, dtype, shape);
  }

  /// A good call must be refused with this message once `change` has altered its arguments.
  void expect(const std::string& message, const std::function<void()>& change) {
    a = make({2, 3});
    b = make({3, 4});
    out = make({2, 4});
    options = {};
    change();
    Commands commands(device);
    EXPECT_THAT(refusal_of([&] { matmul(commands, a, b, out, options); }),
                AllOf(testing::StartsWith("matmul: "), HasSubstr(message)));
    EXPECT_TRUE(commands.kernels().empty());
  }

  Device device = Device::open_default();
  Tensor a;
  Tensor b;
  Tensor out;
  MatmulOptions options;
  Epilogue identity{[](const Val& sums, const std::vector<Val>&) { return sums; }};
};

TEST_F(MatmulRefuses, WrongDtypes) {
  expect("'a' is undefined", [&] { a = {}; });
  expect("'a' has the dtype i32, but must be f32, f16 or bf16", [&] { a = make({2, 3}, i32); });
  expect("'b' has the dtype f16, but must be f32", [&] { b = make({3, 4}, f16); });
  expect("'out' has the dtype f64", [&] { out = make({2, 4}, f64); });
  expect("'bias' has the dtype u8", [&] { options.bias = make({4}, u8); });
}

TEST_F(MatmulRefuses, WrongShapes) {
  expect("'b' has the shape [], but must have an axis", [&] { b = make({}); });
  expect("has 3 columns and 'b' of shape [4, 3] has 4 rows", [&] { b = make({4, 3}); });
  expect("batch extents 5 and 6", [&] {
    a = make({5, 2, 3});
    b = make({7, 6, 3, 4});
  });
  expect("'out' has the shape [2, 4], but must have [4]", [&] { a = make({3}); });
  expect("'out' has the shape [2, 4], but must have [5, 2]", [&] {
    a = make({5, 2, 3});
    b = make({3});
  });
  expect("'bias' has the shape [2], but must broadcast to [2, 4]",
         [&] { options.bias = make({2}); });
  expect("'residual' has the shape [1, 2, 4]", [&] { options.residual = make({1, 2, 4}); });
}

TEST_F(MatmulRefuses, Overlaps) {
  expect("an output's elements must not overlap", [&] { out = make({4}).broadcast_to({2, 4}); });
  expect("'a' and 'out' overlap", [&] { a = out.slice(1, 0, 3); });
  expect("'b' and 'out' overlap", [&] { out = b.slice(0, 1, 3); });
  expect("'bias' and 'out' overlap", [&] { options.bias = out; });
  expect("'residual' and 'out' overlap", [&] { options.residual = out.flipped(0); });
  expect("'residual' and 'out' overlap", [&] { options.residual = out.at(0, 0); });
  expect("'operands[0]' and 'out' overlap",
         [&] { options = {.epilogue = identity, .operands = {out}}; });
}

TEST_F(MatmulRefuses, WrongSteps) {
  expect("there is no epilogue", [&] { options.operands = {make({4})}; });
  expect("'operands[1]' is undefined",
         [&] { options = {.epilogue = identity, .operands = {make({4}), {}}}; });
  expect("the activation is 9", [&] { options.activation = static_cast<Activation>(9); });
}

TEST_F(MatmulRefuses, NoEmptyResult) {
  Commands commands(device);
  EXPECT_EQ(matmul(commands, make({0, 3}), make({3, 4}), {.bias = make({4})}).shape(),
            (Dims{0, 4}));
  EXPECT_EQ(matmul(commands, make({3}), make({5, 3, 0})).shape(), (Dims{5, 0}));
  EXPECT_EQ(matmul(commands, make({0, 1, 2, 3}), make({6, 3, 4})).shape(), (Dims{0, 6, 2, 4}));
  EXPECT_EQ(matmul(commands, make({0, 3}), make({3})).shape(), (Dims{0}));
  EXPECT_TRUE(commands.kernels().empty());
}

}  // namespace
}  // namespace lanewise
