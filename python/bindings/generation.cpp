#include "bindings/generation.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.h"
#include "models/named_options.h"

namespace lanewise::python {
namespace {

nb::object logprobs_tuple(const TokenLogprobs& logprobs) {
  return nb::make_tuple(logprobs.logprob, logprobs.top);
}

}  // namespace

GenerateOptions generate_options_of(const Model& model, const nb::dict& keywords) {
  return models::generate_options(
      CallArguments("generate", keywords, model.device()).named_values());
}

nb::object tuple_of(const ReplyPiece& piece) {
  const bool is_last = piece.stop_reason != StopReason::none;
  nb::list calls;
  for (const ToolCallPiece& call : piece.text.calls)
    calls.append(nb::make_tuple(call.index, call.name, call.arguments));
  return nb::make_tuple(piece.index, piece.token, piece.text.text, piece.text.is_reasoning,
                        piece.logprobs ? logprobs_tuple(*piece.logprobs) : nb::none(),
                        is_last ? nb::cast(stop_reason_name(piece.stop_reason)) : nb::none(),
                        calls);
}

nb::object tuple_of(const Completion& completion) {
  nb::list logprobs;
  for (const TokenLogprobs& each : completion.logprobs) logprobs.append(logprobs_tuple(each));
  nb::list calls;
  for (const ToolCall& call : completion.tool_calls)
    calls.append(nb::make_tuple(call.name, call.arguments));
  return nb::make_tuple(completion.tokens, completion.text, completion.reasoning, logprobs,
                        stop_reason_name(completion.stop_reason), calls);
}

}  // namespace lanewise::python
