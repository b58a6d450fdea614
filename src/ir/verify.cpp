#include "ir/verify.h"

#include <algorithm>

#include "base/fail.h"
#include "ir/analysis/interface.h"
#include "ir/analysis/uniformity.h"
#include "ir/passes/passes.h"

namespace lanewise::ir {
namespace {

void verify_memory(const Function& function, const Target& target) {
  constexpr int64_t max_private_bytes = 256 << 10;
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

void verify_features(const Function& function, const Node& node, const Target& target) {
  const auto expect = [&](bool holds, const char* feature) {
    if (!holds) function.reject(node.origin, fmt::format("{} has no {}", target.name, feature));
  };
  const auto is_f64 = [&](Id id) { return function[id].type.dtype == f64; };
  expect(target.has_f64 || (node.type.dtype != f64 && std::ranges::none_of(node.operands, is_f64)),
         "f64");
  if (!is_atomic(node.op)) return;
  expect(target.has_64_bit_atomics || size_of(function.symbol_of(node).dtype) < 8,
         "64-bit atomics");
  expect(target.has_ordered_atomics || node.attributes.order == MemoryOrder::relaxed,
         "atomics with an order other than relaxed");
}

void verify_barriers(const Function& function) {
  const Function flat = flatten_exits(function);
  const Uniformity uniformity(flat);
  walk(flat, flat.body, [&](Id outer) {
    if (!has_regions(flat[outer].op) || uniformity.control(outer) == Agreement::group) return;
    walk(flat, outer, [&](Id id) {
      if (flat[id].op != Op::barrier) return;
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
    has_barrier = has_barrier || function[id].op == Op::barrier;
  });
  if (has_barrier) verify_barriers(function);
}

}  // namespace lanewise::ir
