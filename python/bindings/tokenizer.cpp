#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <lanewise/models/model.h>

#include "bindings/unlocked.h"

namespace lanewise::python {
namespace {

std::pair<std::string, bool> pair_of(const TextPiece& piece) {
  return {piece.text, piece.is_reasoning};
}

}  // namespace

void bind_tokenizer(nb::module_& core) {
  const nb::call_guard<Unlocked> unlocked;
  nb::class_<Tokenizer>(core, "Tokenizer")
      .def("size", &Tokenizer::size)
      .def("find", &Tokenizer::find)
      .def("chat_format", &Tokenizer::chat_format)
      .def(
          "encode",
          [](const Tokenizer& self, std::string_view text, bool control_tokens, bool markers) {
            return self.encode(text, {control_tokens, markers});
          },
          unlocked)
      .def("decode", [](const Tokenizer& self, const std::vector<Token>& tokens,
                        bool control_tokens) { return self.decode(tokens, {control_tokens}); })
      .def(
          "encode_chat",
          [](const Tokenizer& self, const std::vector<std::pair<std::string, std::string>>& pairs) {
            std::vector<ChatMessage> messages;
            for (const auto& [role, content] : pairs) messages.push_back({role, content});
            return self.encode_chat(messages);
          },
          unlocked)
      .def("stream", [](const Tokenizer& self, bool is_reply) {
        return is_reply ? TextStream::of_reply(self) : TextStream(self);
      });
  core.def("load_tokenizer", &load_tokenizer, unlocked);

  nb::class_<TextStream>(core, "TextStream")
      .def("add", [](TextStream& self, Token token) { return pair_of(self.add(token)); })
      .def("finish", [](TextStream& self) { return pair_of(self.finish()); });
}

}  // namespace lanewise::python
