// Makes a model answer in JSON that matches a schema. Usage: generate_json MODEL

#include <iostream>

#include <lanewise/engine/engine.h>

int main(int argc, char** argv) {
  using namespace lanewise;
  if (argc != 2) return 2;

  const Model model(argv[1]);
  Engine engine(model);
  const Prompt prompt = Prompt::of_chat(model.tokenizer(), {{"user", "Describe a pet in JSON."}});
  const GenerateOptions options{.max_tokens = 200, .json_schema = R"({
    "type": "object",
    "properties": {"kind": {"enum": ["cat", "dog"]},
                   "age": {"type": "integer", "minimum": 0, "maximum": 30}},
    "required": ["kind", "age"]})"};
  const Completion reply = engine.submit(prompt, options).result()[0];
  std::cout << reply.text << '\n';

  return reply.stop_reason == StopReason::stop_token ? 0 : 1;
}
