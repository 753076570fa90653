// The box for a typed answer: its edits, its cursor and its height.

import { $ } from "./dom.js";

let fitted = null;
let known = { text: "", cursor: [0, 0] }; // What it held when it was last filled, or last gave an edit.

export const hasText = () => $("text").value !== "";
const cursor = () => [$("text").selectionStart, $("text").selectionEnd];

/** What the user has changed since the last call, as an edit for `drafts`, or null. */
export function takeEdit() {
  const before = known;
  known = { text: $("text").value, cursor: cursor() };
  if (known.text !== before.text) return { ...known, replaces: [before.text] };
  return String(known.cursor) === String(before.cursor) ? null : { cursor: known.cursor };
}

export function type(text) {
  $("text").focus();
  document.execCommand("insertText", false, text);
}

/** A box's undo history outlives its text, so each question gets a new box. */
export function renew(text, selection, placeholder) {
  $("text").replaceWith(Object.assign($("text").cloneNode(), { placeholder }));
  set(text, selection ?? [text.length, text.length]);
  fitted = null;
}

/** A cursor at the end stays at the end. */
export function set(text, selection = isAtEnd() ? [text.length, text.length] : cursor()) {
  $("text").value = text;
  $("text").setSelectionRange(...selection);
  takeEdit(); // This change is not the user's.
}

const isAtEnd = () => $("text").selectionStart === $("text").value.length;

/** Makes the box as tall as its text, within the heights that the stylesheet allows. */
export function fit() {
  const box = $("text");
  const { value, offsetWidth, scrollTop } = box;
  if (value === fitted?.value && offsetWidth === fitted.offsetWidth) return;
  fitted = { value, offsetWidth };
  // Its frame keeps its height meanwhile, or whatever is scrolled around it would jump.
  const frame = box.parentElement;
  frame.style.minHeight = `${frame.offsetHeight}px`;
  box.style.height = "";
  if (box.scrollHeight > box.clientHeight) box.style.height = `${box.scrollHeight}px`;
  frame.style.minHeight = "";
  box.scrollTop = scrollTop;
}

/** Scrolls a long text to its cursor, which giving it the focus does not do in every browser. */
export function scrollToCursor() {
  fit();
  const box = $("text");
  if (box.scrollHeight <= box.clientHeight) return;
  const upToCursor = Object.assign(box.cloneNode(), { id: "", value: box.value.slice(0, box.selectionEnd) });
  upToCursor.style.overflowY = "scroll";
  box.after(upToCursor);
  const overflow = upToCursor.scrollHeight - upToCursor.clientHeight;
  upToCursor.remove();
  box.scrollTop = overflow;
}

/** What `after` has that `before` lacks, if it was typed in one place. */
export function inserted(before, after) {
  const [old, now] = [[...before], [...after]];
  let start = 0;
  while (start < old.length && old[start] === now[start]) start++;
  while (old.length > start && now.length > start && old.at(-1) === now.at(-1)) {
    old.pop();
    now.pop();
  }
  return now.slice(start).join("");
}
