// Generates many replies at once. Usage: generate_batch MODEL

#include <iostream>
#include <optional>
#include <vector>

#include <lanewise/engine/engine.h>

int main(int argc, char** argv) {
  using namespace lanewise;
  if (argc != 2) return 2;

  const Model model(argv[1]);
  Engine engine(model, {.max_sequences = 64});
  std::vector<Request> requests;
  for (const char* question : {"Why is the sky blue?", "Why is the sea salty?"}) {
    const Prompt prompt = Prompt::of_chat(model.tokenizer(), {{"user", question}});
    requests.push_back(engine.submit(prompt, {.max_tokens = 40, .stop = {"\n\n"}}));
  }
  while (const std::optional<ReplyPiece> piece = requests[0].next()) std::cout << piece->text.text;
  std::cout << '\n' << requests[1].result()[0].text << '\n';

  return requests[0].stop_reason() != StopReason::none ? 0 : 1;
}
