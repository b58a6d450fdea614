// Shows the turns of the open conversation.

import { button, byId, create, element, patch } from "./dom.js";
import { MarkdownView } from "./markdown.js";

// The view follows a reply while it is within this many pixels of the end.
const FOLLOWING_DISTANCE = 48;
const ENDINGS = new Map([
  [null, "Unfinished"],
  ["stopped", "Stopped"],
  ["length", "Cut off by the token limit"],
]);

function factsOf({ tokens, rate, finish }, isRunning) {
  const facts = [
    tokens > 0 && `${tokens} ${tokens === 1 ? "token" : "tokens"}`,
    rate > 0 && `${Number(rate).toFixed(1)} tokens/s`,
    !isRunning && ENDINGS.get(finish),
  ];
  return facts.filter(Boolean).join(" · ");
}

class TurnView {
  #shown;

  constructor(turn) {
    this.turn = turn;
    const part = (tag, name, children = []) => element(tag, children, { class: name });
    this.root = create(
      part("article", "turn", [
        part("h2", "unseen", ["You"]),
        part("p", "question", [turn.question]),
        part("h2", "unseen", ["The model"]),
        part("details", "reasoning", [element("summary"), part("div", "markdown")]),
        part("div", "answer markdown"),
        element("p", [], { class: "error", role: "alert" }),
        element("footer"),
      ]),
    );
    this.reasoning = new MarkdownView(this.#part(".reasoning > div"));
    this.answer = new MarkdownView(this.#part(".answer"));
  }

  #part(selector) {
    return this.root.querySelector(`:scope > ${selector}`);
  }

  show({ isLast, isRunning }) {
    const state = `${isLast} ${isRunning}`;
    if (!isRunning && state === this.#shown) return;
    this.#shown = state;

    const { reasoning, content, error } = this.turn;
    const isThinking = isRunning && !content;
    this.root.setAttribute("aria-busy", isRunning);
    this.#part(".reasoning").hidden = !reasoning;
    patch(this.#part(".reasoning > summary"), [isThinking ? "Thinking…" : "Reasoning"]);
    this.reasoning.show(reasoning, isThinking);
    this.answer.show(content, isRunning);
    patch(this.#part(".error"), error ? [String(error)] : []);
    const footer = [
      element("span", [factsOf(this.turn, isRunning)], { class: "facts" }),
      !isRunning && content && button("Copy", "copy-reply", { "aria-label": "Copy the reply" }),
      !isRunning && isLast && button("Retry", "retry"),
    ];
    patch(this.#part("footer"), footer.filter(Boolean));
  }
}

export class Transcript {
  #views = [];

  turnAt(node) {
    return this.#views.find(({ root }) => root.contains(node)).turn;
  }

  show({ turns, running }, { toEnd = false } = {}) {
    const scroller = byId("scroller");
    const distance = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

    const changed = this.#views.findIndex((view, index) => view.turn !== turns[index]);
    if (changed >= 0) for (const view of this.#views.splice(changed)) view.root.remove();
    for (const turn of turns.slice(this.#views.length)) {
      this.#views.push(new TurnView(turn));
      byId("messages").append(this.#views.at(-1).root);
    }
    for (const view of this.#views) {
      const isLast = view.turn === turns.at(-1);
      view.show({ isLast, isRunning: isLast && running !== null });
    }
    byId("welcome").hidden = turns.length > 0;
    if (toEnd || distance < FOLLOWING_DISTANCE) scroller.scrollTop = scroller.scrollHeight;
  }
}
