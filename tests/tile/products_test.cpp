// The tile parts in forms that the library's own kernels do not take.

#include <lanewise/tile/pipeline.h>
#include <lanewise/tile/product.h>
#include <lanewise/tile/tile_writer.h>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

constexpr ViewSpec matrix{.rank = 2, .layout = Layout::rows, .alignment = 16};

/// The default device if it is such a target, so that a GPU runs these too.
Device device_for(const std::string& target) {
  Device device = Device::open_default();
  return device.target().name == target ? device : Device::open("check:" + target);
}

Tensor upload_matrix(const Device& device, DType dtype, const std::vector<int32_t>& values,
                     int columns) {
  std::vector<Bits> bits;
  bits.reserve(values.size());
  for (const int32_t value : values) bits.push_back(nearest(dtype, value));
  return upload_bits(dtype, bits, device).reshaped({-1, columns});
}

struct Form {
  std::string target;
  PipelineSpec pipeline;
  int rows;
  int columns;
  int buffers = 0;
};

/// One group does every tile, so each pipeline runs from one job into the next.
void expect_product(const Form& form) {
  constexpr int m = 139, n = 104, depth = 72, step = 16;
  const auto kernel = [&](Kernel& k) {
    const View a = k.in("a", f16, matrix), b = k.in("b", f16, matrix), c = k.out("c", f16, matrix);
    Pipeline pipeline(form.pipeline);
    const StagedTile a_tile = pipeline.tile("a_tile", {f16, Side::left, form.rows, step});
    const StagedTile b_tile = pipeline.tile("b_tile", {f16, Side::right, form.columns, step, true});
    TileWriter writer(form.pipeline.crew, form.buffers);
    pipeline.run([&] {
      for (const Val row : range(0, m, form.rows)) {
        for (const Val column : range(0, n, form.columns)) {
          const auto fetch = [&](const Val& number, const Stage& stage) {
            stage.load(a_tile, {a, {row, number * step}});
            stage.load(b_tile, {b, {number * step, column}});
          };
          pipeline.job((depth + step - 1) / step, fetch, [&] {
            Fragments sums(form.pipeline.crew, form.rows, form.columns);
            pipeline.for_each_step(sums, [&](const Val&, const Stage& stage) {
              add_product(sums, stage[a_tile], stage[b_tile]);
            });
            writer.store(sums, {c, {row, column}});
          });
        }
      }
    });
    writer.finish();
  };
  const Device device = device_for(form.target);
  const std::vector<int32_t> a = random_below(5, int64_t{m} * depth, 1);
  const std::vector<int32_t> b = random_below(5, int64_t{depth} * n, 2);
  const Tensor c = poisoned(f16, {m, n}, device);
  launch(kernel, {1},
         {{"a", upload_matrix(device, f16, a, depth)},
          {"b", upload_matrix(device, f16, b, n)},
          {"c", c}});
  std::vector<Bits> expected;
  for (int i = 0; i < m * n; ++i) {
    int sum = 0;
    for (int j = 0; j < depth; ++j) sum += a[i / n * depth + j] * b[j * n + i % n];
    expected.push_back(nearest(f16, sum));
  }
  EXPECT_EQ(download_bits(c), expected)
      << form.target << ", " << form.rows << " x " << form.columns;
}

TEST(Products, AreRightWithSeveralBandsForEachSubgroup) {
  expect_product({"sm_90a", {{MatrixUnit::async_mma, 4}, 3, true}, 128, 48, 1});
  expect_product({"sm_90a", {{MatrixUnit::mma, 1, 3}, 2}, 48, 48});
  expect_product({"metal", {{MatrixUnit::mma, 3, 2}}, 96, 16});
}

TEST(Products, AreRightWithThreeFoursOfSubgroups) {
  expect_product({"sm_90a", {{MatrixUnit::async_mma, 12}, 2, true}, 192, 32, 3});
}

TEST(Products, AreRightWithAnyNumberOfStages) {
  for (const int stages : {1, 2, 7})
    expect_product({"sm_90a", {{MatrixUnit::async_mma, 4}, stages}, 64, 64});
  expect_product({"cpu", {{MatrixUnit::wide_fma}, 2}, 35, 48});
}

TEST(Products, OfThePortableUnitsRunOnTheOtherKindOfProcessor) {
  expect_product({"cpu", {{MatrixUnit::fma, 2, 2}}, 32, 32});
  expect_product({"sm_90a", {{MatrixUnit::wide_fma}}, 6, 16});
}

TEST(Fragments, KnowTheRowAndTheColumnOfEachElement) {
  constexpr int rows = 64, columns = 24;
  for (const auto& [target, unit] : {std::pair("sm_90a", MatrixUnit::async_mma),
                                     {"metal", MatrixUnit::mma},
                                     {"cpu", MatrixUnit::fma},
                                     {"cpu", MatrixUnit::wide_fma}}) {
    const Crew crew{unit, unit == MatrixUnit::wide_fma ? 1 : 4};
    const auto kernel = [&](Kernel& k) {
      const View y = k.out("y", f32, matrix), totals = k.out("totals", f32);
      k.threads(crew.threads());
      Fragments numbers(crew, rows, columns);
      numbers.for_each_row([&](const HeldRow& row) {
        const HeldColumns held = numbers.held();
        numbers.set(row,
                    cast(select(held.within(3, 21), row.index * 100 + held.indices(), 0), f32));
        const Val total = numbers.across_row(sum(numbers.get(row)), Combine::add);
        totals.store(row.index, total, {.mask = numbers.leads_row()});
      });
      TileWriter(crew).store(numbers, {y, {Val(0), Val(0)}});
    };
    const Device device = device_for(target);
    const Tensor y = poisoned(f32, {rows, columns}, device);
    const Tensor totals = poisoned(f32, {rows}, device);
    launch(kernel, {1}, {{"y", y}, {"totals", totals}});
    std::vector<float> elements(size_t{rows} * columns);
    std::vector<float> sums(rows);
    for (int row = 0; row < rows; ++row) {
      for (int column = 3; column < 21; ++column)
        sums[row] += elements[row * columns + column] = static_cast<float>(row * 100 + column);
    }
    EXPECT_EQ(y.to_vector<float>(), elements) << target;
    EXPECT_EQ(totals.to_vector<float>(), sums) << target;
  }
}

std::string mistake_in(const KernelFunction& body) {
  const Tensor y = poisoned(f32, {1}, Device::open("check:sm_90a"));
  const auto kernel = [&](Kernel& k) {
    k.out("y", f32);
    body(k);
  };
  return error_of(ErrorCode::invalid_kernel, [&] { launch(kernel, {1}, {{"y", y}}); });
}

TEST(TileMistakes, NameTheCallersLine) {
  constexpr Crew crew{MatrixUnit::mma, 2};
  const auto multiply = [&](const TileShape& left, const TileShape& right) {
    return mistake_in([&](Kernel& k) {
      k.threads(crew.threads());
      Fragments sums(crew, 32, 16);
      add_product(sums, SharedTile("a", crew, left), SharedTile("b", crew, right));
    });
  };
  const TileShape left{f16, Side::left, 32, 16};
  EXPECT_THAT(multiply(left, {f16, Side::right, 16, 32}),
              AllOf(HasSubstr("do not make sums of 32 by 16"), HasSubstr("products_test.cpp")));
  EXPECT_THAT(multiply(left, {bf16, Side::right, 16, 16}), HasSubstr("cannot add f16 times bf16"));
  EXPECT_THAT(multiply(left, {f16, Side::left, 16, 16}), HasSubstr("Side::right"));
  EXPECT_THAT(multiply(left, {f16, Side::right, 16, 8}), HasSubstr("32 bytes across"));
  EXPECT_THAT(mistake_in([&](Kernel&) { const Fragments sums(crew, 32, 16); }),
              HasSubstr("the crew has 64 threads"));
  EXPECT_THAT(mistake_in([&](Kernel&) { const Fragments sums(crew, 48, 16); }),
              HasSubstr("cannot hold 48 rows"));
  EXPECT_THAT(mistake_in([&](Kernel&) { const Pipeline pipeline({crew, 2, true}); }),
              HasSubstr("needs an async_mma crew"));
  EXPECT_THAT(mistake_in([&](Kernel&) { Pipeline({crew}).step([](const Stage&) {}); }),
              HasSubstr("only the work"));
}

TEST(TileMistakes, IncludeATileOfAnotherDTypeThanItsSource) {
  const std::string message = mistake_in([](Kernel& k) {
    constexpr Crew crew{MatrixUnit::mma, 2};
    k.threads(crew.threads());
    const SharedTile tile("a", crew, {f16, Side::left, 32, 16});
    tile.load(TileCorner{k.in("x", bf16, matrix), {Val(0), Val(0)}});
  });
  EXPECT_THAT(message, HasSubstr("a tile of f16 cannot be loaded from a view of bf16"));
}

TEST(TileMistakes, IncludeAStepBesideAllOfThem) {
  constexpr Crew crew{MatrixUnit::mma, 2};
  const auto nothing = [](const auto&...) {};
  for (const bool is_first : {true, false}) {
    const std::string message = mistake_in([&](Kernel&) {
      Pipeline pipeline({crew});
      pipeline.run([&] {
        pipeline.job(2, nothing, [&] {
          if (is_first) pipeline.step(nothing);
          pipeline.for_each_step(Fragments(crew, 32, 16), nothing);
          if (!is_first) pipeline.step(nothing);
        });
      });
    });
    EXPECT_THAT(message, HasSubstr("takes all of a job's steps"));
  }
}

TEST(TileMistakes, IncludeAStageOfNoBytes) {
  const auto plan = [] { PipelineSpec::of(Target::named("sm_86"), {MatrixUnit::mma}, 0); };
  EXPECT_THAT(error_of(ErrorCode::invalid_argument, plan), HasSubstr("cannot have 0 bytes"));
}

}  // namespace
}  // namespace lanewise
