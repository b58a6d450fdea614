#include "codegen/features.h"

#include <string>

#include <lanewise/dsl.h>

namespace lanewise {
namespace {

/// Keeps values alive by storing each in a place of its own.
class Sink {
 public:
  explicit Sink(Kernel& k) : bytes_(k.out("sink", u8, {.rank = 2, .alignment = 16})) {}

  void keep(std::initializer_list<Val> values) {
    for (const Val& value : values) {
      const Val stored = value.dtype() == boolean ? cast(value, u8) : bitcast(value, u8);
      bytes_[next_++].store(thread_id() * 256, stored);
    }
  }

 private:
  View bytes_;
  int next_ = 0;
};

bool is_word(DType dtype) { return is_integer(dtype) && size_of(dtype) >= 4; }

void use_arithmetic(Sink& sink, const Val& a, const Val& b) {
  const DType dtype = a.dtype();
  sink.keep({a == b, a != b, select(a == b, a, Val(dtype, 1))});
  for (const DType to : all_dtypes) {
    if (to != f64 || Kernel::current().target().has_f64) sink.keep({cast(a, to)});
  }
  if (!is_float(dtype)) sink.keep({a & b, a | b, a ^ b, ~a});
  if (dtype == boolean) return;
  sink.keep({a + b, a - b, a * b, a / b, -a, abs(a), min(a, b), max(a, 1), a < b, a <= b});
  if (is_integer(dtype)) sink.keep({a % b, a << b, a >> b});
  if (is_word(dtype)) sink.keep({mul_high(a, b), popcount(a), trailing_zeros(a)});
  if (dtype == u32) sink.keep({byte_permute(a, b, a ^ b), look_up_bytes(a, {3, 200})});
  if (!is_float(dtype)) return;
  sink.keep({fma(a, b, a), sqrt(a), floor(a), ceil(a), trunc(a), round(a)});
  sink.keep({exp(a), exp2(a), log(a), log2(a), sin(a), cos(a), pow(a, b)});
  if (dtype == f32) sink.keep({fast_exp2(a), fast_log2(a), fast_reciprocal(a), fast_rsqrt(a)});
}

void use_lanes(Sink& sink, const Val& a) {
  const DType dtype = a.dtype();
  sink.keep({shuffle(a, thread_id() * 3), shuffle_xor(a, 1), shuffle_up(a, group_id())});
  sink.keep({shuffle_down(a, 2), ballot(a == 0)});
  if (is_word(dtype)) sink.keep({match(a), match(a, 5)});
  for (const Combine combine : {Combine::add, Combine::min, Combine::max}) {
    if (dtype != boolean) sink.keep({subgroup_reduce(a, combine)});
  }
  for (const Combine combine : {Combine::bit_and, Combine::bit_or, Combine::bit_xor}) {
    if (!is_float(dtype)) sink.keep({subgroup_reduce(a, combine)});
  }
}

void use_accesses(Sink& sink, const View& view, CacheHint cache) {
  for (const int width : {1, 2, 16 / size_of(view.dtype())}) {
    const Val index = thread_id() * 16;
    const Val loaded = view.load(index, {.width = width, .mask = index < 99, .cache = cache});
    view.store(index + 16, loaded, {.cache = cache});
    sink.keep({loaded});
  }
  const Val mask = iota(i32, 2) < thread_id();
  view.store(0, view.load(2, {.width = 2, .mask = mask, .fallback = 1}), {.mask = mask});
}

void use_atomics(Sink& sink, const View& view, const Val& a) {
  const Target& target = Kernel::current().target();
  const int size = size_of(view.dtype());
  if (size < 4 || (size == 8 && !target.has_64_bit_atomics)) return;
  const auto with = [&](MemoryOrder order) {
    return AtomicOptions{.order = target.has_ordered_atomics ? order : MemoryOrder::relaxed};
  };
  sink.keep({view.atomic_add(0, a), view.atomic_add(1, 1, {.scope = Scope::system})});
  if (is_float(view.dtype())) return;
  view.atomic_store(0, a, with(MemoryOrder::release));
  view.atomic_store(1, 1);
  sink.keep({view.atomic_load(0), view.atomic_load(1, with(MemoryOrder::acquire)),
             view.atomic_exchange(2, a, with(MemoryOrder::acquire_release)),
             view.atomic_compare_exchange(3, a, 1, {.scope = Scope::group})});
  for (const Combine combine :
       {Combine::min, Combine::max, Combine::bit_and, Combine::bit_or, Combine::bit_xor}) {
    sink.keep({view.atomic_combine(thread_id(), a, combine)});
  }
}

void use_dtype(Kernel& k, const DType& dtype) {
  if (dtype == f64 && !k.target().has_f64) return;
  if (size_of(dtype) == 4) k.threads(64);
  if (size_of(dtype) == 8) k.index_type(i64);
  Sink sink(k);
  const View x = k.inout("x", dtype, {.alignment = 16});
  const View shared = k.shared("shared", dtype, {2048});
  const Val a = x.load(thread_id());
  use_arithmetic(sink, a, k.scalar("b", dtype));
  use_lanes(sink, a);
  for (const CacheHint cache : {CacheHint::normal, CacheHint::streaming, CacheHint::skip_local}) {
    use_accesses(sink, x, cache);
  }
  use_accesses(sink, shared, CacheHint::streaming);
  use_accesses(sink, k.private_array("private", dtype, {64}), CacheHint::normal);
  use_atomics(sink, x, a);
  use_atomics(sink, shared, a);
}

void use_structure(Kernel& k) {
  k.max_threads(256);
  k.resident_groups(2);
  Sink sink(k);
  const View x = k.in("int", i8, {.rank = 3, .layout = Layout::strided});
  const View words = k.dynamic_shared("words", i32);
  const Val bytes = x.row(group_id(1) + group_count(2)).load(lane_id(), {.width = 8});
  Var total = dot4(bytes, cast(bytes, u8), 0) + dot4(cast(bytes, u8), bytes, subgroup_id());
  for (const Val i : range(group_size(), 0, -2).unrolled(2)) {
    words.store(thread_id(), sum(total));
    barrier();
    when(i > thread_id(), [&] { total += words.load(i); }).otherwise([&] { total = 1; });
    subgroup_barrier();
  }
  if (k.target().has_ordered_atomics) {
    for (const Scope scope : {Scope::group, Scope::device, Scope::system}) fence(scope);
  }
  loop([&] {
    total = swizzle(total, {1, 0}) - 1;
    return_if(sum(total) == 7);
    break_if(sum(total) < 0);
  });
  print("{} {}", {bytes, cast(total, i64)});
  assert_that(total != 5, "{}", {total < 0});
  sink.keep({pack({total, thread_id()})});
}

// The next three use what their target has.

void use_matrices(Kernel& k) {
  k.threads(64);
  Sink sink(k);
  const MatrixAtom atom = k.target().matrix_atom;
  if (atom == MatrixAtom::none) return;
  for (const DType dtype : {f16, bf16, f32}) {
    const bool is_small = atom == MatrixAtom::m8n8;
    const Val a = cast(thread_id() + iota(i32, is_small ? 2 : 16 / size_of(dtype)), dtype);
    const Val b = is_small ? a : subvector(a, 0, a.width() / 2);
    sink.keep({mma(a, b, splat(1.F, is_small ? 2 : 4))});
  }
}

void use_copies(Kernel& k) {
  k.threads(64);
  let_later_launches_start();
  wait_for_earlier_launches();
  Sink sink(k);
  const View x = k.in("x", bf16, {.alignment = 16});
  prefetch(x, thread_id());
  if (!k.target().has_async_copy) return;
  const View tile = k.shared("tile", bf16, {512});
  const Val index = thread_id() * 8;
  for (const int width : {2, 4, 8}) copy_async(tile, index, x, index, width, lane_id());
  commit_copies();
  wait_for_copies(1);
  for (const int blocks : {1, 2, 4})
    sink.keep({load_matrices(tile, index, blocks), load_matrices(tile, index, blocks, true)});
}

void use_async_units(Kernel& k) {
  if (!k.target().has_async_units) return;
  k.threads(256);
  k.cluster(2);
  const View x = k.inout("x", f16, {3, Layout::rows, 16});
  const View tile = k.shared("tile", f16, {8192});
  const PhaseBarriers full("full", 2);
  const Box box{x, {group_id(), Val(0), Val(8)}, 64};
  full.init(thread_id(), 3);
  cluster_barrier();
  const auto produce = [&] {
    load_box(tile, 0, box, full, 0);
    load_box(tile, 0, box, full, 1, {.multicast = true, .cache = CacheHint::streaming});
    full.arrive(0);
    full.arrive(1, 8192);
    full.arrive_in(cluster_rank() ^ 1, 0);
  };
  const auto consume = [&] {
    Var sums = splat(0.F, 8);
    Var words = splat(cast(lane_id(), u32), 8);
    full.wait(1, group_id());
    multiply_async({&sums}, {tile, 0, 64}, {tile, 4096, 64, 32, true}, {32, group_id() > 0});
    multiply_async({&sums}, {&words}, {tile, 0, 64, 64}, {.depth = 32});
    wait_for_multiplies();
    for (const int width : {2, 4, 8})
      store_matrices(tile, lane_id() * 8, cast(subvector(sums, 0, width), f16));
    proxy_fence();
    store_box(box, tile, 0);
    wait_for_box_stores();
  };
  split_roles({{128, 40, produce}, {128, 232, consume}});
}

}  // namespace

std::vector<KernelDef> feature_kernels() {
  std::vector<KernelDef> kernels{
      define_kernel("structure", use_structure), define_kernel("matrices", use_matrices),
      define_kernel("copies", use_copies), define_kernel("async_units", use_async_units),
      define_kernel("nothing", [](Kernel& /*k*/) {})};
  for (const DType dtype : all_dtypes) {
    kernels.push_back(define_kernel("every_" + std::string(name_of(dtype)), use_dtype, dtype));
  }
  return kernels;
}

}  // namespace lanewise
