// The read-only view of a question that has been answered.

import { $, setText, showText } from "./dom.js";
import { duration, language, moment } from "./format.js";
import { drawOptions, positionsOf } from "./options.js";

const WHERE_IT_IS = {
  transcribing: "Your agent gets it once the transcript is ready.",
  answered: "Your agent has not collected it yet.",
  retrieved: "Your agent has collected it.",
};

/** `unsent` is what this window's inputs held when the answer came from somewhere else. */
export function drawAnswer(question, unsent) {
  const { answer, options, status, recording_seconds: seconds } = question;

  $("chosen-section").hidden = !options.length;
  drawOptions($("chosen"), options, positionsOf(answer.selected_options, options), { readOnly: true });
  showText($("typed"), answer.text_response, $("typed-section"));

  $("spoken-section").hidden = !answer.voice_language;
  if (answer.voice_language) {
    const length = seconds ? ` · ${duration(Math.max(1, seconds))}` : "";
    setText($("spoken-facts"), language(answer.voice_language) + length);
    setText($("transcript"), answer.voice_transcript ?? "Transcribing…");
    $("transcript").classList.toggle("placeholder", !answer.voice_transcript || question.transcription_failed);
    const kept = `The recording is kept in Duma's folder, as audio/${question.id}.wav.`;
    const error = answer.transcription_error;
    showText($("transcription-error"), error && `Transcription failed. ${error} ${kept}`);
  }

  const lost = inWords(unsent);
  showText($("unsent"), lost === inWords(answer) ? null : lost, $("unsent-section"));
  setText($("receipt"), `Sent ${moment(answer.answered_at)}. ${WHERE_IT_IS[status]}`);
}

function inWords({ selected_options: options, text_response: text }) {
  return [...options, text].filter(Boolean).join("\n");
}
