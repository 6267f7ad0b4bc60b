// Asks the server again and again. No connection is held, so one that drops loses nothing.
import { $, showProblem } from "./dom.js";

const AFTER_A_FAILURE = 1000;

export class Poll {
  #step;
  #timer;
  #isAsking = false;
  #isWanted = false;
  #hasEnded = false;

  // `step` asks once, and gives the milliseconds until the next time, or null for never.
  constructor(step) {
    this.#step = step;
    this.#timer = setTimeout(() => this.now());
  }

  async now() {
    clearTimeout(this.#timer);
    if (this.#hasEnded) return;
    this.#isWanted = this.#isAsking;
    if (this.#isAsking) return;
    this.#isAsking = true;
    const delay = await this.#ask();
    this.#isAsking = false;
    if (this.#isWanted) this.now();
    else if (delay !== null) this.#timer = setTimeout(() => this.now(), delay);
  }

  end() {
    this.#hasEnded = true;
  }

  async #ask() {
    try {
      const delay = await this.#step();
      $("connection").hidden = true;
      return document.hidden && delay ? Math.max(delay, 3000) : delay;
    } catch (error) {
      if (error.status === 400) {
        showProblem(error.message); // asking again would not help
        return null;
      }
      $("connection").textContent = `${error.message} Trying again…`;
      $("connection").hidden = false;
      return AFTER_A_FAILURE;
    }
  }
}
