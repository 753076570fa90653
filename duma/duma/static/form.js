// The inputs of an unanswered question.

import * as api from "./api.js";
import { $, setText } from "./dom.js";
import * as drafts from "./drafts.js";
import { drawOptions } from "./options.js";
import { Recorder } from "./recorder.js";

const text = $("text");
const boxes = () => [...$("options").querySelectorAll("input")];

export class Form {
  recorder = new Recorder();
  sendingId = null;
  #question = null;
  #error = null;
  #on;

  /** `on` has `sent(question)` and `refused(question, error)`. */
  constructor(on) {
    this.#on = on;
    $("send-keys").textContent = navigator.platform.startsWith("Mac") ? "⌘ Enter" : "Ctrl Enter";
    $("question").addEventListener("input", () => {
      this.#error = null;
      drafts.keep(this.#question.id, this.#draft);
      this.draw();
    });
    $("options-heading").addEventListener("click", () => $("options").scrollIntoView({ block: "nearest" }));
    $("send").addEventListener("click", (event) => {
      // The second half of a double click would land on the next question.
      if (event.detail <= 1) this.send();
    });
  }

  get #sending() {
    return this.sendingId !== null;
  }

  get #draft() {
    return { text: text.value, ticked: boxes().flatMap((box, position) => (box.checked ? [position] : [])) };
  }

  get response() {
    const { ticked } = this.#draft;
    return {
      selected_options: ticked.map((position) => this.#question.options[position]),
      text_response: text.value.trim() ? text.value : null,
    };
  }

  get hasInput() {
    const { selected_options: options, text_response: typed } = this.response;
    return this.#question.status === "pending" && Boolean(options.length || typed || this.recorder.hasSpeech);
  }

  /** Fills the inputs for a question that has just been opened. */
  open(question, draft) {
    this.#error = null;
    text.value = draft.text;
    text.style.height = "";
    const count = question.options.length;
    text.placeholder = count ? "Add a note, or answer in your own words" : "Type your answer";
    $("options-count").textContent = count === 1 ? "1 option" : `${count} options`;
    drawOptions($("options"), question.options, draft.ticked);
    this.update(question);
  }

  /** Takes news of the same question, and leaves the inputs as they are. */
  update(question) {
    this.#question = question;
    this.recorder.setQuestion(question);
    this.draw();
  }

  focus() {
    text.focus({ preventScroll: true });
  }

  toggle(position) {
    const box = boxes()[position];
    if (!box || this.#sending) return;
    box.click();
    box.scrollIntoView({ block: "nearest" });
  }

  draw() {
    if (!this.#question) return;
    $("send").disabled = this.#sending || !this.hasInput;
    $("question").setAttribute("aria-busy", this.#sending);
    text.readOnly = this.#sending;
    fitText();
    $("send-note").classList.toggle("error", Boolean(this.#error));
    setText($("send-note"), this.#error ?? this.#progress());
  }

  async send() {
    const question = this.#question;
    if (this.#sending || !this.hasInput) return;
    this.sendingId = question.id;
    this.#error = null;
    this.draw();
    const failure = await api.respond(question.id, this.response).then(
      () => null,
      (error) => error,
    );
    if (!failure) {
      drafts.release(question.id);
      await this.#on.sent(question);
    }
    this.sendingId = null;
    if (failure) {
      if (this.#question.id === question.id) this.#error = `Not sent. ${failure.message}`;
      this.#on.refused(question, failure);
    }
    this.draw();
  }

  #progress() {
    if (this.#sending) return "Sending…";
    if (!this.hasInput)
      return this.#question.options.length ? "Tick, type or speak to answer" : "Type or speak to answer";
    if (drafts.unsaved(this.#question.id)) return "Draft";
    return this.recorder.busyWith === this.#question.id ? "Sending also stops the recording" : "Draft saved";
  }
}

/** Grows the box with its text, up to the height that the stylesheet allows. */
function fitText() {
  if (!text.value) text.style.height = "";
  else if (text.scrollHeight > text.clientHeight) text.style.height = `${text.scrollHeight}px`;
}
