// Has a model answer two questions in a row. Usage: generate MODEL

#include <iostream>

#include <lanewise/models/context.h>

using namespace lanewise;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const Model model(argv[1]);
  Context context(model);
  std::vector<ChatMessage> messages;
  for (const char* question : {"Why is the sky blue?", "And at sunset?"}) {
    messages.push_back({"user", question});
    const std::string answer =
        context.answer(messages, {.max_tokens = 100}, [](const TextPiece& piece) {
          std::cout << piece.text << std::flush;
          return true;
        });
    messages.push_back({"assistant", answer});
  }
  return context.statistics().reused_tokens > 0 ? 0 : 1;
}
