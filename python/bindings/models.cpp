#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.h"
#include "bindings/generation.h"
#include "bindings/unlocked.h"
#include "engine/named_options.h"
#include "models/named_options.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;
using Tokens = std::vector<Token>;

/// A progress callback that lets Ctrl-C interrupt long work.
void check_signals(int64_t /*done*/, int64_t /*total*/) {
  const Locked locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

ModelOptions options_of(const Device& device, const nb::dict& keywords) {
  return models::model_options(device, CallArguments("Model", keywords, device).named_values());
}

nb::object summary_of(const ModelConfig& c) {
  return nb::make_tuple(c.architecture, c.vocabulary, c.width, c.layers.size(), c.heads,
                        c.key_heads, c.head_size, c.experts, c.trained_context, c.stop_tokens);
}

void bind_model(nb::module_& core) {
  core.def("memory_need",
           [](const std::string& source, const Device& device, const nb::dict& keywords) {
             const ModelOptions options = options_of(device, keywords);
             const Unlocked unlocked(device);
             const MemoryNeed need = ModelFiles(source).memory_need(options);
             return std::tuple(need.weights, need.cache, need.working);
           });
  core.def(
      "load_model",
      [](const std::string& source, const Device& device, const nb::dict& keywords,
         const LoadProgress& progress) {
        ModelOptions options = options_of(device, keywords);
        options.progress = [report = progress ? progress : check_signals](auto done, auto total) {
          const Locked locked;
          report(done, total);
        };
        const Unlocked unlocked(device);
        return Model(source, options);
      },
      "source"_a, "device"_a, "arguments"_a, "progress"_a.none());
  nb::class_<Model>(core, "Model")
      .def("config", [](const Model& self) { return summary_of(self.config()); })
      .def("dtype", &Model::dtype)
      .def("context_size", &Model::context)
      .def("tokenizer", [](const Model& self) { return self.tokenizer(); })
      .def("perplexity",
           [](const Model& self, std::string_view text, int64_t window) {
             const Unlocked unlocked(self.device());
             return perplexity(self, text, {window, check_signals}).value;
           })
      .def(
          "context",
          [](const Model& self, std::optional<int64_t> size, const Model* draft,
             const nb::dict& keywords) {
            ContextOptions options = engine::context_options(
                CallArguments("Context", keywords, self.device()).named_values(), draft);
            options.size = size;
            options.progress = check_signals;
            const Unlocked unlocked(self.device());
            return Context(self, options);
          },
          "size"_a.none(), "draft"_a.none(), "arguments"_a);
}

void bind_context(nb::module_& core) {
  nb::class_<Context>(core, "Context")
      .def("size", &Context::size)
      .def("clear", &Context::clear)
      .def("start",
           [](Context& self, const Prompt& prompt, const nb::dict& keywords) {
             const GenerateOptions options = generate_options_of(self.model(), keywords);
             const Unlocked unlocked(self.model().device());
             self.start_reply(prompt, options);
           })
      .def("next",
           [](Context& self) {
             const std::optional<ReplyPiece> piece = [&] {
               const Unlocked unlocked(self.model().device());
               return self.next_piece();
             }();
             return piece ? tuple_of(*piece) : nb::none();
           })
      .def("stop_reason", [](const Context& self) { return stop_reason_name(self.stop_reason()); })
      .def("statistics",
           [](const Context& self) {
             const ReplyStatistics& s = self.statistics();
             return std::tuple(s.reused_tokens, s.read_tokens, s.read_seconds, s.generated_tokens,
                               s.steps, s.step_seconds, s.step_bytes);
           })
      .def(
          "logits",
          [](Context& self, const Tokens& tokens, std::optional<int64_t> last) {
            const Unlocked unlocked(self.model().device());
            Tensor logits = self.logits(tokens, last);
            logits.device().synchronize();
            return logits;
          },
          "tokens"_a, "last"_a.none())
      .def(
          "log_probabilities",
          [](Context& self, const Tokens& tokens, std::optional<int64_t> last) {
            const Unlocked unlocked(self.model().device());
            return self.log_probabilities(tokens, last);
          },
          "tokens"_a, "last"_a.none());
}

}  // namespace

void bind_models(nb::module_& core) {
  bind_model(core);
  bind_context(core);
}

}  // namespace lanewise::python
