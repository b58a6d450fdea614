#include <algorithm>
#include <cctype>

#include <lanewise/base/definition.h>
#include <lanewise/dsl/kernel.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "dsl/trace.h"
#include "ir/requirement.h"

namespace lanewise {
namespace {

using dsl::Trace;
using ir::Op;
using ir::SymbolKind;

void check_identifier(const Trace& trace, std::string_view name) {
  const auto is_word = [](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 || c == '_');
  };
  const bool starts_well = !name.empty() && (name[0] < '0' || name[0] > '9');
  if (starts_well && std::ranges::all_of(name, is_word)) return;
  trace.reject(fmt::format("the name '{}' is not a C identifier", name));
}

const ir::Symbol* find_parameter(const ir::Signature& signature, std::string_view name) {
  const auto found = std::ranges::find_if(signature.symbols, [&](const ir::Symbol& symbol) {
    return symbol.is_parameter() && symbol.name == name;
  });
  return found == signature.symbols.end() ? nullptr : &*found;
}

int declare(Trace& trace, ir::Symbol symbol) {
  ir::Signature& signature = trace.builder().signature();
  check_identifier(trace, symbol.name);
  if (symbol.is_parameter() && find_parameter(signature, symbol.name) != nullptr) {
    trace.reject(fmt::format("there is already a parameter named '{}'", symbol.name));
  }
  if (symbol.dtype == f64 && !trace.target().has_f64) {
    trace.reject(fmt::format("{} has no f64", trace.target().name));
  }
  symbol.origin = trace.builder().origin();
  signature.symbols.push_back(std::move(symbol));
  return static_cast<int>(signature.symbols.size()) - 1;
}

int declare_array(Trace& trace, std::string_view name, SymbolKind kind, DType dtype,
                  const Dims& shape) {
  constexpr int64_t max_count = 1 << 24;  // Beyond any target, and short of overflow.
  int64_t count = shape.empty() ? 0 : 1;
  for (const int64_t extent : shape) {
    count = std::min(count * std::clamp<int64_t>(extent, 0, max_count), max_count);
  }
  if (count == 0 || count == max_count) {
    trace.reject(fmt::format("the array '{}' cannot have the shape {}", name, shape));
  }
  const int64_t row_bytes = shape.back() == count ? 0 : shape.back() * size_of(dtype);
  const int64_t starts = row_bytes | ir::max_alignment;
  return declare(trace, {.name = std::string(name),
                         .kind = kind,
                         .dtype = dtype,
                         .alignment = static_cast<int>(starts & -starts),
                         .count = count,
                         .shape = {shape.begin(), shape.end()}});
}

void check_spec(Trace& trace, std::string_view name, DType dtype, const ViewSpec& spec) {
  constexpr int max_rank = 64;
  if (spec.rank < 1 || spec.rank > max_rank) {
    trace.reject(fmt::format("'{}' has rank {}; a view has 1 to {}", name, spec.rank, max_rank));
  }
  const int alignment = spec.alignment;
  if (alignment != 0 && (!is_power_of_two(alignment) || alignment < size_of(dtype) ||
                         alignment > ir::max_alignment)) {
    trace.reject(fmt::format("'{}' has an alignment of {}; it must be a power of two from {} to {}",
                             name, alignment, size_of(dtype), ir::max_alignment));
  }
  const ir::Symbol* alias = find_parameter(trace.builder().signature(), spec.may_alias);
  if (!spec.may_alias.empty() && (alias == nullptr || alias->kind != SymbolKind::view)) {
    trace.reject(
        fmt::format("'{}' may alias '{}', which is no earlier view", name, spec.may_alias));
  }
}

void limit_threads(Trace& trace, int count) {
  ir::Signature& signature = trace.builder().signature();
  if (count < 1 || count > trace.target().max_threads) {
    trace.reject(fmt::format("a group has 1 to {} threads on {}, not {}",
                             trace.target().max_threads, trace.target().name, count));
  }
  if (signature.threads || count > signature.max_threads) {
    trace.reject("the group size has been declared already");
  }
  signature.max_threads = count;
}

ir::HostExpression host_count(const char* call, const Operand& count) {
  Trace& trace = Trace::at(count);
  ir::Builder& b = trace.builder();
  const ir::Id id = trace.resolve(count);
  std::optional<ir::HostExpression> steps = ir::extract_count(b.function(), id);
  if (!steps || b.type_of(id).dtype == boolean || !b.open_nodes().empty()) {
    trace.reject(
        fmt::format("{}() counts for the whole launch, so it takes a short expression of extents, "
                    "strides, scalars, group_size() and group_count(), outside any branch or loop",
                    call));
  }
  return std::move(*steps);
}

class ClosureBody final : public dsl::TracedBody {
 public:
  ClosureBody(std::string_view name, std::function<void(Kernel&)> function)
      : TracedBody(name), function_(std::move(function)) {}

  const void* family() const override { return nullptr; }
  bool has_same_spec(const Body& relative) const override { return this == &relative; }

 private:
  void build(Kernel& kernel) const override { (*function_)(kernel); }

  Definition<std::function<void(Kernel&)>> function_;
};

}  // namespace

Kernel& Kernel::current(SourceLocation where) { return Trace::at(where).kernel(); }

const Target& Kernel::target() const { return trace_.target(); }

void Kernel::index_type(DType dtype, SourceLocation where) {
  ir::Signature& signature = Trace::at(where).builder().signature();
  if (dtype != i32 && dtype != i64) {
    trace_.reject(fmt::format("the index type is i32 or i64, not {}", dtype));
  }
  if (std::ranges::count(signature.symbols, SymbolKind::view, &ir::Symbol::kind) > 0) {
    trace_.reject("index_type() must come before the first view");
  }
  signature.index_type = dtype;
}

View Kernel::declare_view(std::string_view name, DType dtype, Access access, const ViewSpec& spec,
                          SourceLocation where) {
  check_spec(Trace::at(where), name, dtype, spec);
  const int symbol = declare(trace_, {.name = std::string(name),
                                      .dtype = dtype,
                                      .access = access,
                                      .rank = spec.rank,
                                      .layout = spec.layout,
                                      .alignment = std::max(spec.alignment, size_of(dtype)),
                                      .may_alias = std::string(spec.may_alias)});
  return trace_.view_of(symbol);
}

View Kernel::in(std::string_view name, DType dtype, const ViewSpec& spec, SourceLocation where) {
  return declare_view(name, dtype, Access::in, spec, where);
}

View Kernel::out(std::string_view name, DType dtype, const ViewSpec& spec, SourceLocation where) {
  return declare_view(name, dtype, Access::out, spec, where);
}

View Kernel::inout(std::string_view name, DType dtype, const ViewSpec& spec, SourceLocation where) {
  return declare_view(name, dtype, Access::inout, spec, where);
}

Val Kernel::scalar(std::string_view name, DType dtype, SourceLocation where) {
  const int symbol = declare(
      Trace::at(where), {.name = std::string(name), .kind = SymbolKind::scalar, .dtype = dtype});
  return trace_.wrap(trace_.builder().leaf(Op::scalar, dtype, {.symbol = symbol}));
}

View Kernel::shared(std::string_view name, DType dtype, const Dims& shape, SourceLocation where) {
  return trace_.view_of(
      declare_array(Trace::at(where), name, SymbolKind::shared_array, dtype, shape));
}

View Kernel::private_array(std::string_view name, DType dtype, const Dims& shape,
                           SourceLocation where) {
  return trace_.view_of(
      declare_array(Trace::at(where), name, SymbolKind::private_array, dtype, shape));
}

View Kernel::dynamic_shared(std::string_view name, DType dtype, SourceLocation where) {
  if (Trace::at(where).builder().signature().has_dynamic_shared()) {
    trace_.reject("a kernel can have only one dynamic shared array");
  }
  const ir::Symbol symbol{.name = std::string(name),
                          .kind = SymbolKind::shared_array,
                          .dtype = dtype,
                          .alignment = ir::max_alignment,
                          .shape = {0}};
  return trace_.view_of(declare(trace_, symbol));
}

void Kernel::threads(int count, SourceLocation where) {
  limit_threads(Trace::at(where), count);
  trace_.builder().signature().threads = count;
}

void Kernel::max_threads(int count, SourceLocation where) {
  limit_threads(Trace::at(where), count);
}

std::optional<int> Kernel::fixed_threads() const { return trace_.builder().signature().threads; }

void Kernel::resident_groups(int count, SourceLocation where) {
  if (count < 1) Trace::at(where).reject(fmt::format("{} groups cannot be resident", count));
  trace_.builder().signature().resident_groups = count;
}

void Kernel::cluster(int size, SourceLocation where) {
  const int most = Trace::at(where).target().has_async_units ? 8 : 1;
  if (size < 1 || size > most) {
    trace_.reject(
        fmt::format("a cluster has 1 to {} groups on {}, not {}", most, target().name, size));
  }
  trace_.builder().signature().cluster_size = size;
}

void Kernel::require(const Operand& condition, std::string message) {
  ir::Builder& b = Trace::at(condition).builder();
  const ir::Id id = trace_.resolve(condition);
  if (b.type_of(id) != ir::Type{boolean, 1} || !b.open_nodes().empty()) {
    trace_.reject("require() takes a bool, outside any branch or loop");
  }
  auto requirement = ir::extract_requirement(b.function(), id, std::move(message));
  if (!requirement) {
    trace_.reject(
        "require() is checked before the launch, so it takes a short expression of extents, "
        "strides, scalars, group_size() and group_count()");
  }
  b.signature().requirements.push_back(std::move(*requirement));
}

void Kernel::flops(const Operand& count) {
  trace_.builder().signature().flops.push_back(host_count("flops", count));
}

void Kernel::bytes(const Operand& count) {
  trace_.builder().signature().bytes.push_back(host_count("bytes", count));
}

void Kernel::describe_launch(std::string text) {
  std::string& launch = trace_.builder().signature().launch;
  launch = launch.empty() ? std::move(text) : launch + " " + text;
}

bool Kernel::variant(std::string_view name, bool is_taken) {
  trace_.builder().signature().variants.emplace(name, is_taken);
  return is_taken;
}

ir::Function dsl::TracedBody::trace(const Target& target) const {
  Trace trace(name_, target);
  check_identifier(trace, name_);
  build(trace.kernel());
  return trace.finish();
}

KernelDef define_kernel(std::string_view name, std::function<void(Kernel&)> function) {
  if (!function) refuse("define_kernel: the function of '{}' is empty", name);
  return KernelDef(std::make_shared<ClosureBody>(name, std::move(function)));
}

}  // namespace lanewise
