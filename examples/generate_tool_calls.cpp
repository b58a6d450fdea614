// Lets a model call a tool. Usage: generate_tool_calls MODEL

#include <iostream>

#include <lanewise/engine/engine.h>

int main(int argc, char** argv) {
  using namespace lanewise;
  if (argc != 2) return 2;

  const Model model(argv[1]);
  Engine engine(model);
  const ChatOptions chat{.tools = R"([{"type": "function", "function": {
    "name": "tides", "description": "Lists tides", "strict": true,
    "parameters": {"properties": {"port": {"enum": ["Bergen", "Hull"]}},
                   "required": ["port"]}}}])"};
  const Prompt prompt = Prompt::of_chat(model.tokenizer(), {{"user", "Tides in Bergen?"}}, chat);
  const Completion reply = engine.submit(prompt, {.tool_choice = {.name = "tides"}}).result()[0];
  for (const ToolCall& call : reply.tool_calls) std::cout << call.name << call.arguments << '\n';

  return reply.tool_calls.size() == 1 ? 0 : 1;
}
