// `dot4` and `look_up_bytes`, for which each kind of processor has instructions of its own.

#include <array>

#include "backends/cpu/cpu_backend.h"
#include "runtime/device_state.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

/// A GPU has a shorter way for entries below 128.
constexpr std::array<std::array<uint8_t, 16>, 2> tables{
    {{255, 0, 128, 127, 1, 2, 3, 200, 17, 34, 51, 68, 85, 102, 119, 136},
     {127, 0, 64, 126, 1, 2, 3, 100, 17, 34, 51, 68, 85, 102, 119, 127}}};
constexpr std::array<uint32_t, 2> masks{0xffffffff, 0x7f7f7f7f};

/// The default device, and if that is the cpu, every unit and width that it can stand for.
std::vector<Device> devices() {
  std::vector<Device> all{Device::open_default()};
  if (all[0].name() != "cpu") return all;
  const Target host = Target::named("cpu");
  for (const char* name : {"avx512", "avx2", "neon"}) {
    const Target target = Target::named(name);
    if (target.vector_bytes <= host.vector_bytes)
      all.emplace_back(std::make_shared<runtime::DeviceState>(name, cpu::open_backend(target)));
  }
  return all;
}

std::vector<uint32_t> words(int count, uint32_t seed) {
  constexpr std::array<uint32_t, 6> bytes{0, 1, 127, 128, 255, 0xa7};
  std::vector<uint32_t> made(count);
  const std::vector<int32_t> picks = random_below(bytes.size(), 4 * count, seed);
  for (int i = 0; i < 4 * count; ++i) made[i / 4] |= bytes.at(picks[i]) << (i % 4 * 8);
  made[0] = 0xffffffff;  // With the next, the sums of pairs that 16 bits cannot hold.
  made[1] = 0x80808080;
  if (seed % 2 == 0) std::swap(made[0], made[1]);
  return made;
}

/// Form 0 to 15 of the product: two bits for the signs, and two for the masks.
uint32_t expected_dot(uint32_t a, uint32_t b, int form) {
  const auto byte = [](uint32_t word, int i, bool is_signed) {
    return is_signed ? static_cast<int8_t>(word >> (8 * i))
                     : static_cast<int>(word >> (8 * i) & 255);
  };
  int sum = 5;
  for (int i = 0; i < 4; ++i)
    sum += byte(a & masks.at(form / 4 % 2), i, form % 2 == 1) *
           byte(b & masks.at(form / 8), i, form / 2 % 2 == 1);
  return sum;
}

uint32_t expected_entries(uint32_t places, const std::array<uint8_t, 16>& table) {
  uint32_t entries = 0;
  for (int i = 0; i < 32; i += 8) entries |= uint32_t{table.at(places >> i & 15)} << i;
  return entries;
}

void check(const Device& device, int threads, int width) {
  constexpr int forms = 16;
  const int count = 96 * width;
  const std::vector<uint32_t> a = words(count, 1);
  const std::vector<uint32_t> b = words(count, 2);
  const Tensor out = poisoned(u32, {forms + 4, count}, device);
  const auto kernel = [&](Kernel& k) {
    k.threads(threads);
    const Val at = global_id() * width;
    const Val left = k.in("a", u32).load(at, {.width = width});
    const Val right = k.in("b", u32).load(at, {.width = width});
    const View results = k.out("out", u32, {.rank = 2});
    for (int form = 0; form < forms; ++form) {
      const Val dot = dot4(bitcast(left & masks.at(form / 4 % 2), form % 2 == 1 ? i8 : u8),
                           bitcast(right & masks.at(form / 8), form / 2 % 2 == 1 ? i8 : u8), 5);
      results[form].store(at, bitcast(dot, u32));
    }
    for (int i = 0; i < 4; ++i)
      results[forms + i].store(at, look_up_bytes(left * right >> (i % 2 * 4), tables.at(i / 2)));
  };
  launch(kernel, {96 / threads},
         {{"a", upload(a, device)}, {"b", upload(b, device)}, {"out", out}});
  std::vector<uint32_t> expected;
  for (int i = 0; i < forms * count; ++i)
    expected.push_back(expected_dot(a[i % count], b[i % count], i / count));
  for (int i = 0; i < 4 * count; ++i) {
    const uint32_t places = a[i % count] * b[i % count] >> (i / count % 2 * 4);
    expected.push_back(expected_entries(places, tables.at(i / count / 2)));
  }
  EXPECT_EQ(out.to_vector<uint32_t>(), expected)
      << device.name() << ", " << threads << " x " << width;
}

TEST(Bytes, AreMultipliedAndLookedUpExactlyByEveryUnit) {
  for (const Device& device : devices()) {
    check(device, 1, 1);
    check(device, 1, 19);
    check(device, 32, 1);
  }
}

}  // namespace
}  // namespace lanewise
