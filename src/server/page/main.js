// Connects the controls to the history, the settings and the server.

import { Unauthorized, modelName } from "./api.js";
import { button, byId, element, patch } from "./dom.js";
import { CHAT_PREFIX, Conversation, History } from "./history.js";
import { newTurn, streamReply } from "./reply.js";
import { Settings } from "./settings.js";
import { Transcript } from "./transcript.js";

const TITLE_LENGTH = 60;

const input = byId("prompt");
const transcript = new Transcript();
const settings = new Settings({ onNotice: notify });
const chats = new History({ onChange: show, onNotice: notify });
let current = chats.find(CHAT_PREFIX + location.hash.slice(1)) ?? new Conversation();
let isFrameRequested = false;

function notify(text) {
  byId("notice").hidden = !text;
  byId("notice-text").textContent = text;
}

function listItemOf(conversation) {
  const { key, title, isUnsaved } = conversation;
  const label = isUnsaved ? `Not saved: ${title}` : title;
  const isCurrent = conversation === current;
  return element("li", [
    button(label, "open", { "data-key": key, "aria-current": isCurrent, title }),
    button("×", "delete", { "data-key": key, "aria-label": `Delete "${title}"`, title: "Delete" }),
  ]);
}

function show(options) {
  const isKept = chats.find(current.key) === current;
  if (!isKept && current.turns.length > 0) current = new Conversation();
  // The address names the conversation, so that it is still open after a reload.
  const hash = isKept ? `#${current.key.slice(CHAT_PREFIX.length)}` : "";
  if (hash !== location.hash) history.replaceState(null, "", hash || location.pathname);

  patch(byId("conversations"), chats.all.map(listItemOf));
  transcript.show(current, options);
  const hadFocus = document.activeElement === byId("stop");
  byId("send").hidden = current.running !== null;
  byId("stop").hidden = current.running === null;
  if (hadFocus && current.running === null) input.focus();
}

function showProgress() {
  if (isFrameRequested) return;
  isFrameRequested = true;
  requestAnimationFrame(() => {
    isFrameRequested = false;
    transcript.show(current);
  });
}

function showSidebar(isShown) {
  document.body.classList.toggle("with-sidebar", isShown);
  byId("menu").setAttribute("aria-expanded", isShown);
}

function open(conversation) {
  current = conversation;
  showSidebar(false);
  show({ toEnd: true });
  input.focus();
}

// It is asked before each reply, since the server may have restarted with another model or key.
async function askForModel(signal) {
  for (;;) {
    try {
      const name = await modelName(settings.values.key, signal);
      byId("model").textContent = name;
      return name;
    } catch (error) {
      const hasNewKey = error instanceof Unauthorized && (await settings.edit({ needsKey: true }));
      if (!hasNewKey) throw error;
    }
  }
}

async function ask(conversation, question) {
  const turn = newTurn(question);
  conversation.turns.push(turn);
  conversation.title ||= [...question.trim().replace(/\s+/g, " ")].slice(0, TITLE_LENGTH).join("");
  conversation.running = new AbortController();
  const { signal } = conversation.running;
  notify("");
  chats.save(conversation);
  open(conversation);
  byId("status").textContent = "The model is replying.";
  try {
    await streamReply(conversation, await askForModel(signal), settings, showProgress);
  } catch (error) {
    turn.finish = signal.aborted ? "stopped" : "error";
    turn.error = signal.aborted ? "" : error.message;
    conversation.running.abort();
  }
  conversation.running = null;
  byId("status").textContent = turn.content;
  if (chats.find(conversation.key) === conversation) chats.save(conversation);
}

async function copy(text, control) {
  // The Clipboard API is missing on a page that comes over plain HTTP from another machine.
  const copyByCommand = () => {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return isCopied;
  };
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  patch(control, [isCopied || copyByCommand() ? "Copied" : "Not copied"]);
  setTimeout(() => patch(control, ["Copy"]), 1500);
}

const ACTIONS = {
  open: (control) => open(chats.find(control.dataset.key)),
  retry: () => ask(current, current.turns.pop().question),
  "copy-reply": (control) => copy(transcript.turnAt(control).content, control),
  "copy-code": (control) => copy(control.closest(".code").lastChild.textContent, control),
  delete(control) {
    const conversation = chats.find(control.dataset.key);
    if (!confirm(`Delete "${conversation.title}"?`)) return;
    conversation.running?.abort();
    notify("");
    chats.delete(conversation);
    byId("new-chat").focus();
  },
};

// Safari ends a composition before the key's event, which then has only this code to show for it.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-action]");
  if (control) ACTIONS[control.dataset.action](control);
  else if (!target.closest("#sidebar, #menu")) showSidebar(false);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || isComposing(event) || byId("settings").open) return;
  if (document.body.classList.contains("with-sidebar")) showSidebar(false);
  else current.running?.abort();
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
  event.preventDefault();
  byId("composer").requestSubmit();
});
byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const question = input.value;
  if (current.running || !question.trim()) return;
  input.value = "";
  ask(current, question);
});
byId("stop").addEventListener("click", () => current.running?.abort());
byId("new-chat").addEventListener("click", () => open(new Conversation()));
byId("dismiss").addEventListener("click", () => notify(""));
byId("open-settings").addEventListener("click", () => settings.edit());
byId("menu").addEventListener("click", () => {
  showSidebar(true);
  byId("new-chat").focus();
});
// This is the last event that a closing tab is sure to get.
document.addEventListener("visibilitychange", () => {
  for (const conversation of chats.all) if (conversation.running) chats.save(conversation);
});
addEventListener("beforeunload", (event) => {
  if (chats.all.some(({ isUnsaved }) => isUnsaved)) event.preventDefault();
});

show({ toEnd: true });
askForModel().catch((error) => notify(error.message));
