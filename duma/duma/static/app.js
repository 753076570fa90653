// Decides which question is on screen, and joins the list, the detail and the server's events.

import { drawAnswer } from "./answer.js";
import * as api from "./api.js";
import { $, setText, showText } from "./dom.js";
import * as drafts from "./drafts.js";
import { Form } from "./form.js";
import { drawAgent, drawStatus, moment } from "./format.js";
import { List } from "./list.js";

const TOAST_MS = 3000;
// Safari ends a composition before its last keydown, which only this key code gives away.
const IME_KEY_CODE = 229;

let shown = null; // The question on screen.
let wantedId = null; // The one on screen, or on its way there.
let latestFetch = 0;
let newestUnanswered = null;
let toastTimer = null;

const list = new List({ pick: open, load: onListLoaded, error: report });
const form = new Form({ sent: moveOn, refused: onRefused });

async function open(id, { focus = false } = {}) {
  wantedId = id;
  list.highlight(id);
  const heldBefore = drafts.unsaved(id); // It may be saved, and released, while the question is fetched.
  const question = await fetchWanted();
  if (!question) return;
  const isNew = question.id !== shown?.id;
  if (isNew) form.open(question, drafts.unsaved(id) ?? heldBefore ?? question.draft);
  draw(question);
  if (isNew) $("sheet").scrollTop = 0;
  list.scrollTo(question.position);
  if (focus) focusDetail();
}

/** Redraws the question if it is the one on screen. It never moves the focus or the list. */
async function refresh(id) {
  if (!id || id !== wantedId || id === form.sendingId) return;
  if (id !== shown?.id) return open(id, { focus: document.activeElement !== $("list") });
  const question = await fetchWanted();
  if (question) draw(question);
}

/** Gives null on failure, or if a later call has overtaken this one. */
async function fetchWanted() {
  const thisFetch = ++latestFetch;
  try {
    const question = await api.question(wantedId);
    return thisFetch === latestFetch ? question : null;
  } catch (error) {
    if (thisFetch === latestFetch) list.highlight((wantedId = shown?.id ?? null));
    report(error);
    return null;
  }
}

function draw(question) {
  shown = question;
  const pending = question.status === "pending";
  $("done").hidden = true;
  $("question").hidden = false;
  setText($("title"), question.title);
  drawAgent($("agent"), question.agent_id);
  setText($("asked-at"), moment(question.asked_at));
  $("priority").hidden = !question.high_priority;
  drawStatus($("status"), question);
  showText($("body"), question.body);
  $("options-heading").hidden = $("options").hidden = !pending || !question.options.length;
  $("compose").hidden = $("send-bar").hidden = !pending;
  $("answer").hidden = $("receipt").hidden = pending;
  form.update(question);
  if (!pending) drawAnswer(question, form.response);
}

async function moveOn(sent) {
  toast(`Sent to ${sent.agent_id}`);
  const top = await api.list(0, 1).catch(report);
  if (wantedId !== sent.id) return; // The user has already gone elsewhere.
  if (top?.unanswered) return open(top.questions[0].id, { focus: true });
  latestFetch++;
  shown = wantedId = null;
  $("question").hidden = true;
  list.highlight(null);
  list.focus();
  list.reload(); // It shows that we are done, or opens a question that has just come.
}

/** The form explains a refusal only while it still holds that question. */
function onRefused({ id, agent_id: agent }, error) {
  if (id === wantedId) refresh(id);
  else toast(`Not sent to ${agent}. ${error.message}`, { error: true });
}

function onListLoaded({ total, unanswered, newest_unanswered: newest }) {
  newestUnanswered = newest;
  document.title = unanswered ? `(${unanswered}) Duma` : "Duma";
  showText($("count"), unanswered ? `${unanswered.toLocaleString()} to answer` : null);
  if (wantedId) return;
  if (newest) return open(form.recorder.busyWith ?? newest, { focus: true });
  $("done").hidden = false;
  $("done-for-now").hidden = !total;
  $("first-run").hidden = Boolean(total);
}

/** The tray icon names no question. It leads to the newest, unless an answer is under way. */
function onFocus({ question_id: id }) {
  const target = id ?? (shown && form.hasInput ? null : newestUnanswered);
  if (target) open(target, { focus: true });
}

function focusDetail() {
  if (shown?.status === "pending") form.focus();
  else $("body").focus({ preventScroll: true });
}

function onKey(event) {
  if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
  const command = event.ctrlKey || event.metaKey;
  if (command && event.key === "Enter") {
    event.preventDefault();
    if (shown && !event.repeat) form.send();
  } else if (event.key === "Escape") {
    list.focus();
  } else if (command || event.altKey || event.target === $("text")) {
    return;
  } else if (event.key === "Enter" && !event.target.closest("button")) {
    event.preventDefault();
    if (wantedId === shown?.id) focusDetail();
    else if (wantedId) open(wantedId, { focus: true });
  } else if (/^[1-9]$/.test(event.key) && shown?.status === "pending" && wantedId === shown.id) {
    form.toggle(event.key - 1);
  }
}

function toast(message, { error = false } = {}) {
  $("toast").classList.toggle("error", error);
  showText($("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(showText, TOAST_MS, $("toast"), null);
}

function report(error) {
  if (error.status !== 0) toast(error.message, { error: true }); // Status 0 has its own banner.
}

$("mcp-address").textContent = `${location.origin}/mcp`;
addEventListener("keydown", onKey);
drafts.start(() => form.draw());
api.listen({
  open() {
    $("offline").hidden = true;
    drafts.save();
    list.reload();
    refresh(wantedId);
  },
  close() {
    $("offline").hidden = false;
    form.recorder.setVoice({ recording: null });
    form.draw();
  },
  asked() {
    list.reload();
  },
  changed({ question }) {
    list.reload();
    refresh(question.id);
  },
  voice(voice) {
    form.recorder.setVoice(voice);
    form.draw();
  },
  focus: onFocus,
});
