// The recorder's controls. The server holds the microphone, and every state shown here is the server's.

import * as api from "./api.js";
import { $, setText, showText } from "./dom.js";
import { duration, language } from "./format.js";

const NO_WORDS = "No words were heard. Record again, or discard it.";

const voice = { languages: [], recording: null, engine: {}, previews: {} };
let question = null;
let failure = null;
let busy = false;
let socket = null; // Open for as long as this page is recording.
let previewAskedFor = null;

/** The question that the microphone is open for, in any window. */
export const busyWith = () => voice.recording?.question_id;
export const hasSpeech = () => Boolean(recordingHere() || question?.recording_seconds);
const recordingHere = () => (busyWith() === question?.id ? voice.recording : null);

/** Ends the recording that this page began, if there is one. */
const leave = () => socket?.close();

export function start() {
  $("record").addEventListener("click", () => act(recordingHere() ? api.stopRecording : record));
  $("discard").addEventListener("click", () => {
    $("record").focus();
    act(api.discardRecording);
  });
  $("languages").addEventListener("click", ({ target }) => target.value && act(() => api.chooseLanguage(target.value)));

  addEventListener("pagehide", leave);
  document.addEventListener("visibilitychange", () => document.hidden && leave());
  // Whatever takes the recorder off the page also takes away its size.
  new ResizeObserver(() => $("recorder").offsetWidth || leave()).observe($("recorder"));
}

export function setVoice(news) {
  Object.assign(voice, news);
  draw();
}

export function setQuestion(shown) {
  if (shown.id !== question?.id) {
    leave();
    failure = null;
  }
  question = shown;
  draw();
}

/** A request that failed for want of a server is no longer news once the server is back. */
export function reconnected() {
  if (failure?.status === 0) failure = null;
  draw();
}

/** The server records only while this socket is open, so even a page that is killed frees the microphone. */
function record(id) {
  socket = new WebSocket(`ws://${location.host}/api/questions/${id}/recording`);
  return new Promise((resolve, reject) => {
    socket.onmessage = ({ data }) => {
      const { error } = JSON.parse(data);
      if (error) reject(new Error(error));
      else resolve();
    };
    socket.onclose = () => resolve(); // If the server has gone, the page's banner says so.
  });
}

async function act(request) {
  if (busy) return;
  busy = true;
  const { id } = question;
  const error = await request(id).catch((error) => error); // On success there is no reply.
  busy = false;
  if (id === question.id) failure = error;
  draw();
}

function draw() {
  if (!question) return;
  const { warning, mishap, engine, max_seconds: maxSeconds } = voice;
  const recording = recordingHere();
  const saved = question.recording_seconds;

  $("recorder").classList.toggle("recording", Boolean(recording));
  setText($("record"), recording ? "Stop" : saved ? "Record again" : "Record");
  $("discard").hidden = Boolean(recording) || !saved;
  $("meter").hidden = !recording;
  $("meter").style.setProperty("--level", Math.sqrt(recording?.level ?? 0));

  let status = "";
  if (saved) status = `Recorded ${duration(Math.max(1, saved))}${saved >= maxSeconds ? ", the limit" : ""}`;
  if (recording) status = `Recording ${duration(recording.seconds)} / ${duration(maxSeconds)}`;
  setText($("duration"), status);
  showText($("engine"), engine.label);

  const trouble = drawPreview(Boolean(saved) && !recording && engine.kind === "local");
  const lastMishap = mishap?.question_id === question.id ? mishap.message : null;
  const notes = [failure?.message ?? lastMishap, trouble, hasSpeech() && warning];
  showText($("voice-note"), notes.filter(Boolean).join("\n"));
  drawLanguages();
}

/** Shows the words that Send would deliver. Returns what is wrong, if there will be none. */
function drawPreview(wanted) {
  const { id, status } = question;
  const preview = voice.previews[id]?.language === voice.language ? voice.previews[id] : null;

  // There is none after a restart of Duma or a change of language.
  const missing = wanted && !preview && status === "pending" ? `${id} ${voice.language}` : null;
  if (missing && missing !== previewAskedFor) api.previewRecording(id).catch(() => {});
  previewAskedFor = missing;

  const trouble = preview?.error ?? (preview?.text === "" ? NO_WORDS : null);
  const words = preview?.text || "Transcribing… You can send without waiting.";
  showText($("preview-words"), wanted && !trouble ? words : null, $("preview"));
  $("preview-words").classList.toggle("waiting", !preview?.text);
  return wanted ? trouble : null;
}

function drawLanguages() {
  const group = $("languages");
  if (group.children.length !== voice.languages.length) {
    group.replaceChildren(...voice.languages.map(() => document.createElement("button")));
  }
  voice.languages.forEach((code, index) => {
    const button = Object.assign(group.children[index], { type: "button", tabIndex: 0, value: code });
    setText(button, language(code));
    button.setAttribute("aria-pressed", code === voice.language);
  });
}
