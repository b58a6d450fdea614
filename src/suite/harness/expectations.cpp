#include "suite/harness/expectations.h"

#include <utility>

#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

void expect_refusal(Commands& commands, const std::function<void(Commands&, Fixture&)>& call) {
  Fixture fixture(commands.device());
  try {
    call(commands, fixture);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    if (!commands.kernels().empty()) mismatch("a refused call recorded a launch: {}", error.what());
    return;
  }
  mismatch("the call should have been refused");
}

}  // namespace

Case also(Case base, const Check& check) {
  base.prepare = [prepare = base.prepare, check](Fixture& fixture) {
    Job job = prepare(fixture);
    job.check = [first = job.check, check](const Observed& seen) {
      first(seen);
      check(seen);
    };
    return job;
  };
  return base;
}

Case giving(Case base, const std::vector<std::vector<Scalar>>& outputs) {
  return also(std::move(base), [outputs](const Observed& seen) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Array& actual = seen.outputs.at(i);
      const Array expected = Array::of(actual.dtype(), outputs[i]);
      if (actual.size() < expected.size()) mismatch("output {} is too short", i);
      expect_equal("output", actual.viewed(actual.dtype(), expected.shape()), expected);
    }
  });
}

Case example(std::string op, std::string what, DType dtype, const Dims& shape,
             const std::vector<Scalar>& values, const std::function<Tensor(Commands&)>& call) {
  const auto prepare = [=](Fixture& fixture) {
    const Tensor out = fixture.output(dtype, shape);
    const auto record = [=](Commands& commands) {
      const Tensor result = call(commands);
      if (result.dtype() != dtype || result.shape() != shape) {
        mismatch("the result is {} {}, but should be {} {}", result.dtype(), result.shape(), dtype,
                 shape);
      }
      commands.copy(result, out);
    };
    return Job{record, [=](const Observed& seen) {
                 expect_equal("result", seen.outputs[0], Array::of(dtype, values));
               }};
  };
  return {.op = std::move(op),
          .dtype = dtype,
          .shape = shape,
          .details = {std::move(what)},
          .prepare = prepare};
}

Case refusal(std::string op, std::string what,
             const std::function<void(Commands&, Fixture&)>& call) {
  // A copy follows the refused call in the same list, to show that the list and the device work on.
  const auto prepare = [call](Fixture& fixture) {
    const Tensor in = fixture.input(u32, {4});
    const Tensor out = fixture.output(u32, {4});
    const auto record = [=](Commands& commands) {
      expect_refusal(commands, call);
      commands.copy(in, out);
    };
    return Job{record, [](const Observed& seen) {
                 expect_equal("copy after the refusal", seen.outputs[0], seen.inputs[0]);
               }};
  };
  return {.op = std::move(op), .details = {"refuses", std::move(what)}, .prepare = prepare};
}

Tensor on_another_device(const Fixture& fixture, DType dtype, const Dims& shape) {
  for (const DeviceStatus& status : list_devices()) {
    if (status.available && status.name != fixture.device().name()) {
      return Tensor::zeros(Device::open(status.name), dtype, shape);
    }
  }
  throw Skip("it needs a second device");
}

}  // namespace lanewise::suite
