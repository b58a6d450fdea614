#include <span>

#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/view.h>

#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise {
namespace {

using dsl::Trace;
using ir::Op;

/// The quotient of a non-negative index by an extent.
ir::Id divide_by_extent(ir::Builder& b, ir::Id index, ir::Id extent) {
  if (b[extent].op != Op::extent) return b.apply(Op::div, {index, extent});
  const ir::Attributes axis = b[extent].attributes;
  const DType index_type = b.type_of(index).dtype;
  const DType word = unsigned_of_size(size_of(index_type));
  const ir::Id dividend = b.cast(index, word);
  const ir::Id high = b.apply(Op::mul_high, {dividend, b.leaf(Op::extent_multiplier, word, axis)});
  const ir::Id shift = b.leaf(Op::extent_shift, word, axis);
  return b.cast(b.apply(Op::shr, {b.apply(Op::add, {high, dividend}), shift}), index_type);
}

ir::Id resolve_index(Trace& trace, const Operand& index, DType dtype) {
  const ir::Id id = trace.resolve_integer(index, dtype, "an index");
  if (const ir::Type type = trace.builder().type_of(id); type.width != 1) {
    trace.reject(fmt::format("an index must be a scalar, but got {}", ir::to_string(type)));
  }
  return id;
}

/// For the check device: `position`, which was made from `index`, or the index itself if the
/// conversion to the index type has cut it.
ir::Id uncut(Trace& trace, const Operand& index, DType index_type, ir::Id position) {
  if (!trace.target().is_checked) return position;
  ir::Builder& b = trace.builder();
  const ir::Id given = trace.resolve(index, index_type);
  if (index_type == i64 || b.type_of(given).dtype == i32) return position;
  const ir::Id whole = b.cast(given, i64);
  const ir::Id fits = b.apply(Op::eq, {whole, b.cast(b.cast(given, i32), i64)});
  return b.apply(Op::select, {fits, b.cast(position, i64), whole});
}

}  // namespace

/// One access to a view of rank 1.
class View::Accessor {
 public:
  Accessor(const View& view, const Operand& index)
      : trace_(Trace::at(index)), b_(trace_.builder()), view_(view) {
    const ir::Id offset = trace_.unwrap(view.offset_);
    if (view.rank() != 1) {
      trace_.reject(fmt::format("'{}' has rank {} here; index it with [] down to rank 1",
                                symbol().name, view.rank()));
    }
    stride_ = trace_.unwrap(view.axes_[0].stride);
    position_ = resolve_index(trace_, index, view.offset_.dtype());
    index_ = b_.apply(Op::add, {offset, b_.apply(Op::mul, {position_, stride_})});
    position_ = uncut(trace_, index, view.offset_.dtype(), position_);
  }

  Val load(const LoadOptions& options) {
    if (options.width < 1 || options.width > ir::max_width) {
      trace_.reject(fmt::format("a load's width is 1 to {}, not {}", ir::max_width, options.width));
    }
    const ir::Type type{view_.dtype_, options.width};
    const ir::Id fallback = element_value(options.fallback.value_or(0), type.width);
    if (b_.type_of(fallback) != type) {
      trace_.reject(fmt::format("a load of {} has a fallback of {}", ir::to_string(type),
                                ir::to_string(b_.type_of(fallback))));
    }
    return trace_.wrap(move(Op::load, fallback, {options.mask, options.cache, options.aligned}));
  }

  void store(const Operand& value, const StoreOptions& options) {
    move(Op::store, element_value(value, 1), options);
  }

  Val atomic(Op op, std::initializer_list<const Operand*> values, const AtomicOptions& options,
             Combine combine = Combine::add) {
    ir::Node node{op, {view_.dtype_, op == Op::atomic_store ? 0 : 1}, {index_at(0)}};
    for (const Operand* value : values) node.operands.push_back(element_value(*value, 1));
    node.attributes = {
        .symbol = view_.symbol_,
        .combine = combine,
        .order = options.order,
        .scope = symbol().kind == ir::SymbolKind::view ? options.scope : Scope::group};
    return trace_.wrap(b_.add(std::move(node)));
  }

  Trace::Place place() {
    if (b_.function().constant(stride_) != 1) {
      trace_.reject(fmt::format("'{}' must have a last stride of 1 here", symbol().name));
    }
    return {view_.symbol_, index_at(0)};
  }

 private:
  const ir::Symbol& symbol() const { return b_.signature().symbols[view_.symbol_]; }

  /// The index of the element that lies `steps` further along.
  ir::Id index_at(int steps) {
    const ir::Id index = b_.apply(Op::add, {index_, b_.apply_with(Op::mul, stride_, steps)});
    if (!trace_.target().is_checked || symbol().is_dynamic()) return index;
    std::vector<ir::Id> operands{index};
    for (const Val& outer : view_.dropped_) operands.push_back(trace_.unwrap(outer));
    operands.push_back(b_.apply_with(Op::add, position_, steps));
    operands.push_back(trace_.unwrap(view_.axes_[0].extent));
    return b_.apply(Op::locate, std::move(operands));
  }

  ir::Id element_value(const Operand& operand, int width) {
    const ir::Id value = trace_.resolve(operand, {view_.dtype_, width});
    if (const DType dtype = b_.type_of(value).dtype; dtype != view_.dtype_) {
      trace_.reject(fmt::format("'{}' holds {}, but the value is {}; convert it with cast()",
                                symbol().name, view_.dtype_, dtype));
    }
    return value;
  }

  /// A load or a store, which goes element by element if the stride is known only at run time.
  ir::Id move(Op op, ir::Id value, const StoreOptions& options) {
    const ir::Type type = b_.type_of(value);
    const ir::Id mask = trace_.resolve(options.mask.value_or(true));
    if (const int width = b_.type_of(mask).width; width != 1 && width != type.width) {
      trace_.reject(fmt::format("a mask of {} guards {} elements", width, type.width));
    }
    const int step = b_.function().constant(stride_) == 1 ? type.width : 1;
    const int bytes = step * size_of(type.dtype);
    const int alignment =
        options.aligned ? std::min(bytes & -bytes, symbol().alignment) : size_of(type.dtype);
    std::vector<ir::Id> parts;
    for (int i = 0; i < type.width; i += step) {
      parts.push_back(
          b_.add({op,
                  op == Op::load ? ir::Type{type.dtype, step} : ir::Type{},
                  {index_at(i), step == 1 ? b_.slice(mask, i) : mask, b_.slice(value, i, step)},
                  {.symbol = view_.symbol_, .alignment = alignment, .cache = options.cache}}));
    }
    return op == Op::load ? b_.pack(std::move(parts)) : ir::no_id;
  }

  Trace& trace_;
  ir::Builder& b_;
  const View& view_;
  ir::Id stride_;
  ir::Id position_;
  ir::Id index_;
};

Trace::Place Trace::place(const View& view, const Operand& index) {
  return View::Accessor(view, index).place();
}

int Trace::row_alignment(const View& view) {
  const bool is_dense = builder_.function().constant(unwrap(view.axes_.back().stride)) == 1;
  return is_dense ? builder_.signature().symbols[view.symbol_].alignment : 0;
}

int Trace::symbol_of_whole(const View& view) {
  unwrap(view.offset_);
  if (!view.dropped_.empty()) {
    reject(fmt::format("a box is placed in the whole of '{}', which cannot be indexed first",
                       builder_.signature().symbols[view.symbol_].name));
  }
  return view.symbol_;
}

View Trace::view_of(int number) {
  const ir::Symbol& symbol = builder_.signature().symbols[number];
  const DType index = symbol.kind == ir::SymbolKind::view ? builder_.signature().index_type : i32;
  const auto constant = [&](int64_t value) { return wrap(builder_.constant({index, 1}, value)); };
  std::vector<View::Axis> axes;
  for (int axis = 0; axis < symbol.rank; ++axis) {
    const auto leaf = [&](Op op) {
      return wrap(builder_.leaf(op, index, {.symbol = number, .axis = axis}));
    };
    const bool is_unit = axis == symbol.rank - 1 && symbol.layout != Layout::strided;
    const Val stride = is_unit ? constant(1) : leaf(Op::stride);
    axes.push_back({leaf(Op::extent), stride});
  }
  for (size_t axis = 0; axis < symbol.shape.size(); ++axis) {
    const Dims inner(std::span(symbol.shape).subspan(axis + 1));
    axes.push_back({constant(symbol.shape[axis]), constant(inner.product())});
  }
  return {number, symbol.dtype, constant(0), std::move(axes)};
}

std::pair<int, std::vector<Val>> Trace::locate(const View& view) const {
  unwrap(view.offset_);
  std::vector<Val> indices;
  for (size_t i = 0; i < view.dropped_.size(); i += 2) indices.push_back(view.dropped_[i]);
  return {view.symbol_, indices};
}

const View::Axis& View::axis_at(int axis, SourceLocation where) const {
  if (axis < -rank() || axis >= rank()) {
    Trace::at(where).reject(fmt::format("a view of rank {} has no axis {}", rank(), axis));
  }
  return axes_[axis < 0 ? axis + rank() : axis];
}

Val View::extent(int axis, SourceLocation where) const { return axis_at(axis, where).extent; }
Val View::stride(int axis, SourceLocation where) const { return axis_at(axis, where).stride; }
Val View::size(SourceLocation where) const { return row_count(0, where); }

Val View::row_count(int kept, SourceLocation where) const {
  Trace& trace = Trace::at(where);
  if (kept < 0 || kept > rank()) {
    trace.reject(fmt::format("row_count() cannot keep {} axes of a view of rank {}", kept, rank()));
  }
  ir::Id count = trace.builder().like(trace.unwrap(offset_), 1);
  for (int axis = 0; axis < rank() - kept; ++axis) {
    count = trace.builder().apply(Op::mul, {count, trace.unwrap(extent(axis, where))});
  }
  return trace.wrap(count);
}

View View::operator[](const Operand& index) const {
  if (rank() == 1) {
    Trace::at(index).reject("[] on a view of rank 1 would give an element; use load() or store()");
  }
  return row(index, rank() - 1);
}

View View::row(const Operand& position, int kept) const {
  Trace& trace = Trace::at(position);
  ir::Builder& b = trace.builder();
  if (kept < 1 || kept > rank()) {
    trace.reject(fmt::format("row() cannot keep {} axes of a view of rank {}", kept, rank()));
  }
  ir::Id offset = trace.unwrap(offset_);
  ir::Id rest = resolve_index(trace, position, offset_.dtype());
  std::vector<ir::Id> indices(rank() - kept);
  for (int axis = rank() - kept - 1; axis >= 0; --axis) {
    ir::Id& index = indices[axis];
    index = rest;
    if (axis > 0) {
      const ir::Id extent = trace.unwrap(axes_[axis].extent);
      rest = divide_by_extent(b, index, extent);
      index = b.apply(Op::sub, {index, b.apply(Op::mul, {rest, extent})});
    }
    const ir::Id distance = b.apply(Op::mul, {index, trace.unwrap(axes_[axis].stride)});
    offset = b.apply(Op::add, {offset, distance});
  }
  if (!indices.empty()) indices[0] = uncut(trace, position, offset_.dtype(), indices[0]);
  std::vector<Val> dropped = dropped_;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    dropped.push_back(trace.wrap(indices[axis]));
    dropped.push_back(axes_[axis].extent);
  }
  return {symbol_, dtype_, trace.wrap(offset), {axes_.end() - kept, axes_.end()}, dropped};
}

Val View::load(const Operand& index, const LoadOptions& options) const {
  return Accessor(*this, index).load(options);
}

void View::store(const Operand& index, const Operand& value, const StoreOptions& options) const {
  Accessor(*this, index).store(value, options);
}

Val View::atomic_load(const Operand& index, const AtomicOptions& options) const {
  return Accessor(*this, index).atomic(Op::atomic_load, {}, options);
}

void View::atomic_store(const Operand& index, const Operand& value,
                        const AtomicOptions& options) const {
  Accessor(*this, index).atomic(Op::atomic_store, {&value}, options);
}

Val View::atomic_exchange(const Operand& index, const Operand& value,
                          const AtomicOptions& options) const {
  return Accessor(*this, index).atomic(Op::atomic_exchange, {&value}, options);
}

Val View::atomic_compare_exchange(const Operand& index, const Operand& expected,
                                  const Operand& value, const AtomicOptions& options) const {
  return Accessor(*this, index).atomic(Op::atomic_compare_exchange, {&expected, &value}, options);
}

Val View::atomic_combine(const Operand& index, const Operand& value, Combine combine,
                         const AtomicOptions& options) const {
  return Accessor(*this, index).atomic(Op::atomic_combine, {&value}, options, combine);
}

}  // namespace lanewise
