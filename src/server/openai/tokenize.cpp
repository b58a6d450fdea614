#include <algorithm>
#include <vector>

#include "server/openai/conversation.h"
#include "server/openai/options.h"

// vLLM calls the text "prompt", and llama.cpp calls it "content" and adds no BOS to it.

namespace lanewise::server {

Json tokenize(const Field& body, const ServedModel& model) {
  refuse_unsupported(body);
  std::vector<Token> tokens;
  if (const Field messages = body["messages"]) {
    Conversation conversation(body, model);
    for (const Field& message : messages.items()) conversation.add_message(message);
    tokens = conversation.prompt(messages).tokens;
  } else {
    const Field markers = body.first_of({"add_special_tokens", "add_special"});
    tokens = model.tokenizer.encode(body.first_of({"prompt", "content"}).text(),
                                    {.control_tokens = body["parse_special"].flag_or(true),
                                     .markers = markers.flag_or(!body["content"])});
  }
  if (tokens.size() > most_json_values)
    throw ApiError(400, fmt::format("the text has more than {} tokens", most_json_values));
  return {{"tokens", tokens}, {"count", tokens.size()}, {"max_model_len", model.context}};
}

Json detokenize(const Field& body, const ServedModel& model) {
  const Field tokens = body["tokens"];
  if (!tokens) tokens.refuse("is required");
  const std::string text = model.tokenizer.decode(
      tokens.tokens(std::max(model.config.vocabulary, model.tokenizer.size())));
  return {{"prompt", text}, {"content", text}};
}

}  // namespace lanewise::server
