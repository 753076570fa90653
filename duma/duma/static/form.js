// The inputs of an unanswered question.

import * as api from "./api.js";
import * as digits from "./digits.js";
import { $, setText, showText } from "./dom.js";
import * as drafts from "./drafts.js";
import { capitalised } from "./format.js";
import { boxes, drawOptions } from "./options.js";
import * as recorder from "./recorder.js";
import * as textbox from "./textbox.js";

const MAX_NUMBERS_LISTED = 5;
const PAUSE_MS = 1000;

export let sendingId = null;
export let typedLate = ""; // What was typed after Send was pressed, and so was not sent.
export let editedHere = false; // Whether this window made the draft's latest change, rather than only showing it.
export let paused = false;
let pauseTimer = null;
let question = null;
let textSent = "";
let failure = null;
let on = {};

/** `listeners` has `sent(question, count)` and `refused(question, error)`. */
export function start(listeners) {
  on = listeners;
  $("send-keys").textContent = navigator.platform.startsWith("Mac") ? "⌘ Enter" : "Ctrl Enter";
  $("question").addEventListener("input", onInput);
  document.addEventListener("selectionchange", keepText);
  // That event comes a moment late, and by then the user may have left.
  for (const type of ["focusout", "pagehide"]) addEventListener(type, keepText);
  addEventListener("resize", textbox.fit);
  $("options-heading").addEventListener("click", () => $("options").scrollIntoView({ block: "nearest" }));
  // A double click may be slower than the pause, where the system is set so.
  $("send").addEventListener("click", (event) => event.detail <= 1 && send());
  // In a small window the inputs scroll, and a note that appears under them must not do so out of sight.
  new ResizeObserver(() => {
    const inUse = $("compose").matches(textbox.hasText() && !paused ? ":focus-within" : ":has(button:focus)");
    if (inUse) $("compose").scrollIntoView({ block: "nearest" });
  }).observe($("compose"));
}

export function response() {
  const ticked = boxes().flatMap((box, position) => (box.checked ? [position] : []));
  const { value } = $("text");
  return {
    selected_options: ticked.map((position) => question.options[position]),
    text_response: value.trim() ? value : null,
    ticked,
  };
}

export function hasInput() {
  const { ticked, text_response: typed } = response();
  return question.status === "pending" && Boolean(ticked.length || typed || recorder.hasSpeech());
}

export function takeTypedLate() {
  const late = typedLate;
  typedLate = "";
  return late.trim() ? late : "";
}

const repeatsToAnswer = () => ($("answer-all").checked ? question.repeats : []);
const discardsDraft = () => repeatsToAnswer().length > 0 && question.repeat_has_draft;

/** Fills the inputs for a question that has just been opened. */
export function open(opened, draft) {
  failure = null;
  editedHere = false;
  digits.end();
  keepText();
  const count = opened.options.length;
  textbox.renew(draft.text, draft.cursor, count ? "Add a note, or answer in your own words" : "Type your answer");
  if (!sendingId) typedLate = "";
  $("options-count").textContent = count === 1 ? "1 option" : `${count} options`;
  drawOptions($("options"), opened.options, draft.ticked, { disabled: false });
  $("answer-all").checked = false;
  update(opened);
}

/** Takes news of the same question, and leaves the inputs as they are. */
export function update(newer) {
  question = newer;
  if (!question.repeats.length) $("answer-all").checked = false;
  recorder.setQuestion(question);
  draw();
}

/** Shows what another window has changed. */
export function setDraft(id, { text, ticked }) {
  if (id !== question?.id || id === sendingId) return;
  const before = JSON.stringify(response());
  // The page sends a broken character as U+FFFD, which is no reason to move the caret.
  if (text !== api.wellFormed($("text").value)) textbox.set(text);
  boxes().forEach((box, position) => (box.checked = ticked.includes(position)));
  if (JSON.stringify(response()) !== before) editedHere = false;
  draw();
}

/**
 * A question that takes the place of another by itself cannot be sent at once. The second half of a double press
 * was meant for the question before it. Pausing again makes the pause longer, so a run of presses never outlasts it.
 */
export function setPaused(wanted) {
  paused = wanted;
  clearTimeout(pauseTimer);
  if (paused) pauseTimer = setTimeout(setPaused, PAUSE_MS, false);
  draw();
}

/** An answer that has text goes on there. A new one starts at the options, so that digits tick them. */
export function focus() {
  $(boxes().length && !textbox.hasText() ? "options" : "text").focus({ preventScroll: true });
}

/** Brings the place where the typing stopped into view. */
export function scrollToCursor() {
  textbox.scrollToCursor();
  // A question that came up by itself must first be seen from its title.
  if (!paused) $("compose").scrollIntoView({ block: "nearest" });
}

/** A send that failed for want of a server is no longer news once the server is back. */
export function reconnected() {
  if (failure?.status === 0) failure = null;
  recorder.reconnected();
  draw();
}

export function draw() {
  if (!question) return;
  const count = 1 + repeatsToAnswer().length;
  setText($("send"), count === 1 ? "Send Response" : `Send to ${count === 2 ? "both" : `all ${count}`}`);
  $("send").disabled = sendingId || paused || !hasInput();
  $("question").setAttribute("aria-busy", sendingId !== null);
  textbox.fit();
  drawContents();
  $("send-note").classList.toggle("error", Boolean(failure) || discardsDraft());
  setText($("send-note"), failure ? explain(failure) : progress());
}

export async function send() {
  if (paused) return setPaused(true);
  if (sendingId || !hasInput()) return;
  const sent = question;
  const also = repeatsToAnswer();
  sendingId = sent.id;
  textSent = $("text").value;
  typedLate = "";
  editedHere = true;
  failure = null;
  draw();
  const error = await api.respond(sent.id, { ...response(), also }).catch((error) => error);
  if (!error) {
    drafts.release(sent.id);
    await on.sent(sent, 1 + also.length);
  }
  sendingId = null;
  if (error) {
    typedLate = ""; // It is part of the draft.
    if (question.id === sent.id) failure = error;
    on.refused(sent, error);
  }
  draw();
}

function onInput({ target }) {
  const position = boxes().indexOf(target);
  if (position >= 0) drafts.keep(question.id, { [target.checked ? "ticked" : "unticked"]: [position] });
  keepText();
  if (question.id === sendingId) typedLate = textbox.inserted(textSent, $("text").value);
  editedHere = true;
  failure = null;
  setPaused(false); // Whoever edits this question has seen it.
}

function keepText() {
  const edit = textbox.takeEdit();
  if (edit && question && !question.answer) drafts.keep(question.id, edit);
}

/** Any part of the answer may be scrolled out of sight, so the send bar lists what would go. */
function drawContents() {
  const { ticked, selected_options: labels, text_response: typed } = response();
  const numbers = `Option${ticked.length > 1 ? "s" : ""} ${ticked.map((position) => position + 1).join(", ")}`;
  const options = ticked.length > MAX_NUMBERS_LISTED ? `${ticked.length} options` : numbers;
  showText($("send-options"), ticked.length ? `${options}: ${labels.join("; ")}` : null);
  $("send-options").title = labels.join("\n");
  const others = [typed && "text", recorder.hasSpeech() && "voice"].filter(Boolean);
  const rest = ticked.length ? ["", ...others].join(" + ") : others.join(" + ");
  setText($("send-rest"), capitalised(rest));
}

function progress() {
  if (sendingId) return "Sending…";
  if (!hasInput()) return boxes().length ? "Tick, type or speak to answer" : "Type or speak to answer";
  if (paused) return "This question has a draft";
  if (discardsDraft()) return question.repeats.length === 1 ? "Discards the other's draft" : "Discards the others' drafts";
  if (drafts.hasUnsavedInput(question.id)) return "Draft";
  return recorder.busyWith() === question.id ? "Sending also stops the recording" : "Draft saved";
}

/** A request that timed out is still waiting at the server, which may yet act on it. */
const explain = ({ timedOut, message }) =>
  timedOut ? "Not confirmed. Duma is not responding, and may still take this answer." : `Not sent. ${message}`;
