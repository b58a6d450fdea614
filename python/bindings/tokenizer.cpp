#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <lanewise/models/generation.h>
#include <lanewise/models/model.h>

#include "bindings/unlocked.h"

namespace lanewise::python {
namespace {

struct Chat {
  /// Each message is its role, and all its members as JSON.
  Chat(const std::vector<std::pair<std::string, std::string>>& pairs, std::string tools,
       bool opens_turn, std::string variables)
      : options{std::move(tools), opens_turn, std::move(variables)} {
    for (const auto& [role, members] : pairs)
      messages.push_back({.role = role, .members = members});
  }

  std::vector<ChatMessage> messages;
  ChatOptions options;
};

std::pair<std::string, bool> pair_of(const TextPiece& piece) {
  return {piece.text, piece.is_reasoning};
}

/// Creating a Python int takes as long as encoding a token, so a long list reuses one per token id.
nb::object list_of(const std::vector<Token>& tokens, int64_t vocabulary) {
  if (std::ssize(tokens) < vocabulary / 16) return nb::cast(tokens);
  const nb::object list = nb::steal(PyList_New(std::ssize(tokens)));
  if (!list.is_valid()) throw nb::python_error();
  std::vector<nb::object> ints(vocabulary);
  for (Py_ssize_t i = 0; i < std::ssize(tokens); ++i) {
    nb::object& number = ints[tokens[i]];
    if (!number.is_valid()) number = nb::int_(tokens[i]);
    PyList_SET_ITEM(list.ptr(), i, number.inc_ref().ptr());
  }
  return list;
}

}  // namespace

void bind_tokenizer(nb::module_& core) {
  const nb::call_guard<Unlocked> unlocked;
  nb::class_<Chat>(core, "Chat")
      .def(nb::init<const std::vector<std::pair<std::string, std::string>>&, std::string, bool,
                    std::string>());
  nb::class_<Prompt>(core, "Prompt").def(nb::init<std::vector<Token>>());
  nb::class_<Tokenizer>(core, "Tokenizer")
      .def("size", &Tokenizer::size)
      .def("find", &Tokenizer::find)
      .def("chat_template", &Tokenizer::chat_template)
      .def("with_chat_template", &with_chat_template, unlocked)
      .def("encode",
           [](const Tokenizer& self, std::string_view text, bool control_tokens, bool markers) {
             const std::vector<Token> tokens = [&] {
               const Unlocked released;
               return self.encode(text, {control_tokens, markers});
             }();
             return list_of(tokens, self.size());
           })
      .def("decode", [](const Tokenizer& self, const std::vector<Token>& tokens,
                        bool control_tokens) { return self.decode(tokens, {control_tokens}); })
      .def(
          "render_chat",
          [](const Tokenizer& self, const Chat& chat) {
            return self.render_chat(chat.messages, chat.options);
          },
          unlocked)
      .def(
          "encode_chat",
          [](const Tokenizer& self, const Chat& chat) {
            return self.encode_chat(chat.messages, chat.options);
          },
          unlocked)
      .def("text_prompt", &Prompt::of_text, unlocked)
      .def(
          "chat_prompt",
          [](const Tokenizer& self, const Chat& chat) {
            return Prompt::of_chat(self, chat.messages, chat.options);
          },
          unlocked)
      .def(
          "stream",
          [](const Tokenizer& self, bool is_reply, const std::vector<Token>& prompt) {
            return is_reply ? TextStream::of_reply(self, prompt)
                            : TextStream::of_continuation(self, prompt);
          },
          unlocked);
  // Raises Python's own error for a lone surrogate. The str caches its UTF-8, so the next call does
  // not encode it again.
  core.def("check_text", [](const nb::str& text) {
    if (PyUnicode_AsUTF8AndSize(text.ptr(), nullptr) == nullptr) throw nb::python_error();
  });
  core.def("load_tokenizer", &load_tokenizer, unlocked);

  nb::class_<TextStream>(core, "TextStream")
      .def("add", [](TextStream& self, Token token) { return pair_of(self.add(token)); })
      .def("finish", [](TextStream& self) { return pair_of(self.finish()); });
}

}  // namespace lanewise::python
