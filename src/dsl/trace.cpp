#include "dsl/trace.h"

#include <algorithm>
#include <atomic>

#include "base/fail.h"

namespace lanewise::dsl {
namespace {

thread_local Trace* current_trace = nullptr;

uint32_t next_serial() {
  static std::atomic<uint32_t> count;
  return ++count;
}

}  // namespace

Trace::Trace(std::string_view name, const Target& target)
    : Trace({.name = std::string(name), .max_threads = target.max_threads}, {}, target) {}

Trace::Trace(ir::Signature signature, std::vector<ir::Origin> origins, const Target& target)
    : target_(target),
      builder_(std::move(signature), std::move(origins)),
      kernel_(*this),
      outer_(std::exchange(current_trace, this)),
      serial_(next_serial()) {}

Trace::~Trace() { current_trace = outer_; }

Trace* Trace::current() { return current_trace; }

Trace& Trace::at(SourceLocation where) {
  if (current_trace == nullptr) {
    fail(ErrorCode::invalid_kernel,
         "{}:{}: the kernel language is used outside a kernel; it works only in a function that "
         "was given to define_kernel",
         where.file, where.line);
  }
  Trace& trace = *current_trace;
  trace.check_no_abandoned_loop();
  if (where.line == 0 || trace.keeps_origin) return trace;
  const auto [known, is_new] = trace.origins_.try_emplace({where.file, where.line, trace.caller_});
  if (is_new) known->second = trace.builder_.add_origin({where.file, where.line, trace.caller_});
  trace.builder_.set_origin(known->second);
  return trace;
}

Val Trace::wrap(ir::Id id) const {
  const ir::Type type = builder_.type_of(id);
  return {id, serial_, type.dtype, type.width};
}

ir::Id Trace::unwrap(const Val& value) const {
  if (adopt && value.trace_ == outer_->serial_) return adopt(value.id_);
  if (value.trace_ != serial_) reject("a value or view from another trace is used here");
  builder_.check_visible(value.id_);
  return value.id_;
}

ir::Id Trace::resolve(const Operand& operand, DType dtype) {
  if (operand.value_) return unwrap(*operand.value_);
  const std::optional<uint64_t> bits = operand.number_.bits_as(dtype);
  if (operand.number_.is_float() && !is_float(dtype)) {
    reject(fmt::format("the float {} is mixed with {}; convert the value with cast()",
                       operand.number_, dtype));
  }
  if (!bits) reject(fmt::format("the number {} does not fit {}", operand.number_, dtype));
  return builder_.constant({dtype, 1}, *bits);
}

ir::Id Trace::resolve(const Operand& operand, ir::Type type) {
  return broadcast(resolve(operand, type.dtype), type.width);
}

ir::Id Trace::resolve_integer(const Operand& operand, DType dtype, const char* role) {
  if (!is_integer(operand.dtype_)) {
    reject(fmt::format("{} must be an integer, but got {}", role, operand.dtype_));
  }
  return builder_.cast(resolve(operand, dtype), dtype);
}

ir::Id Trace::resolve_count(const Operand& operand, const char* role) {
  const ir::Id id = resolve_integer(operand, i32, role);
  if (builder_.type_of(id).width != 1) reject(fmt::format("{} must be a scalar", role));
  return id;
}

ir::Id Trace::broadcast(ir::Id value, int width) {
  return builder_.type_of(value).width == 1 ? builder_.slice(value, 0, width) : value;
}

std::vector<ir::Id> Trace::unify(std::initializer_list<const Operand*> operands) {
  // The first value sets the dtype. Among numbers alone, the last in the order of `DType` does.
  std::optional<DType> of_values;
  ir::Type type{boolean, 1};
  for (const Operand* operand : operands) {
    type.dtype = std::max(type.dtype, operand->dtype_);
    if (!operand->value_) continue;
    of_values = of_values.value_or(operand->dtype_);
    type.width = std::max(type.width, operand->value_->width());
  }
  type.dtype = promotes && of_values ? common_dtype(operands) : of_values.value_or(type.dtype);
  std::vector<ir::Id> ids;
  for (const Operand* operand : operands) {
    const ir::Id id = resolve(*operand, type);
    ids.push_back(promotes ? builder_.cast(id, type.dtype) : id);
  }
  return ids;
}

DType promoted(DType a, DType b) {
  if (a == b || a == boolean || b == boolean) return std::max(a, b);
  if (is_float(a) || is_float(b)) return std::max({a, b, f32});
  const auto [lower, higher] = std::minmax(a, b);  // Signed types come first.
  if (is_signed_integer(a) == is_signed_integer(b) || higher == u64) return higher;
  return signed_of_size(std::max(size_of(lower), 2 * size_of(higher)));
}

DType Trace::common_dtype(std::initializer_list<const Operand*> operands) {
  DType common = boolean;
  for (const Operand* operand : operands) {
    if (operand->value_) common = promoted(common, operand->dtype_);
  }
  // A number counts only if the values' dtype cannot hold it.
  for (const Operand* operand : operands) {
    if (operand->value_ || is_float(common)) continue;
    if (operand->number_.is_float()) {
      common = f32;
    } else if (common == boolean || !operand->number_.bits_as(common)) {
      common = promoted(common, operand->dtype_);
    }
  }
  return common;
}

void Trace::check_no_abandoned_loop() const {
  if (!abandoned_loop_) return;
  builder_.function().reject(builder_[*abandoned_loop_].origin,
                             "a host `break` or `return` left this device loop while it was "
                             "traced; use break_if() or return_if()");
}

void Trace::close() {
  check_no_abandoned_loop();
  builder_.close();
}

ir::Function Trace::finish() {
  check_no_abandoned_loop();
  return expansion_ ? expansion_->expand(builder_.finish(), target_) : builder_.finish();
}

void add_counted(ir::Op op, int count, SourceLocation where) {
  Trace& trace = Trace::at(where);
  if (count < 0) trace.reject(fmt::format("a count cannot be {}", count));
  trace.builder().add({op, {}, {}, {.bits = static_cast<uint64_t>(count)}});
}

void check_row_bytes(const Trace& trace, int row_bytes) {
  if (row_bytes == 32 || row_bytes == 64 || row_bytes == 128) return;
  trace.reject(fmt::format("a panel's rows have 32, 64 or 128 bytes, not {}", row_bytes));
}

Val apply(ir::Op op, std::initializer_list<const Operand*> operands) {
  Trace& trace = Trace::at(**operands.begin());
  std::vector<ir::Id> ids = trace.unify(operands);
  if (trace.promotes && ir::info(op).domain == ir::Domain::floats) {
    for (ir::Id& id : ids) {
      if (!is_float(trace.builder().type_of(id).dtype)) id = trace.builder().cast(id, f32);
    }
  }
  return trace.wrap(trace.builder().apply(op, std::move(ids)));
}

}  // namespace lanewise::dsl
