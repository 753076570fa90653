// A question that takes the place of another by itself cannot be sent at once. The second half of
// a double press or a double click was meant for the question before it, and an answer cannot be taken back.

const PAUSE_MS = 1000;

export class Pause {
  #timer = null;
  #onEnd;

  constructor(onEnd) {
    this.#onEnd = onEnd;
  }

  get active() {
    return this.#timer !== null;
  }

  /** Starting it again makes it longer, so that a run of presses never outlasts it. */
  start() {
    this.cancel();
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.#onEnd();
    }, PAUSE_MS);
  }

  cancel() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }
}
