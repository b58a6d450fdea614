// A lookup that prints what it finds, and reports a bad id without touching other memory.

#include <cstdio>
#include <vector>

#include <lanewise/lanewise.h>

using namespace lanewise;

void fetch(Kernel& k) {
  const View ids = k.in("ids", i32), table = k.in("table", f32), out = k.out("out", f32);
  const Val i = global_id();
  const Val id = ids.load(i);
  const Val is_known = (id >= 0) & (id < table.size());
  assert_that(is_known, "id {} is not in a table of {}", {id, table.size()});
  const Val found = table.load(id, {.mask = is_known});
  when(i < 2, [&] { print("thread {} found {:.1f}", {i, found}); });
  out.store(i, found);
}

int main() {
  const Device device = Device::open_default();
  const KernelDef kernel = define_kernel("fetch", fetch);
  const Tensor table = Tensor::from(device, std::vector{0.5F, 1.5F, 2.5F});
  const auto run = [&](const std::vector<int32_t>& ids) {
    const Tensor out = Tensor::empty(device, f32, {3});
    Commands commands(device);
    commands.launch(kernel, {.groups = 1, .threads = 3},
                    {{"ids", Tensor::from(device, ids)}, {"table", table}, {"out", out}});
    commands.submit().wait();
    return out.to_vector<float>();
  };

  try {
    run({0, 1, 7});
    return 1;
  } catch (const Error& error) {
    std::puts(error.what());
  }
  return run({2, 0, 1}) == std::vector{2.5F, 0.5F, 1.5F} ? 0 : 1;
}
