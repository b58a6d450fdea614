// Background copies, phase barriers, clusters and roles.

#include "dsl/extensions.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

TEST(ExtensionsCopies, FillWhatTheyDoNotReadWithZeros) {
  const Device device = device_with(&Target::has_async_copy);
  for (const int width : {2, 4, 8}) {
    const auto kernel = [&](Kernel& k) {
      k.threads(32);
      const View x = k.in("x", u16, {.alignment = 16});
      const View tile = k.shared("tile", u16, {2, 32 * width});
      const Val at = lane_id() * width;
      const Val count = lane_id() % (width + 1);
      for (int batch = 0; batch < 2; ++batch) {
        copy_async(tile[batch], at, x, select(count > 0, at, -1024), width, count);
        commit_copies();
      }
      const View y = k.out("y", u16, {.rank = 2});
      for (int batch = 0; batch < 2; ++batch) {
        wait_for_copies(1 - batch);
        y[batch].store(at, tile[batch].load(at, {.width = width}));
      }
    };
    const Tensor y = poisoned(u16, {2, 32 * width}, device);
    launch(kernel, {1}, {{"x", upload(counting<uint16_t>(32 * width, 1), device)}, {"y", y}});
    std::vector<uint16_t> expected;
    for (int i = 0; i < 64 * width; ++i) {
      const int at = i % (32 * width);
      expected.push_back(at % width < at / width % (width + 1) ? at + 1 : 0);
    }
    EXPECT_EQ(y.to_vector<uint16_t>(), expected) << width;
  }
}

/// A box in a tensor whose rows are padded to 80 elements.
struct BoxCase {
  DType dtype;
  Dims shape;
  Dims corner;
  int rows;
  int row_bytes;

  int across() const { return row_bytes / size_of(dtype); }
  Dims padded_shape() const {
    Dims padded = shape;
    padded[shape.size() - 1] = 80;
    return padded;
  }
  Tensor view_of(const Tensor& flat) const {
    return flat.reshaped(padded_shape()).slice(shape.size() - 1, 0, shape[shape.size() - 1]);
  }
  Box box_in(const View& view) const {
    std::vector<Val> positions;
    for (const int64_t position : corner) positions.emplace_back(static_cast<int32_t>(position));
    return {view, positions, rows, row_bytes};
  }
  /// Where the box's element lies in the padded tensor, or -1 if it is outside the view.
  int64_t place_of(int element) const {
    Dims position = corner;
    position[shape.size() - 2] += element / across();
    position[shape.size() - 1] += element % across();
    int64_t place = 0;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (position[axis] < 0 || position[axis] >= shape[axis]) return -1;
      place = place * padded_shape()[axis] + position[axis];
    }
    return place;
  }
};

/// Which is not 0, and fits any dtype.
Bits label_of(int64_t place) { return place % 251 + 1; }

void expect_loads(const BoxCase& box) {
  const Device device = device_with(&Target::has_async_units);
  const int count = box.rows * box.across();
  const auto kernel = [&](Kernel& k) {
    k.threads(64);
    const View x = k.in("x", box.dtype, {box.shape.size(), Layout::rows, 16});
    const int start = 8 * box.across();
    const View tile = k.shared("tile", box.dtype, {start + count});
    const PhaseBarriers full("full", 1);
    when(thread_id() == 0, [&] { full.init(0, 1); });
    barrier();
    when(thread_id() == 0, [&] {
      load_box(tile, start, box.box_in(x), full, 0);
      full.arrive(0, box.rows * box.row_bytes);
    });
    full.wait(0, 0);
    const View y = k.out("y", box.dtype);
    for (const Val i : range(thread_id(), count, 64))
      y.store(i, tile.load(swizzled(start + i, box.dtype, box.row_bytes)));
  };
  std::vector<Bits> given;
  for (int64_t i = 0; i < box.padded_shape().product(); ++i) given.push_back(label_of(i));
  const Tensor y = poisoned(box.dtype, {count}, device);
  launch(kernel, {1}, {{"x", box.view_of(upload_bits(box.dtype, given, device))}, {"y", y}});
  std::vector<Bits> expected;
  for (int i = 0; i < count; ++i)
    expected.push_back(box.place_of(i) < 0 ? 0 : given[box.place_of(i)]);
  EXPECT_EQ(download_bits(y), expected) << box.shape.size() << " axes, " << box.row_bytes;
}

void expect_stores(const BoxCase& box) {
  const Device device = device_with(&Target::has_async_units);
  const int count = box.rows * box.across();
  const auto kernel = [&](Kernel& k) {
    k.threads(64);
    const View y = k.out("y", box.dtype, {box.shape.size(), Layout::rows, 16});
    const View tile = k.shared("tile", box.dtype, {count});
    for (const Val i : range(thread_id(), count, 64))
      tile.store(swizzled(i, box.dtype, box.row_bytes), cast(i % 251 + 1, box.dtype));
    barrier();
    when(thread_id() == 0, [&] {
      proxy_fence();
      store_box(box.box_in(y), tile, 0);
      wait_for_box_stores();
    });
  };
  const Tensor y = poisoned(box.dtype, {box.padded_shape().product()}, device);
  std::vector<Bits> expected = download_bits(y);
  launch(kernel, {1}, {{"y", box.view_of(y)}});
  for (int i = 0; i < count; ++i) {
    if (box.place_of(i) >= 0) expected[box.place_of(i)] = label_of(i);
  }
  EXPECT_EQ(download_bits(y), expected) << box.shape.size() << " axes, " << box.row_bytes;
}

const std::vector<BoxCase> boxes_from_zero_on{{u16, {20, 72}, {3, 8}, 16, 128},
                                              {u32, {2, 9, 24}, {1, 4, 16}, 11, 64},
                                              {u8, {2, 3, 5, 48}, {1, 2, 0, 32}, 8, 32},
                                              {u64, {2, 1, 2, 3, 6}, {1, 0, 1, 1, 2}, 3, 64},
                                              {u16, {2, 9, 24}, {2, 0, 0}, 8, 32}};

TEST(ExtensionsBoxes, LoadZerosForWhatIsOutsideTheView) {
  for (const BoxCase& box : boxes_from_zero_on) expect_loads(box);
  expect_loads({u16, {5, 21}, {-3, -16}, 16, 128});
  expect_loads({u32, {2, 9, 24}, {1, -1, -4}, 8, 32});
  expect_loads({u16, {2, 3, 5, 48}, {1, -1, 0, 0}, 8, 64});
}

TEST(ExtensionsBoxes, StoreOnlyWhatIsInsideTheView) {
  for (const BoxCase& box : boxes_from_zero_on) expect_stores(box);
}

TEST(ExtensionsBoxes, RefuseToStoreRowsThatEndWithinSixteenBytes) {
  const auto store = [] { expect_stores({u16, {5, 21}, {1, 8}, 8, 64}); };
  EXPECT_THAT(store, testing::ThrowsMessage<Error>(testing::HasSubstr("multiple of 16 bytes")));
}

/// A persistent matmul in which a cluster shares each tile of b.
class Pipeline {
 public:
  static constexpr int columns = 64;
  static constexpr int step = 64;

  Pipeline(Kernel& k, int cluster)
      : cluster_(cluster),
        a_(k.in("a", f16, aligned_matrix)),
        b_(k.in("b", f16, aligned_matrix)),
        c_(k.out("c", f16, aligned_matrix)),
        a_tiles_(k.shared("a_tiles", f16, {slots, 128 * step})),
        b_tiles_(k.shared("b_tiles", f16, {slots, columns * step})),
        c_tiles_(k.shared("c_tiles", f16, {8, 16 * columns})),
        full_("full", slots),
        empty_("empty", slots) {}

  void run() const {
    when(thread_id() < slots, [&] {
      full_.init(thread_id(), 1);
      empty_.init(thread_id(), 8 * cluster_);
    });
    cluster_barrier();
    split_roles({{128, 40, [&] { when(thread_id() == 0, [&] { produce(); }); }},
                 {256, 232, [&] { consume(); }}});
    cluster_barrier();
  }

 private:
  static constexpr int slots = 3;

  void produce() const {
    const int share = columns / cluster_;
    Var count = Val(0);
    for (const Val left : range(0, b_.extent(0), columns)) {
      for (const Val depth : range(0, a_.extent(1), step)) {
        const Val slot = count % slots;
        const Val first = cluster_rank() * share;
        empty_.wait(slot, count / slots + 1);
        load_box(a_tiles_[slot], 0, {a_, {group_id() * 128, depth}, 128}, full_, slot);
        load_box(b_tiles_[slot], first * step, {b_, {left + first, depth}, share}, full_, slot,
                 {.multicast = cluster_ > 1});
        full_.arrive(slot, (128 + columns) * step * 2);
        count += 1;
      }
    }
  }

  void consume() const {
    const Val subgroup = subgroup_id() - 4;
    Var count = Val(0);
    const auto release_previous = [&] {
      when(lane_id() < cluster_, [&] { empty_.arrive_in(lane_id(), (count - 1) % slots); });
    };
    for (const Val left : range(0, b_.extent(0), columns)) {
      Var sums = splat(0.F, columns / 2);
      for (const Val depth : range(0, a_.extent(1), step)) {
        const Val slot = count % slots;
        full_.wait(slot, count / slots);
        multiply_async({&sums}, {a_tiles_[slot], subgroup / 4 * 64 * step, 128},
                       {b_tiles_[slot], 0, columns}, {.depth = step});
        wait_for_multiplies(1);
        when(depth > 0, release_previous);
        count += 1;
      }
      wait_for_multiplies();
      release_previous();
      store_rows(c_tiles_[subgroup], cast(sums, f16), {group_id() * 128 + subgroup * 16, left});
    }
  }

  void store_rows(const View& tile, const Val& values, const std::vector<Val>& corner) const {
    for (int left = 0; left < columns; left += 16) {
      const Val index = lane_id() % 16 * columns + left + lane_id() / 16 * 8;
      store_matrices(tile, swizzled(index, f16, 128), subvector(values, left / 2, 8));
    }
    proxy_fence();
    subgroup_barrier();
    when(lane_id() == 0, [&] {
      store_box({c_, corner, 16}, tile, 0);
      wait_for_box_stores();
    });
    subgroup_barrier();
  }

  int cluster_;
  View a_;
  View b_;
  View c_;
  View a_tiles_;
  View b_tiles_;
  View c_tiles_;
  PhaseBarriers full_;
  PhaseBarriers empty_;
};

TEST(ExtensionsPipeline, MultipliesWithRolesAndMulticast) {
  const Device device = device_with(&Target::has_async_units);
  const IntegerMatrix a(500, 264, 1);
  const IntegerMatrix b(136, 264, 2);
  const std::vector<float> product = product_of(a, b);
  const std::vector<Bits> expected = download_bits(upload_matrix(
      device, f16, a.rows, b.rows, [&](int i, int j) { return product[i * b.rows + j]; }));
  for (const int cluster : {1, 2, 4}) {
    const auto kernel = [&](Kernel& k) {
      k.threads(384);
      k.cluster(cluster);
      Pipeline(k, cluster).run();
    };
    const Tensor c = poisoned(f16, {a.rows, b.rows}, device);
    launch(kernel, {4},
           {{"a", upload_matrix(device, f16, a)}, {"b", upload_matrix(device, f16, b)}, {"c", c}});
    EXPECT_TRUE(download_bits(c) == expected) << "a cluster of " << cluster;
  }
}

TEST(ExtensionsClusters, HaveRanksAndABarrier) {
  const Device device = device_with(&Target::has_async_units);
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    k.cluster(3);
    const View notes = k.inout("notes", i32);
    notes.store(global_id(), group_id() * 10 + cluster_rank());
    cluster_barrier();
    const Val neighbour = group_id() - cluster_rank() + (cluster_rank() + 1) % 3;
    k.out("y", i32).store(group_id(), notes.load(neighbour * 64 + 63), {.mask = thread_id() == 0});
  };
  const Tensor y = poisoned(i32, {6}, device);
  launch(kernel, {6}, {{"notes", poisoned(i32, {6 * 64}, device)}, {"y", y}});
  EXPECT_THAT(y.to_vector<int32_t>(), ElementsAre(11, 22, 0, 41, 52, 30));
}

TEST(ExtensionsRoles, TakeTheirThreadsInOrderOnAnyDevice) {
  const auto kernel = [](Kernel& k) {
    k.threads(128);
    const View y = k.out("y", i32);
    const auto role = [&](int threads, int mark) {
      return Role{threads, 0, [=] { y.store(subgroup_id(), mark, {.mask = lane_id() == 0}); }};
    };
    split_roles({role(32, 5), role(64, 6), role(32, 7)});
  };
  const Tensor y = poisoned(i32, {4});
  launch(kernel, {1}, {{"y", y}});
  EXPECT_THAT(y.to_vector<int32_t>(), ElementsAre(5, 6, 6, 7));
}

}  // namespace
}  // namespace lanewise
