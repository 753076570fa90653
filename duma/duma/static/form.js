// The inputs of an unanswered question.

import * as api from "./api.js";
import { $, setText } from "./dom.js";
import * as drafts from "./drafts.js";
import { drawOptions } from "./options.js";
import { Pause } from "./pause.js";
import { Recorder } from "./recorder.js";

const boxes = () => [...$("options").querySelectorAll("input")];

export class Form {
  recorder = new Recorder();
  pause = new Pause(() => this.draw());
  sendingId = null;
  /** Whether this window made the draft's latest change, rather than only showing it. */
  editedHere = false;
  #question = null;
  #textBefore = "";
  #failure = null;
  #on;

  /** `on` has `sent(question, count)` and `refused(question, error)`. */
  constructor(on) {
    this.#on = on;
    $("send-keys").textContent = navigator.platform.startsWith("Mac") ? "⌘ Enter" : "Ctrl Enter";
    $("question").addEventListener("input", ({ target }) => this.#onInput(target));
    $("options-heading").addEventListener("click", () => $("options").scrollIntoView({ block: "nearest" }));
    $("send").addEventListener("click", (event) => {
      // A double click may be slower than the pause, where the system is set so.
      if (event.detail <= 1) this.send();
    });
    // In a small window the inputs scroll, and a note that appears under them must not do so out of sight.
    new ResizeObserver(() => {
      if ($("compose").matches(":has(button:focus)")) $("compose").scrollIntoView({ block: "nearest" });
    }).observe($("compose"));
  }

  get #sending() {
    return this.sendingId !== null;
  }

  get response() {
    const ticked = boxes().flatMap((box, position) => (box.checked ? [position] : []));
    const { value } = $("text");
    return {
      selected_options: ticked.map((position) => this.#question.options[position]),
      text_response: value.trim() ? value : null,
      ticked,
    };
  }

  get hasOptions() {
    return this.#question.options.length > 0;
  }

  get hasInput() {
    const { ticked, text_response: typed } = this.response;
    return this.#question.status === "pending" && Boolean(ticked.length || typed || this.recorder.hasSpeech);
  }

  /** The repeats that get this answer too. */
  get #also() {
    return $("answer-all").checked ? this.#question.repeats : [];
  }

  /** Fills the inputs for a question that has just been opened. */
  open(question, draft) {
    this.#failure = null;
    this.editedHere = false;
    // A box's undo history outlives its text, so each question gets a new box.
    const text = $("text").cloneNode();
    $("text").replaceWith(text);
    text.value = this.#textBefore = draft.text;
    text.style.height = "";
    const count = question.options.length;
    text.placeholder = count ? "Add a note, or answer in your own words" : "Type your answer";
    $("options-count").textContent = count === 1 ? "1 option" : `${count} options`;
    drawOptions($("options"), question.options, draft.ticked);
    $("answer-all").checked = false;
    this.update(question);
  }

  /** Takes news of the same question, and leaves the inputs as they are. */
  update(question) {
    this.#question = question;
    if (!question.repeats.length) $("answer-all").checked = false;
    this.recorder.setQuestion(question);
    this.draw();
  }

  /** Shows what another window has changed. */
  setDraft(id, { text, ticked }) {
    if (id !== this.#question?.id || id === this.sendingId) return;
    const before = JSON.stringify(this.response);
    // The page sends a broken character as U+FFFD, which is no reason to move the caret.
    if (text !== api.wellFormed($("text").value)) $("text").value = this.#textBefore = text;
    boxes().forEach((box, position) => (box.checked = ticked.includes(position)));
    if (JSON.stringify(this.response) !== before) this.editedHere = false;
    this.draw();
  }

  /** The options come first, as the digits that they show tick them only outside the text box. */
  focus() {
    $(this.hasOptions ? "options" : "text").focus({ preventScroll: true });
  }

  focusText() {
    $("text").focus();
  }

  toggle(position) {
    const box = boxes()[position];
    if (!box || this.#sending) return;
    box.click();
    box.parentElement.scrollIntoView({ block: "nearest" });
  }

  /** A send that failed for want of a server is no longer news once the server is back. */
  reconnected() {
    if (this.#failure?.status === 0) this.#failure = null;
    this.recorder.reconnected();
    this.draw();
  }

  draw() {
    if (!this.#question) return;
    const count = 1 + this.#also.length;
    setText($("send"), count === 1 ? "Send Response" : `Send to ${count === 2 ? "both" : `all ${count}`}`);
    $("send").disabled = this.#sending || this.pause.active || !this.hasInput;
    $("question").setAttribute("aria-busy", this.#sending);
    $("text").readOnly = this.#sending;
    fitText($("text"));
    setText($("send-contents"), this.#contents());
    $("send-note").classList.toggle("error", Boolean(this.#failure));
    setText($("send-note"), this.#failure ? explain(this.#failure) : this.#progress());
  }

  async send() {
    const question = this.#question;
    if (this.pause.active) return this.pause.start();
    if (this.#sending || !this.hasInput) return;
    const also = this.#also;
    this.sendingId = question.id;
    this.editedHere = true;
    this.#failure = null;
    this.draw();
    const failure = await api.respond(question.id, { ...this.response, also }).then(
      () => null,
      (error) => error,
    );
    if (!failure) {
      drafts.release(question.id);
      await this.#on.sent(question, 1 + also.length);
    }
    this.sendingId = null;
    if (failure) {
      if (this.#question.id === question.id) this.#failure = failure;
      this.#on.refused(question, failure);
    }
    this.draw();
  }

  #onInput(input) {
    const position = boxes().indexOf(input);
    if (input === $("text")) {
      drafts.keep(this.#question.id, { text: input.value, replaces: [this.#textBefore] });
      this.#textBefore = input.value;
    } else if (position >= 0) {
      drafts.keep(this.#question.id, { [input.checked ? "ticked" : "unticked"]: [position] });
    }
    this.editedHere = true;
    this.#failure = null;
    this.pause.cancel(); // Whoever edits this question has seen it.
    this.draw();
  }

  #contents() {
    const { ticked, text_response: typed } = this.response;
    const options = ticked.length === 1 ? `option ${ticked[0] + 1}` : `${ticked.length} options`;
    const parts = [ticked.length && options, typed && "text", this.recorder.hasSpeech && "voice"].filter(Boolean);
    return parts.join(" + ").replace(/^./, (first) => first.toUpperCase());
  }

  #progress() {
    if (this.#sending) return "Sending…";
    if (!this.hasInput) return this.hasOptions ? "Tick, type or speak to answer" : "Type or speak to answer";
    if (this.pause.active) return "This question has a draft";
    if (drafts.unsaved(this.#question.id)) return "Draft";
    return this.recorder.busyWith === this.#question.id ? "Sending also stops the recording" : "Draft saved";
  }
}

/** A request that timed out is still waiting at the server, which may yet act on it. */
const explain = ({ timedOut, message }) =>
  timedOut ? "Not confirmed. Duma is not responding, and may still take this answer." : `Not sent. ${message}`;

/** Grows the box with its text, up to the height that the stylesheet allows. */
function fitText(text) {
  if (!text.value) text.style.height = "";
  else if (text.scrollHeight > text.clientHeight) text.style.height = `${text.scrollHeight}px`;
}
