// What each key does, apart from moving about the list.
//
// Once an answer has text, typing goes on in that text, wherever the focus has strayed. Digits then tick
// only for someone who has gone to the options with Tab.

import * as digits from "./digits.js";
import { $ } from "./dom.js";
import * as form from "./form.js";
import { boxes } from "./options.js";
import { hasText } from "./textbox.js";

// Safari ends a composition before its last keydown, which only this key code gives away.
const IME_KEY_CODE = 229;
const MODIFIERS = ["Shift", "Alt", "AltGraph", "CapsLock"];

/** `page` has `canAnswer()`, `enter()` and `escape()`. */
export function listenForKeys(page) {
  addEventListener("pointerdown", digits.end);

  addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === IME_KEY_CODE || MODIFIERS.includes(event.key)) return;
    const { key, target, repeat } = event;
    const command = event.ctrlKey || event.metaKey;
    const digitsTick = boxes().length && !form.sendingId && (!hasText() || target.matches("#options input"));

    if (repeat && form.paused) {
      // This key has been down since before the question appeared.
      event.preventDefault();
      form.setPaused(true);
    } else if (command && key === "Enter") {
      event.preventDefault();
      if (!repeat && page.canAnswer()) form.send();
    } else if (key === "Escape") {
      page.escape();
    } else if (command && key.toLowerCase() === "z" && target === $("text")) {
      event.preventDefault(); // WebKitGTK has no keys of its own for these.
      document.execCommand(event.shiftKey ? "redo" : "undo");
    } else if (digits.active() && !command && /^\D$|^Dead$/u.test(key) && page.canAnswer()) {
      digits.turnIntoText();
    } else if (target === $("text") || (target.closest("button, input") && key === " ")) {
      return;
    } else if (key === "Enter" && !target.closest("button")) {
      event.preventDefault();
      page.enter();
    } else if (!page.canAnswer()) {
      return;
    } else if (/^\d$/.test(key) && digitsTick) {
      if (command || event.altKey || repeat || digits.add(key)) return;
      digits.turnIntoText();
    } else if (command ? key === "v" : /^\S$|^Dead$/u.test(key) || (hasText() && /^( |Backspace)$/.test(key))) {
      $("text").focus(); // The character, or the paste, follows the focus.
    }
    digits.end();
  });

  // A control that is clicked must not keep the focus, or the next space of a sentence would press it again.
  let byPointer = false;
  addEventListener("pointerdown", () => (byPointer = true), { capture: true });
  addEventListener("keydown", () => (byPointer = false), { capture: true });
  $("question").addEventListener("focusin", ({ target }) => {
    if (byPointer && hasText() && page.canAnswer() && target.matches("button, input")) form.focus();
  });
}
