#include "ops/matmul/result.h"

#include <lanewise/dsl.h>
#include <lanewise/tile/activations.h>

#include "base/fail.h"

namespace lanewise::ops {
namespace {

std::vector<View> declare_extras(Kernel& k, const ResultSpec& spec) {
  std::vector<View> views;
  for (const ViewForm& form : spec.extras)
    views.push_back(k.in(extra_name(views.size()), form.dtype, form.spec(spec.rank)));
  return views;
}

View declare_out(Kernel& k, const ResultSpec& spec) {
  const std::string residual = spec.has_residual ? extra_name(spec.has_bias ? 1 : 0) : "";
  ViewSpec view = spec.out.spec(spec.rank);
  view.may_alias = residual;
  return k.out("out", spec.out.dtype, view);
}

Val activate(const Val& x, Activation activation) {
  switch (activation) {
    case Activation::relu: return relu(x);
    case Activation::silu: return silu(x);
    case Activation::gelu: return gelu(x);
    case Activation::gelu_tanh: return gelu_tanh(x);
    default: return x;
  }
}

}  // namespace

std::string extra_name(size_t position) { return fmt::format("extra{}", position); }

Result::Result(Kernel& k, const ResultSpec& spec)
    : spec_(spec), extras_(declare_extras(k, spec)), out_(declare_out(k, spec)) {}

Val Result::finish(const Val& sums, const std::function<Val(const View& extra)>& load) const {
  std::vector<Val> extras;
  for (const View& extra : extras_) extras.push_back(cast(load(extra), f32));
  auto next = extras.begin();
  const Val activated = activate(spec_.has_bias ? sums + *next++ : sums, spec_.activation);
  const Val result = spec_.has_residual ? activated + *next++ : activated;
  const Epilogue::Function* own = spec_.epilogue.function();
  if (own == nullptr) return result;
  const Val changed = (*own)(result, {next, extras.end()});
  if (changed.dtype() != f32 || (changed.width() != sums.width() && changed.width() != 1)) {
    fail(ErrorCode::invalid_kernel,
         "matmul: the epilogue was given {} elements of f32, but gave back {} of {}", sums.width(),
         changed.width(), changed.dtype());
  }
  return changed.width() == 1 ? splat(changed, sums.width()) : changed;
}

void Result::store(const Val& sums, const Val& row, const Val& column) const {
  const int width = sums.width();
  const Val exists = iota(column.dtype(), width) + column < out_.extent(-1);
  const Val values = finish(sums, [&](const View& extra) {
    return extra.row(row).load(column, {.width = width, .mask = exists, .aligned = false});
  });
  out_.row(row).store(column, cast(values, out_.dtype()), {.mask = exists, .aligned = false});
}

std::vector<Val> batch_position(const View& view, const Val& matrix) {
  std::vector<Val> backwards;
  Var rest = matrix;
  for (int axis = view.rank() - 3; axis > 0; --axis) {
    backwards.push_back(rest % view.extent(axis));
    rest /= view.extent(axis);
  }
  backwards.push_back(rest);
  return {backwards.rbegin(), backwards.rend()};
}

std::vector<Val> position_in(const View& factor, std::span<const Val> position) {
  std::vector<Val> own;
  for (const Val& index : position)
    own.push_back(min(index, factor.extent(static_cast<int>(own.size())) - 1));
  return own;
}

}  // namespace lanewise::ops
