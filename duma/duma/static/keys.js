// What each key does, apart from moving about the list.

import { $ } from "./dom.js";

// Safari ends a composition before its last keydown, which only this key code gives away.
const IME_KEY_CODE = 229;

/** `page` has `canAnswer()`, `enter()` and `escape()`. */
export function listenForKeys(form, page) {
  addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
    const { key, target, repeat } = event;
    const command = event.ctrlKey || event.metaKey;

    if (repeat && form.pause.active) {
      // This key has been down since before the question appeared.
      event.preventDefault();
      form.pause.start();
    } else if (command && key === "Enter") {
      event.preventDefault();
      if (!repeat && page.canAnswer()) form.send();
    } else if (key === "Escape") {
      page.escape();
    } else if (command && key.toLowerCase() === "z" && target === $("text")) {
      event.preventDefault(); // WebKitGTK has no keys of its own for these.
      document.execCommand(event.shiftKey ? "redo" : "undo");
    } else if (target === $("text") || (target.closest("button, input") && key === " ")) {
      return;
    } else if (key === "Enter" && !target.closest("button")) {
      event.preventDefault();
      page.enter();
    } else if (!page.canAnswer()) {
      return;
    } else if (/^\d$/.test(key) && form.hasOptions) {
      if (!command && !event.altKey && !repeat) form.toggle(key - 1);
    } else if (command ? key === "v" : /^\S$|^Dead$/u.test(key)) {
      form.focusText(); // The character, or the paste, follows the focus.
    }
  });
}
