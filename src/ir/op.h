#pragma once

#include <cstdint>
#include <string_view>

#include <lanewise/base/dtype.h>
#include <lanewise/ir/attributes.h>

namespace lanewise::ir {

/// Operands follow each name where they are not just the arguments of the function of that name.
enum class Op : uint8_t {
  // Leaves.
  constant,
  scalar,
  extent,
  stride,
  extent_multiplier,  // With extent_shift, divides by the extent. The host computes both.
  extent_shift,
  thread_id,
  lane_id,
  subgroup_id,
  group_size,
  group_id,
  group_count,

  // Elementwise.
  add,
  sub,
  mul,
  div,
  rem,
  neg,
  abs,
  min,
  max,
  fma,
  mul_high,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shl,
  shr,
  popcount,
  leading_zeros,
  reverse_bits,
  byte_permute,  // low word, high word, selector
  byte_or_sign,  // The same, but a selector's fourth bit repeats the byte's top bit. Only for CUDA.
  dot4,          // packed bytes, packed bytes, sum. An i32 word holds signed bytes.
  look_up_bytes,  // packed bytes, and the two halves of the table as constants of u64
  eq,
  ne,
  lt,
  le,
  select,
  cast,
  sqrt,
  floor,
  ceil,
  trunc,
  round,
  exp,
  exp2,
  log,
  log2,
  sin,
  cos,
  pow,
  fast_exp2,
  fast_log2,
  fast_reciprocal,
  fast_rsqrt,

  // Moves within one thread's vectors.
  bitcast,
  pack,
  swizzle,

  // An index, then the position and the extent along each axis that it was made from. It equals the
  // index. Only a trace for the check device has it, which tests the positions at each access.
  locate,

  // Variables and memory.
  var,                      // first value
  read,                     // var
  write,                    // var, value
  load,                     // index, mask, fallback. Its type need not be the buffer's.
  store,                    // index, mask, value
  atomic_load,              // index
  atomic_store,             // index, value
  atomic_exchange,          // index, value
  atomic_compare_exchange,  // index, expected, value
  atomic_combine,           // index, value
  fence,
  message,  // condition, values. Its `bits` are its position in `Signature::messages`.

  // Between threads.
  shuffle,  // value, lane
  shuffle_xor,
  shuffle_up,
  shuffle_down,
  ballot,
  match,  // If it has `bits`, the operand is a u32 with no more than those.
  subgroup_reduce,
  subgroup_barrier,
  barrier,
  cluster_barrier,

  // Tensor-core ops, which a whole subgroup executes: mma.sync, ldmatrix, stmatrix and WGMMA.
  // Elements of `Attributes::element` are packed in u32 words. The first index is into `symbol`,
  // and a second one into `source`.
  mma,             // a, b, sums
  load_matrices,   // index
  store_matrices,  // index, words
  // WGMMA. b's index, a's index, whether to add; the accumulator's f32 variables; a's u32
  // variables, if there is no `source`. `bits` is K.
  multiply_async,
  wait_multiplies,  // Each wait op leaves the latest `bits` of its kind in flight.

  // Asynchronous copies: cp.async, and TMA loads and stores of tiles (boxes).
  copy_async,  // index, the source's index, how many elements to read. It writes `alignment` bytes.
  commit_copies,
  wait_copies,
  load_box,   // index, the barrier's index, the corner. `bits` is a position in `Signature::boxes`.
  store_box,  // index, the corner. The view is the `source` of these two.
  wait_box_stores,
  proxy_fence,

  // mbarriers (phase barriers), which are elements of a shared array of u64.
  init_phases,    // index. `bits` is the number of arrivals in a phase.
  arrive,         // index, expected bytes
  arrive_remote,  // index, rank in the cluster
  wait_phase,     // index, parity

  // Prefetch, setmaxnreg, and programmatic dependent launch (PDL).
  prefetch,       // index
  set_registers,  // `bits` of them.
  wait_for_earlier,
  let_later_start,

  // Operations of the tile layer, which expands them when the trace ends; see tiles/record.h. No
  // pass or back end sees them.
  tile_value,
  tile_statement,

  // Control flow.
  when,       // condition; two regions
  range,      // start, stop, step; one region. The node's value is the counter.
  loop,       // one region
  break_if,   // condition
  return_if,  // condition
};

/// How freely a node may move.
enum class Effect : uint8_t {
  leaf,       ///< Belongs to no region and can be used anywhere.
  pure,       ///< Depends on its operands alone.
  observes,   ///< Sees memory, a variable or other lanes, so it stays between the same statements.
  statement,  ///< Keeps its place in the order.
};

/// How the types of the operands and the result relate.
enum class Typing : uint8_t {
  same,     ///< All are one type.
  compare,  ///< The operands are one type, and the result is a bool of that width.
  own,      ///< The op has a rule of its own.
};

/// A set of dtypes.
enum class Domain : uint8_t { any, numbers, integers, logical, words, floats, only_f32, only_u32 };

struct OpInfo {
  Op op;
  std::string_view name;
  int arity;  ///< Or -1 for any number.
  Effect effect;
  Typing typing;
  Domain domain;  ///< Of the first operand.
  bool commutative = false;
};

const OpInfo& info(Op op);

bool contains(Domain domain, DType dtype);
std::string_view describe(Domain domain);

constexpr bool is_elementwise(Op op) { return op >= Op::add && op <= Op::fast_rsqrt; }
constexpr bool is_atomic(Op op) { return op >= Op::atomic_load && op <= Op::atomic_combine; }
constexpr bool accesses_memory(Op op) { return op >= Op::load && op <= Op::atomic_combine; }
constexpr bool is_shuffle(Op op) { return op >= Op::shuffle && op <= Op::shuffle_down; }
/// Whether the op stands for an instruction of some targets, which no pass changes.
constexpr bool is_extension(Op op) {
  return op >= Op::cluster_barrier && op <= Op::let_later_start;
}
constexpr bool is_phase_op(Op op) { return op >= Op::init_phases && op <= Op::wait_phase; }
constexpr bool is_tile_op(Op op) { return op == Op::tile_value || op == Op::tile_statement; }
constexpr bool has_regions(Op op) { return op >= Op::when && op <= Op::loop; }
constexpr bool is_control(Op op) { return op >= Op::when; }
constexpr bool is_loop(Op op) { return op == Op::range || op == Op::loop; }
/// Whether the op is a leaf whose value the launch passes as an argument.
constexpr bool is_argument(Op op) { return op >= Op::scalar && op <= Op::extent_shift; }

/// The elementwise op that combines two values.
Op op_of(Combine combine);
/// The bits of the value that `combine` leaves the other operand unchanged by.
uint64_t identity_bits(Combine combine, DType dtype);

std::string_view name_of(Access access);
std::string_view name_of(Layout layout);
std::string_view name_of(MemoryOrder order);
std::string_view name_of(Scope scope);
std::string_view name_of(CacheHint hint);

}  // namespace lanewise::ir
