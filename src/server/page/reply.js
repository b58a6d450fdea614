// Fills in the last turn of a conversation from the server's stream.

import { chatChunks } from "./api.js";

// `finish` becomes the server's finish reason, "stopped" or "error".
export function newTurn(question) {
  return { question, reasoning: "", content: "", finish: null, error: "", tokens: 0, rate: 0 };
}

function messagesOf(turns, system) {
  // A question that was refused, say for its length, would get every later one refused too.
  const answered = turns.slice(0, -1).filter(({ content, error }) => content || !error);
  return [
    ...(system ? [{ role: "system", content: system }] : []),
    ...answered.flatMap(({ question, content }) => [
      { role: "user", content: question },
      { role: "assistant", content },
    ]),
    { role: "user", content: turns.at(-1).question },
  ];
}

export async function streamReply({ turns, running }, model, settings, onProgress) {
  const turn = turns.at(-1);
  const { system, key } = settings.values;
  const fields = { model, messages: messagesOf(turns, system), ...settings.sampling };
  let start;
  for await (const { choices, usage } of chatChunks(fields, key, running.signal)) {
    const { delta, finish_reason: finish } = choices[0] ?? {};
    turn.reasoning += delta?.reasoning_content ?? "";
    turn.content += delta?.content ?? "";
    turn.finish ??= finish ?? null;
    // Deltas stand in for tokens until the usage comes. The rate leaves out the first token,
    // which waits for the queue and the prefill.
    if (delta?.reasoning_content || delta?.content) {
      start ??= performance.now();
      turn.tokens++;
    }
    if (usage) turn.tokens = usage.completion_tokens;
    const seconds = (performance.now() - start) / 1000;
    if (seconds > 0) turn.rate = (turn.tokens - 1) / seconds;
    onProgress();
  }
}
