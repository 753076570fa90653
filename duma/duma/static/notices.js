// What the page says outside any one question: banners that stay, and a toast that passes.

import * as api from "./api.js";
import { $, showText } from "./dom.js";

const TOAST_MS = 3000;
const ERROR_TOAST_MS = 8000;

let toastTimer = null;
/** Titles by id, of the questions whose transcription failed and that have not been looked at since. */
const voiceFailures = new Map();

export function start({ open }) {
  $("show-voice-failure").addEventListener("click", () => open([...voiceFailures.keys()][0]));
  $("dismiss-warning").addEventListener("click", () => api.dismissWarning().catch(report));
}

export function toast(message, { error = false } = {}) {
  $("toast").classList.toggle("error", error);
  showText($("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(showText, error ? ERROR_TOAST_MS : TOAST_MS, $("toast"), null);
}

export function report(error) {
  if (error.status !== 0) toast(error.message, { error: true }); // Status 0 has its own banner.
}

export function setOffline(offline) {
  $("offline").hidden = !offline;
}

export function setNotificationWarning(message) {
  showBanner("notification-warning", message);
}

export function addVoiceFailure({ id, title }) {
  voiceFailures.set(id, title);
  drawVoiceFailure();
}

export function clearVoiceFailure(id) {
  voiceFailures.delete(id);
  drawVoiceFailure();
}

function drawVoiceFailure() {
  const [title] = voiceFailures.values();
  showBanner("voice-failure", title && `Transcription failed, so your agent did not get what you said to “${title}”`);
}

const showBanner = (id, message) => showText($(id).firstElementChild, message, $(id));
