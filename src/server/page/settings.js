// The settings dialog. An empty field leaves the choice to the server.

import { byId } from "./dom.js";
import { STORAGE_PREFIX } from "./history.js";

const NUMBERS = ["temperature", "top_p", "max_tokens"];
const NAMES = ["system", ...NUMBERS, "key"];

// Another program may later serve this origin, so the key does not outlive the tab.
const storageOf = (name) => (name === "key" ? sessionStorage : localStorage);

export class Settings {
  values = Object.fromEntries(NAMES.map((name) => [name, ""]));
  #dialog = byId("settings");
  #fields = byId("settings-form").elements;

  constructor({ onNotice }) {
    this.onNotice = onNotice;
    byId("cancel-settings").addEventListener("click", () => this.#dialog.close());
    byId("settings-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#save();
      this.#dialog.close("saved");
    });
    // Chromium returns the focus to a text field without its caret, and typing is then lost.
    this.#dialog.addEventListener("close", () => {
      const focused = document.activeElement;
      focused.blur();
      focused.focus();
    });
    try {
      for (const name of NAMES) {
        this.values[name] = storageOf(name).getItem(STORAGE_PREFIX + name) ?? "";
      }
    } catch {
      // The history tells the user that storage is blocked.
    }
  }

  get sampling() {
    const given = NUMBERS.filter((name) => this.values[name] !== "");
    return Object.fromEntries(given.map((name) => [name, Number(this.values[name])]));
  }

  #save() {
    for (const name of NAMES) this.values[name] = this.#fields[name].value.trim();
    try {
      for (const name of NAMES) storageOf(name).setItem(STORAGE_PREFIX + name, this.values[name]);
    } catch {
      this.onNotice("The settings apply, but are not saved: the storage is full or blocked.");
    }
  }

  // Resolves to whether the user saved.
  edit({ needsKey = false } = {}) {
    if (!this.#dialog.open) {
      for (const name of NAMES) this.#fields[name].value = this.values[name];
      this.#dialog.returnValue = "";
      this.#dialog.showModal();
    }
    const request = byId("key-request");
    request.hidden = !needsKey;
    request.textContent = `The server ${this.values.key ? "refused this" : "needs an"} API key.`;
    if (needsKey) this.#fields.key.focus();
    return new Promise((resolve) => {
      const onClose = () => resolve(this.#dialog.returnValue === "saved");
      this.#dialog.addEventListener("close", onClose, { once: true });
    });
  }
}
