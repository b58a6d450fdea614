// A message needs nothing but 32-bit atomics and stores, so it works the same on every back end,
// and a failed assertion leaves the device usable.

#include "ir/message.h"
#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

class ExpandMessages : public Rewriter {
 public:
  explicit ExpandMessages(const Function& function) : Rewriter(function), b_(builder()) {
    Signature& signature = b_.signature();
    signature.log = static_cast<int>(signature.symbols.size());
    signature.symbols.push_back(
        {.name = "lanewise_log", .dtype = u32, .rank = 1, .alignment = size_of(u32)});
  }

 private:
  Id rewrite(Node node, Id /*old*/) override {
    if (node.op != Op::message) return b_.add(std::move(node));
    const Message& message = source().signature.messages[node.attributes.bits];
    b_.open({Op::when, {}, {node.operands[0]}});
    const uint64_t id = id_of(source(), message);
    std::vector<Id> record{word(id), word(id >> 32)};
    for (size_t i = 1; i < node.operands.size(); ++i) append(record, node.operands[i]);
    if (message.is_assertion) {
      record_failure(std::move(record));
    } else {
      record_print(record);
    }
    b_.close();
    return no_id;
  }

  void record_failure(std::vector<Id> record) {
    append(record, b_.leaf(Op::thread_id, i32));
    for (int axis = 0; axis < 3; ++axis) append(record, b_.leaf(Op::group_id, i32, {.axis = axis}));
    // The load spares the later threads an update, which crosses the bus on a GPU.
    b_.open({Op::when, {}, {is_zero(atomic(Op::atomic_load, log_layout::has_failed))}});
    const Id is_first = is_zero(atomic(Op::atomic_exchange, log_layout::has_failed, word(1)));
    store(record, index(log_layout::failure), is_first);
    b_.close();
  }

  void record_print(const std::vector<Id>& record) {
    const auto has_room = [&](Id at) {
      return b_.apply_with(Op::lt, at, log_layout::print_capacity);
    };
    // Without this test, the count could wrap around.
    b_.open({Op::when, {}, {has_room(atomic(Op::atomic_load, log_layout::printed))}});
    const Id at = atomic(Op::atomic_combine, log_layout::printed, word(record.size()));
    store(record, b_.apply_with(Op::add, b_.cast(at, i32), log_layout::prints), has_room(at));
    b_.close();
  }

  void append(std::vector<Id>& record, Id value) {
    const Type type = b_.type_of(value);
    for (int i = 0; i < type.width; ++i) {
      Id bits = b_.slice(value, i);
      if (type.dtype != boolean) bits = b_.bitcast(bits, unsigned_of_size(size_of(type.dtype)));
      record.push_back(b_.cast(bits, u32));
      if (size_of(type.dtype) == 8)
        record.push_back(b_.cast(b_.apply_with(Op::shr, bits, 32), u32));
    }
  }

  void store(const std::vector<Id>& record, Id first, Id mask) {
    for (size_t i = 0; i < record.size(); ++i) {
      b_.apply(Op::store, {b_.apply_with(Op::add, first, i), mask, record[i]},
               {.symbol = b_.signature().log, .alignment = size_of(u32)});
    }
  }

  Id atomic(Op op, int at, Id value = no_id) {
    Node node{op, {u32, 1}, {index(at)}, {.symbol = b_.signature().log}};
    if (value != no_id) node.operands.push_back(value);
    return b_.add(std::move(node));
  }

  Id word(uint64_t bits) { return b_.constant({u32, 1}, bits); }
  Id index(int at) { return b_.constant({i32, 1}, at); }
  Id is_zero(Id value) { return b_.apply_with(Op::eq, value, 0); }

  Builder& b_;
};

}  // namespace

Function expand_messages(const Function& function) {
  return function.signature.messages.empty() ? function : ExpandMessages(function).run();
}

}  // namespace lanewise::ir
