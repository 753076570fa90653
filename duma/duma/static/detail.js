// The panel beside the list: one question, or word that there is nothing to answer.

import { drawOutcome } from "./answer.js";
import { $, setText, showText } from "./dom.js";
import * as form from "./form.js";
import { drawAgent, drawStatus, moment } from "./format.js";

export function drawQuestion(question) {
  const { status, withdrawal, repeats } = question;
  const pending = status === "pending";
  $("done").hidden = true;
  $("question").hidden = false;
  $("question").classList.toggle("settled", !pending);
  setText($("title"), question.title);
  drawAgent($("agent"), question.agent_id);
  setText($("asked-at"), moment(question.asked_at));
  $("priority").hidden = !question.high_priority;
  drawStatus($("status"), question);
  showText($("body"), question.body);

  const reason = withdrawal?.reason ? `: ${withdrawal.reason}` : ", and no longer needs an answer.";
  showText($("withdrawal"), withdrawal && `The agent withdrew this question${reason}`);
  $("repeats").hidden = !pending || !repeats.length;
  const times = repeats.length + 1;
  setText($("repeats-count"), `This agent asked the same thing ${times === 2 ? "twice" : `${times} times`}.`);
  const loss = question.repeat_has_draft ? `, and discard ${times === 2 ? "the other's draft" : "the others' drafts"}` : "";
  setText($("answer-all-label"), `Answer ${times === 2 ? "both" : `all ${times}`} at once${loss}`);
  $("answered-before").hidden = !pending || !question.answered_before;

  $("options-heading").hidden = $("options").hidden = !pending || !question.options.length;
  $("compose").hidden = $("send-bar").hidden = !pending;
  $("answer").hidden = $("receipt").hidden = pending;
  form.update(question);
  if (!pending) drawOutcome(question, withdrawal || form.editedHere ? form.response() : null, form.editedHere ? form.typedLate : "");
}

/** Scrolls to what matters first: the start of a question, the answer to it, or why it was withdrawn. */
export function scrollToStart({ answer }) {
  for (const part of $("question").querySelectorAll("*")) part.scrollTop &&= 0;
  if (answer) $("answer").scrollIntoView({ block: "nearest" });
}

export function drawDone({ total, transcribing }) {
  const voiceFailed = !$("voice-failure").hidden;
  $("done").hidden = false;
  $("seal").toggleAttribute("hidden", voiceFailed || transcribing > 0);
  let heading = "yay, you are done";
  if (transcribing) heading = "Transcribing what you said…";
  if (voiceFailed) heading = "Your words did not get through";
  setText($("done-heading"), heading);
  $("done-for-now").hidden = !total;
  $("first-run").hidden = $("mcp-address").hidden = Boolean(total);
}

export const isOnScreen = () => $("question").offsetParent !== null;
