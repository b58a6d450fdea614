// Conversations in localStorage, each under a key of its own, so that two tabs can clash only
// over the same conversation. Both sides of such a clash are kept.
//
// Format 1: {version: 1, title, updated, turns: [{question, reasoning, content, finish, error,
// tokens, rate}]}. An entry in any other format is left as it is.

const VERSION = 1;
// Servers under different paths of one origin share its storage.
export const STORAGE_PREFIX = `lanewise:${new URL(".", location).pathname}:`;
export const CHAT_PREFIX = `${STORAGE_PREFIX}chat:`;

const newKey = () => CHAT_PREFIX + crypto.getRandomValues(new Uint32Array(3)).join("-");

function isTurn(turn) {
  return [turn.question, turn.reasoning, turn.content].every((text) => typeof text === "string");
}

function parse(text) {
  try {
    const { version, title, updated, turns } = JSON.parse(text);
    const isValid = version === VERSION && typeof title === "string" && turns.every(isTurn);
    return isValid ? { title, updated, turns } : null;
  } catch {
    return null;
  }
}

export class Conversation {
  key = newKey();
  title = "";
  updated = 0;
  turns = [];
  stored = null; // The entry as this tab last read or wrote it.
  isUnsaved = false;
  running = null; // The AbortController of a reply.
}

export class History {
  #conversations = new Map();

  constructor({ onChange, onNotice }) {
    Object.assign(this, { onChange, onNotice });
    addEventListener("storage", ({ key }) => {
      if (key === null) for (const known of [...this.#conversations.keys()]) this.#read(known);
      else if (key.startsWith(CHAT_PREFIX)) this.#read(key);
      onChange();
    });
    try {
      for (const key of Object.keys(localStorage)) {
        if (key.startsWith(CHAT_PREFIX)) this.#read(key);
      }
    } catch {
      onNotice("This browser blocks storage, so conversations last only until this tab closes.");
    }
  }

  get all() {
    return [...this.#conversations.values()].sort((a, b) => b.updated - a.updated);
  }

  find(key) {
    return this.#conversations.get(key);
  }

  #read(key) {
    const conversation = this.find(key) ?? new Conversation();
    const stored = localStorage.getItem(key);
    if (conversation.running || conversation.isUnsaved || stored === conversation.stored) return;
    const fields = parse(stored);
    if (fields) {
      this.#conversations.set(key, Object.assign(conversation, fields, { key, stored }));
      return;
    }
    this.#conversations.delete(key);
    if (stored !== null) {
      this.onNotice("A saved conversation is damaged or from a newer version, and is not shown.");
    }
  }

  #moveAsideIfChanged(conversation) {
    const { key } = conversation;
    const stored = localStorage.getItem(key);
    if (stored === null || stored === conversation.stored) return;
    conversation.key = newKey();
    conversation.title += " (copy)";
    this.#conversations.delete(key);
    this.#conversations.set(conversation.key, conversation);
    this.#read(key);
    this.onNotice("Another tab changed this conversation too. Both versions are in the list.");
  }

  #write(conversation) {
    this.#moveAsideIfChanged(conversation);
    const { title, updated, turns } = conversation;
    const stored = JSON.stringify({ version: VERSION, title, updated, turns });
    localStorage.setItem(conversation.key, stored);
    Object.assign(conversation, { stored, isUnsaved: false });
  }

  #writeUnsaved() {
    for (const conversation of this.all.filter(({ isUnsaved }) => isUnsaved)) {
      try {
        this.#write(conversation);
      } catch {
        this.onNotice(
          `"${conversation.title}" is not saved: the browser's storage is full or blocked. ` +
            "Delete other conversations to make room.",
        );
      }
    }
    this.onChange();
  }

  save(conversation) {
    Object.assign(conversation, { updated: Date.now(), isUnsaved: true });
    this.#conversations.set(conversation.key, conversation);
    this.#writeUnsaved();
  }

  delete(conversation) {
    this.#conversations.delete(conversation.key);
    if (conversation.stored !== null) localStorage.removeItem(conversation.key);
    this.#writeUnsaved();
  }
}
