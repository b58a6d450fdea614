#include "ir/verify.h"

#include <algorithm>

#include "base/fail.h"
#include "ir/analysis/interface.h"
#include "ir/analysis/uniformity.h"
#include "ir/passes/passes.h"

namespace lanewise::ir {
namespace {

void verify_memory(const Function& function, const Target& target) {
  const int64_t max_private_bytes = target.simt ? 256 << 10 : 1 << 20;
  const Signature& signature = function.signature;
  const Interface interface = interface_of(function);
  int views = signature.messages.empty() ? 0 : 1;  // The log is one.
  int64_t private_bytes = 0;
  for (size_t i = 0; i < signature.symbols.size(); ++i) {
    const Symbol& symbol = signature.symbols[i];
    const auto expect = [&](bool holds, const char* what, int64_t wanted, int64_t limit) {
      if (holds) return;
      function.reject(symbol.origin, fmt::format("with '{}' it needs {} {}, and {} allows {}",
                                                 symbol.name, wanted, what, target.name, limit));
    };
    if (symbol.kind == SymbolKind::view) ++views;
    if (symbol.kind == SymbolKind::private_array) private_bytes += symbol.bytes();
    expect(views <= target.max_views, "views", views, target.max_views);
    expect(private_bytes <= max_private_bytes, "bytes of private memory", private_bytes,
           max_private_bytes);
    const bool is_used = interface.usage[i].is_read || interface.usage[i].is_written;
    expect(!is_used || symbol.kind != SymbolKind::shared_array ||
               symbol.offset + symbol.bytes() <= target.max_shared_bytes,
           "bytes of shared memory", signature.shared_bytes, target.max_shared_bytes);
  }
  if (interface.argument_bytes > target.max_argument_bytes) {
    function.reject(
        -1, fmt::format("its arguments take {} bytes, and {} allows {}", interface.argument_bytes,
                        target.name, target.max_argument_bytes));
  }
}

bool has_extension(const Target& target, const Function& function, const Node& node) {
  switch (node.op) {
    case Op::mma:
      return target.matrix_atom ==
             (function[node.operands[2]].type.width == 2 ? MatrixAtom::m8n8 : MatrixAtom::m16n8);
    case Op::load_matrices:
    case Op::copy_async:
    case Op::commit_copies:
    case Op::wait_copies: return target.has_async_copy;
    case Op::prefetch: return true;
    case Op::wait_for_earlier:
    case Op::let_later_start: return target.has_early_start;
    default: return target.has_async_units;
  }
}

/// A launch counts as finished only if those before it are, so every thread must wait for them.
void verify_early_start(const Function& function) {
  const auto holds_wait = [&](Id id) { return contains_op(function, id, Op::wait_for_earlier); };
  const auto wait = std::ranges::find_if(function.body, holds_wait);
  if (wait == function.body.end()) return;
  if (function[*wait].op != Op::wait_for_earlier) {
    function.reject(function[*wait].origin,
                    "wait_for_earlier_launches() must be outside any branch or loop");
  }
  walk(function, Region(function.body.begin(), wait), [&](Id id) {
    const auto writes_view = [&](const MemoryUse& use) {
      return use.writes && function.signature.symbols[use.symbol].kind == SymbolKind::view;
    };
    if (function[id].op == Op::return_if ||
        std::ranges::any_of(memory_uses(function[id]), writes_view)) {
      function.reject(
          function[id].origin,
          "a kernel may neither return nor write a view before wait_for_earlier_launches()");
    }
  });
}

void verify_features(const Function& function, const Node& node, const Target& target) {
  const auto expect = [&](bool holds, std::string_view feature) {
    if (!holds) function.reject(node.origin, fmt::format("{} has no {}", target.name, feature));
  };
  const auto is_f64 = [&](Id id) { return function[id].type.dtype == f64; };
  expect(target.has_f64 || (node.type.dtype != f64 && std::ranges::none_of(node.operands, is_f64)),
         "f64");
  if (is_extension(node.op)) expect(has_extension(target, function, node), info(node.op).name);
  expect(target.has_ordered_atomics || node.op != Op::fence, "fence");
  if (!is_atomic(node.op)) return;
  expect(target.has_64_bit_atomics || size_of(function.symbol_of(node).dtype) < 8,
         "64-bit atomics");
  expect(target.has_ordered_atomics || node.attributes.order == MemoryOrder::relaxed,
         "atomics with an order other than relaxed");
}

bool is_barrier(Op op) { return op == Op::barrier || op == Op::cluster_barrier; }

void verify_barriers(const Function& function) {
  const Function flat = flatten_exits(function);
  const Uniformity uniformity(flat);
  walk(flat, flat.body, [&](Id outer) {
    if (!has_regions(flat[outer].op) || uniformity.control(outer) == Agreement::group) return;
    walk(flat, outer, [&](Id id) {
      if (!is_barrier(flat[id].op)) return;
      flat.reject(flat[id].origin,
                  fmt::format("every thread of a group must reach a barrier, but the control flow "
                              "at {} may differ between threads",
                              flat.place_of(flat[outer].origin)));
    });
  });
}

}  // namespace

void verify(const Function& function, const Target& target) {
  verify_memory(function, target);
  bool has_barrier = false;
  walk(function, function.body, [&](Id id) {
    verify_features(function, function[id], target);
    has_barrier = has_barrier || is_barrier(function[id].op);
  });
  verify_early_start(function);
  if (has_barrier) verify_barriers(function);
}

}  // namespace lanewise::ir
