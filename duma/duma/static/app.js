// Decides which question is on screen, and joins the list, the detail and the server's events.

import * as address from "./address.js";
import * as api from "./api.js";
import { guardClicks } from "./clicks.js";
import * as detail from "./detail.js";
import { $, showText } from "./dom.js";
import * as drafts from "./drafts.js";
import * as form from "./form.js";
import { listenForKeys } from "./keys.js";
import * as list from "./list.js";
import * as notices from "./notices.js";
import * as recorder from "./recorder.js";
import * as textbox from "./textbox.js";

let shown = null; // The question on screen.
let wantedId = address.questionId(); // The one on screen, or on its way there.
let opening = wantedId && { focus: true }; // How it is to be opened, while it is on its way.
let latestFetch = 0;
let newestUnanswered = null;

form.start({ sent: moveOn, refused: onRefused });
recorder.start();
list.start({
  click: (id) => open(id, { chosen: true, focus: !detail.isOnScreen() || "to resume" }),
  arrowTo: (id) => open(id, { chosen: true }),
  load: onListLoaded,
});

/**
 * `chosen` means that the user picked it in this window, and so expects to see it. `focus` is true, false, or
 * "to resume", which takes the focus only for a half-typed answer. `keepList` leaves the list scrolled as it is.
 */
async function open(id, how) {
  const { focus = false, chosen = false, keepList = false } = (opening = how);
  wantedId = id;
  list.highlight(id);
  const heldBefore = drafts.unsaved(id); // It may be saved, and released, while the question is fetched.
  const question = await fetchWanted();
  if (!question) return;
  opening = null;
  const wasBehindList = address.showsListAlone();
  if (focus) address.showPane("detail");
  const isNew = question.id !== shown?.id;
  if (isNew) {
    form.setPaused(!chosen && shown !== null);
    const draft = { ...question.draft, cursor: question.cursor };
    form.open(question, drafts.combine(draft, drafts.unsaved(id) ?? heldBefore));
    if (!question.answer) drafts.read(id); // Another window may have changed it during the fetch.
  }
  show(question);
  if (isNew) detail.scrollToStart(question);
  if (!keepList) list.scrollTo(question.position);
  const resuming = question.status === "pending" && textbox.hasText();
  if (focus === true || (focus && resuming)) focusDetail();
  if (resuming && (isNew || wasBehindList)) form.scrollToCursor();
}

/** Redraws the question if it is the one on screen. It never moves the list, or takes the focus from it. */
async function refresh(id) {
  if (!id || id !== wantedId || id === form.sendingId) return;
  if (opening) return open(id, opening);
  const question = await fetchWanted();
  if (!question) return;
  const justClosed = shown.status === "pending" && question.status !== "pending";
  show(question);
  if (justClosed) detail.scrollToStart(question);
}

/** Gives null on failure, or if a later call has overtaken this one. */
async function fetchWanted() {
  const thisFetch = ++latestFetch;
  try {
    const question = await api.question(wantedId);
    return thisFetch === latestFetch ? question : null;
  } catch (error) {
    if (thisFetch === latestFetch) {
      opening = null;
      list.highlight((wantedId = shown?.id ?? null));
      address.setQuestion(wantedId);
    }
    // An old address may name a question of another Duma's. The list then opens the newest.
    if (error.status === 404) list.reload();
    if (error.status !== 404 || shown) notices.report(error);
    return null;
  }
}

function show(question) {
  shown = question;
  address.setQuestion(question.id);
  notices.setVoiceFailure(question.id, null);
  detail.drawQuestion(question);
}

async function moveOn(sent, count) {
  notices.toast(count === 1 ? `Sent to ${sent.agent_id}` : `Sent ${count} answers to ${sent.agent_id}`);
  const top = await api.list(0, 1).catch(notices.report);
  const next = top?.unanswered ? top.questions[0].id : null;
  if (wantedId !== sent.id) return reportTypedLate(); // The user has already gone elsewhere.
  if (next) {
    await open(next, { focus: !address.showsListAlone() });
    // Keys that came during the send go where they would have gone had it taken no time, but tick nothing.
    if (shown.id !== next || !canAnswer()) return reportTypedLate();
    const late = form.takeTypedLate();
    if (!late) return;
    textbox.type(late);
    form.setPaused(true);
  } else if (form.typedLate.trim()) {
    await open(sent.id, { focus: true }); // It shows those words as not sent.
  } else {
    latestFetch++;
    shown = wantedId = opening = null;
    $("question").hidden = true;
    address.setQuestion(null);
    list.highlight(null);
    list.focus();
    list.reload(); // It shows that we are done, or opens a question that has just come.
  }
}

function reportTypedLate() {
  const late = form.takeTypedLate();
  if (late) notices.toast(`Typed after sending, and not sent: ${late}`, { error: true });
}

/** The form explains a refusal only while it still holds that question. */
function onRefused({ id, agent_id: agent }, error) {
  if (id === wantedId) refresh(id);
  else notices.toast(`Not ${error.timedOut ? "confirmed for" : "sent to"} ${agent}. ${error.message}`, { error: true });
}

function onListLoaded(page) {
  const { unanswered, newest_unanswered: newest } = page;
  newestUnanswered = newest;
  document.title = unanswered ? `(${unanswered}) Duma` : "Duma";
  for (const id of ["count", "count-again"]) showText($(id), unanswered ? `${unanswered.toLocaleString()} to answer` : null);
  if (wantedId) return;
  if (newest) open(recorder.busyWith() ?? newest, { focus: !address.showsListAlone(), keepList: list.isScrolled() });
  else detail.drawDone(page);
}

/** The tray icon names no question. It leads to the newest, unless an answer is under way. */
function onFocus({ question_id: id }) {
  const target = id ?? (shown && form.hasInput() ? null : newestUnanswered);
  if (target) open(target, { focus: true });
}

function onNews({ question }) {
  list.reload();
  if (question.id === wantedId || mayBeRepeat(question)) refresh(wantedId);
}

/** The open question says how many repeats it has, and whether they have drafts. */
function mayBeRepeat({ id, agent_id: agent, title, repeated }) {
  if (id === wantedId) return false;
  return opening ? repeated : agent === shown?.agent_id && title.trim() === shown.title.trim();
}

function focusDetail() {
  if (shown.status === "pending") form.focus();
  else $("body").focus({ preventScroll: true });
}

function goToList() {
  address.showPane("list");
  address.setQuestion(shown?.id);
  list.focus();
}

/** Only what is in front of the user can be answered: not one that they are leaving, nor one behind the list. */
const canAnswer = () => shown?.status === "pending" && wantedId === shown.id && detail.isOnScreen();

const jumpTo = (id) => open(id, { focus: true, chosen: true });

listenForKeys({
  canAnswer,
  escape: goToList,
  async enter() {
    if (wantedId && !canAnswer()) {
      const listAlone = !detail.isOnScreen();
      await jumpTo(wantedId);
      if (listAlone) return;
    }
    if (canAnswer()) $("text").focus();
  },
});
guardClicks();
address.listen({
  list: goToList,
  question(id) {
    if (id ?? wantedId) jumpTo(id ?? wantedId);
    else address.showPane("detail");
  },
});
$("back").addEventListener("click", goToList);
$("show-answered-before").addEventListener("click", () => jumpTo(shown.answered_before));
$("mcp-address").textContent = `${location.origin}/mcp`;
notices.start({ open: jumpTo });
drafts.start({ draft: form.setDraft, idle: form.draw, unsaved: notices.report });
api.listen({
  open() {
    $("offline").hidden = true;
    form.reconnected();
    if (shown) drafts.read(shown.id);
    drafts.sync();
    list.reload();
    refresh(wantedId);
  },
  close() {
    $("offline").hidden = false;
    recorder.setVoice({ recording: null });
    form.draw();
  },
  asked: onNews,
  changed: onNews,
  transcription_failed({ question }) {
    notices.setVoiceFailure(question.id, question.title);
    onNews({ question });
  },
  drafted({ question }) {
    list.reload();
    if (question.id === shown?.id) drafts.read(question.id);
    if (mayBeRepeat(question)) refresh(wantedId);
  },
  voice(voice) {
    recorder.setVoice(voice);
    form.draw();
  },
  notification_warning: ({ message }) => notices.showBanner("notification-warning", message),
  focus: onFocus,
});
