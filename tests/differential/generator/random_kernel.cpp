#include "differential/generator/random_kernel.h"

#include <deque>

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

/// Gives the first statements a scalar and some data of each of the plan's dtypes.
void declare_first_values(Generator& g) {
  for (const ScalarPlan& scalar : g.plan.scalars) {
    g.values.push_back({g.kernel.scalar(scalar.name, scalar.dtype), Agreement::group});
  }
  for (const Array& array : g.arrays) {
    if (array.role != Role::input) continue;
    const View row = array.view.row(0);
    const int width = g.dice.pick(g.plan.widths);
    const Val places = row.size() - (width - 1);
    const Val index = (to_index(flat_group_id() * 7 + thread_id())) % places;
    g.values.push_back({row.load(index, {.width = width, .aligned = false}), Agreement::none});
  }
  const Val of_subgroup = g.arrays[0].view.row(0).load(subgroup_id());
  g.values.push_back({of_subgroup, Agreement::subgroup});
}

void build(Kernel& kernel, const Plan& plan, const Dice& dice, const KernelOptions& options) {
  kernel.index_type(plan.index_type);
  if (plan.has_fixed_threads) kernel.threads(plan.shape.threads);
  if (plan.max_threads) kernel.max_threads(*plan.max_threads);
  Generator g{kernel, plan, dice, std::min(plan.statements, options.max_statements)};
  const Val zero = kernel.scalar("zero", u32);
  if (options.prevents_folding) g.hidden_zero.emplace(zero);
  declare_tensors(g);
  declare_first_values(g);
  block(g, plan.statements);
  store_digests(g);
  if (plan.shape.shared_bytes > 0 && !g.has_used_dynamic_shared) kernel.dynamic_shared("idle", u8);
}

}  // namespace

RandomKernel::RandomKernel(uint64_t seed, const KernelOptions& options)
    : options_(options), dice_(seed), plan_(make_plan(dice_, options.features)) {}

KernelDef RandomKernel::definition() const {
  return define_kernel("random", [self = *this](Kernel& kernel) {
    build(kernel, self.plan_, self.dice_, self.options_);
  });
}

std::vector<Output> RandomKernel::run(const Device& device) const {
  // An argument only refers to its name and its tensor.
  std::deque<std::pair<std::string, Tensor>> held;
  std::vector<Argument> arguments{{"zero", 0}};
  const auto pass = [&](const std::string& name, const Tensor& tensor) {
    held.emplace_back(name, tensor);
    arguments.emplace_back(held.back().first, held.back().second);
  };
  std::vector<Tensor> buffers;
  for (const TensorPlan& tensor : plan_.tensors) {
    buffers.push_back(upload_bits(tensor.dtype, tensor.buffer, device));
    const Tensor view = buffers.back().strided(tensor.shape, tensor.strides, tensor.offset);
    pass(tensor.name, view);
    if (tensor.has_alias) pass(tensor.alias_name(), view);
  }
  for (const ScalarPlan& scalar : plan_.scalars) {
    if (scalar.is_in_tensor) {
      pass(scalar.name, upload_bits(scalar.dtype, {scalar.bits}, device));
    } else {
      arguments.emplace_back(scalar.name, Scalar::from_bits(scalar.dtype, scalar.bits));
    }
  }

  const KernelDef kernel = definition();
  Commands commands(device);
  commands.launch(kernel, plan_.shape, arguments);
  commands.submit().wait();

  std::vector<Output> outputs;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const TensorPlan& tensor = plan_.tensors[i];
    if (tensor.role == Role::input) continue;
    outputs.push_back({tensor.name, tensor.dtype, download_bits(buffers[i])});
  }
  return outputs;
}

}  // namespace lanewise::differential
