// The recorder's controls. The server holds the microphone, and every state shown here is the server's.

import * as api from "./api.js";
import { $, setText, showText } from "./dom.js";
import { duration, language } from "./format.js";

/** A microphone must not stay open out of sight. A failure shows on that question, as a mishap. */
const leave = (id) => api.stopRecording(id).catch(() => {});

export class Recorder {
  #voice = { languages: [], recording: null };
  #question = null;
  #error = null;
  #busy = false;

  constructor() {
    $("record").addEventListener("click", () => this.#act(this.#recording ? api.stopRecording : api.startRecording));
    $("discard").addEventListener("click", () => {
      $("record").focus();
      this.#act(api.discardRecording);
    });
    $("languages").addEventListener("click", ({ target }) => {
      if (target.value) this.#act(() => api.chooseLanguage(target.value));
    });
  }

  get hasSpeech() {
    return Boolean(this.#recording || this.#question?.recording_seconds);
  }

  /** The question that the microphone is open for, in any window. */
  get busyWith() {
    return this.#voice.recording?.question_id;
  }

  get #recording() {
    return this.busyWith === this.#question?.id ? this.#voice.recording : null;
  }

  setVoice(voice) {
    Object.assign(this.#voice, voice);
    this.#draw();
  }

  setQuestion(question) {
    if (question.id !== this.#question?.id) {
      if (this.#recording) leave(this.#question.id);
      this.#error = null;
    }
    this.#question = question;
    this.#draw();
  }

  async #act(request) {
    if (this.#busy) return;
    this.#busy = true;
    const { id } = this.#question;
    const error = await request(id).then(
      () => null,
      ({ message }) => message,
    );
    this.#busy = false;
    if (id === this.#question.id) this.#error = error;
    else leave(id);
    this.#draw();
  }

  #draw() {
    if (!this.#question) return;
    const { warning, mishap, max_seconds: maxSeconds } = this.#voice;
    const recording = this.#recording;
    const saved = this.#question.recording_seconds;

    $("recorder").classList.toggle("recording", Boolean(recording));
    setText($("record"), recording ? "Stop" : saved ? "Record again" : "Record");
    $("discard").hidden = Boolean(recording) || !saved;
    $("meter").hidden = !recording;
    $("meter").style.setProperty("--level", Math.sqrt(recording?.level ?? 0));

    let status = warning ? "No API key for transcription" : "";
    if (saved) status = `Recorded ${duration(Math.max(1, saved))}${saved >= maxSeconds ? ", the limit" : ""}`;
    if (recording) status = `Recording ${duration(recording.seconds)} / ${duration(maxSeconds)}`;
    setText($("duration"), status);
    $("duration").classList.toggle("speech", this.hasSpeech);

    const lastMishap = mishap?.question_id === this.#question.id ? mishap.message : null;
    showText($("voice-note"), this.#error ?? lastMishap ?? (this.hasSpeech ? warning : null));
    this.#drawLanguages();
  }

  #drawLanguages() {
    const { languages, language: chosen } = this.#voice;
    const group = $("languages");
    if (group.children.length !== languages.length) {
      group.replaceChildren(...languages.map(() => document.createElement("button")));
    }
    languages.forEach((code, index) => {
      const button = Object.assign(group.children[index], { type: "button", tabIndex: 0, value: code });
      setText(button, language(code));
      button.setAttribute("aria-pressed", code === chosen);
    });
  }
}
