#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <lanewise/base/dtype.h>
#include <lanewise/ir/attributes.h>

#include "ir/op.h"

namespace lanewise::ir {

/// A node's position in `Function::nodes`, and so the name of its value.
using Id = int32_t;
inline constexpr Id no_id = -1;

inline constexpr int max_width = 256;
/// The widest alignment that the IR tracks, and that of every shared and private array.
inline constexpr int max_alignment = 16;

struct Type {
  DType dtype = boolean;
  int width = 0;  ///< 0 where a node has no value.

  int bytes() const { return width * size_of(dtype); }
  Type with(DType other) const { return {other, width}; }
  Type element() const { return {dtype, 1}; }
  bool operator==(const Type&) const = default;
};

/// As in "f32" or "bf16x8".
std::string to_string(Type type);

/// The rows and columns of a tile. Any other value is 1 x 1.
struct Shape {
  int rows = 1;
  int columns = 1;

  bool is_tile() const { return rows != 1 || columns != 1; }
  bool operator==(const Shape&) const = default;
};

/// As in "128 x 64".
std::string to_string(Shape shape);

/// The swizzled shared-memory layout of TMA and WGMMA: consecutive panels of `rows` rows of
/// `row_bytes` each, whose 16-byte pieces are permuted by `swizzled`.
struct Panels {
  int rows = 0;
  int row_bytes = 0;
  bool is_transposed = false;  ///< Whether K runs down the rows (MN-major).

  bool operator==(const Panels&) const = default;
};

/// Where the byte at this offset from the start of an array of panels is stored.
constexpr int64_t swizzled(int64_t offset, int row_bytes) {
  return offset ^ ((offset >> 3) & (row_bytes - 16));
}

/// The swizzle repeats after this many bytes, so an array of panels is aligned to them.
inline constexpr int panel_alignment = 1024;

/// The trace-time parts of a node. Each op uses few of them.
struct Attributes {
  uint64_t bits = 0;  ///< Of each element of a constant, zero-extended.
  int symbol = -1;
  int axis = 0;
  int alignment = 0;  ///< Of a load or store, in bytes.
  int unroll = 0;     ///< Advice for a range: 0 leaves it to the compiler, 1 keeps the loop.
  Combine combine = Combine::add;
  MemoryOrder order = MemoryOrder::relaxed;
  Scope scope = Scope::device;
  CacheHint cache = CacheHint::normal;
  int source = -1;               ///< A second symbol.
  int barrier = -1;              ///< The symbol of the mbarrier that a `load_box` signals.
  DType element = u32;           ///< Of a matrix.
  bool is_transposed = false;    ///< For `load_matrices`.
  bool is_multicast = false;     ///< Whether a `load_box` goes to every group of the cluster.
  std::array<Panels, 2> panels;  ///< Of a and b in a `multiply_async`.
  std::vector<int> picks;        ///< For each element of a swizzle, its position in the operand.

  bool operator==(const Attributes&) const = default;
};

/// Nodes in order of execution. A value is visible in the rest of its region, nested ones included.
using Region = std::vector<Id>;

struct Node {
  Op op = Op::constant;
  Type type;
  std::vector<Id> operands;
  Attributes attributes;
  std::array<Region, 2> regions;
  int origin = -1;
  Shape shape;  ///< For a tile, whose `type` is then that of one element.
};

/// A line of the author's source, and the line that called the tile part it is in.
struct Origin {
  std::string file;
  int line = 0;
  int caller = -1;
};

enum class SymbolKind : uint8_t { view, scalar, shared_array, private_array };

/// A parameter or an array.
struct Symbol {
  std::string name;
  SymbolKind kind = SymbolKind::view;
  DType dtype = f32;
  Access access = Access::inout;
  int rank = 0;
  Layout layout = Layout::contiguous;
  int alignment = 0;      ///< In bytes, of the first element and of each row.
  std::string may_alias;  ///< The view that this one may be identical to.
  int64_t count = 0;      ///< An array's elements. 0 for the shared array that the launch sizes.
  std::vector<int64_t> shape;  ///< Of an array.
  int offset = 0;              ///< Of a shared array in the group's memory, in bytes.
  int origin = -1;

  bool is_parameter() const { return kind == SymbolKind::view || kind == SymbolKind::scalar; }
  bool is_dynamic() const { return kind == SymbolKind::shared_array && count == 0; }
  int64_t bytes() const { return count * size_of(dtype); }
};

/// What the host computes at each launch: a straight line of nodes, whose operands are positions in
/// the line. The last node is the result.
using HostExpression = std::vector<Node>;

/// A condition that every launch must meet.
struct Requirement {
  HostExpression steps;
  std::string message;
};

/// How many groups a persistent kernel gets from `Grid::automatic`.
struct AutomaticGrid {
  /// The groups that have work, if the host can compute that.
  std::optional<HostExpression> groups;
  int per_processor = 0;  ///< The most groups for each processor, or 0 for no limit.
  /// For y and z, whether the kernel tells the groups along that axis apart.
  std::array<bool, 2> reads_axis{};
};

/// What a `print` or an `assert_that` says.
struct Message {
  std::string format;
  std::vector<Type> types;  ///< Of the values.
  bool is_assertion = false;
  int origin = -1;
};

/// A TMA tile shape on the last two axes of a view. The launch passes a tensor map for it.
struct Box {
  int view = 0;
  int rows = 0;
  int row_bytes = 0;

  bool operator==(const Box&) const = default;
};

/// What a kernel declares: its parameters, its arrays and its launch contract.
struct Signature {
  std::string name;
  std::vector<Symbol> symbols;
  std::vector<Requirement> requirements;
  std::optional<AutomaticGrid> grid;
  /// The terms of the author's counts of a launch's work. Empty if there is no count.
  std::vector<HostExpression> flops, bytes;
  std::string launch;  ///< The author's description of the grid and the parameters.
  std::set<std::pair<std::string, bool>> variants;  ///< Named choices, and whether each was taken.
  std::vector<Message> messages;
  std::vector<Box> boxes;
  int log = -1;                ///< The view that `expand_messages` adds, which the runtime passes.
  std::optional<int> threads;  ///< Absent if the launch chooses.
  int max_threads = 0;
  bool requires_full_subgroups = false;  ///< Whether a requirement holds the launch to them.
  int resident_groups = 0;  ///< Groups that should fit a processor at once. 0 for no hint.
  int cluster_size = 1;     ///< Consecutive groups along x per thread block cluster.
  int shared_bytes = 0;     ///< Set by `place_shared`. A dynamic array starts here.
  DType index_type = i32;

  /// The choices that were taken, as in "stable, transposing".
  std::string variant() const;
  bool has_full_subgroups() const;
  bool has_dynamic_shared() const;
  /// Whether the view may be the very same tensor as another.
  bool is_aliased(const Symbol& view) const;
};

struct Function {
  Signature signature;
  std::vector<Origin> origins;
  std::vector<Node> nodes;  ///< A node's operands come before it.
  Region body;

  const Node& operator[](Id id) const { return nodes[id]; }
  Id size() const { return static_cast<Id>(nodes.size()); }
  const Symbol& symbol_of(const Node& node) const {
    return signature.symbols[node.attributes.symbol];
  }
  /// The bits of each element, if the node is a constant.
  std::optional<uint64_t> constant(Id id) const {
    if (nodes[id].op != Op::constant) return std::nullopt;
    return nodes[id].attributes.bits;
  }

  /// Throws `invalid_kernel`, naming the kernel and the author's line.
  [[noreturn]] void reject(int origin, const std::string& problem) const;
  /// As in "kernels.cpp:12".
  std::string place_of(int origin) const;
  /// As in "kernels.cpp:12: kernel scale: ", which an error starts with.
  std::string heading(int origin) const;
  /// A further line for each caller of the part that the origin is in.
  std::string callers(int origin) const;
};

/// Calls `visit(id)` for the node, and then for each node nested in it.
template <class Visit>
void walk(const Function& function, Id id, const Visit& visit) {
  visit(id);
  for (const Region& region : function[id].regions) {
    for (const Id nested : region) walk(function, nested, visit);
  }
}

/// Calls `visit(id)` for each node of the region, nested ones included, in program order.
template <class Visit>
void walk(const Function& function, const Region& region, const Visit& visit) {
  for (const Id id : region) walk(function, id, visit);
}

/// One array or view that a node touches.
struct MemoryUse {
  int symbol = 0;
  Id index = no_id;  ///< None for the global view of a TMA copy.
  bool reads = false;
  bool writes = false;
};

/// Those of `symbol`, `source` and `barrier`, in that order.
std::vector<MemoryUse> memory_uses(const Node& node);

/// Whether the node is an `op`, or one is nested in it.
bool contains_op(const Function& function, Id id, Op op);

/// Whether the region has a `break_if` that is in no loop of the region's own.
bool breaks_within(const Function& function, const Region& region);

/// The registers of each thread until `set_registers` changes them.
int starting_registers(const Signature& signature);

/// Whether a range runs while its counter is above the stop.
bool counts_down(const Function& function, const Node& range);

/// An index as a value plus a constant, which back ends fold into the address.
struct SplitIndex {
  Id base = no_id;
  int64_t offset = 0;
};
SplitIndex split_index(const Function& function, Id index);

}  // namespace lanewise::ir
