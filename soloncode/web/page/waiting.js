// What a run under way is waiting for, and since when.
import { duration, joined } from "./format.js";

const LONG_SILENCE = 20; // seconds

export class Waiting {
  #began;
  #latest = { type: "start" };
  #tries = 1;

  constructor(began) {
    this.#began = began;
  }

  add(event) {
    const { type, ...rest } = event.type === "nested" ? event.event : event;
    if (type === "request") this.#tries = 1;
    if (type === "retry") this.#tries++;
    if (["request", "retry", "tool_call", "tool_result", "batch"].includes(type)) {
      this.#latest = { ...rest, type, at: event.at };
    }
  }

  describe(now, openCall) {
    return joined(this.#what(now, openCall), `${duration(now - this.#began)} in all`);
  }

  #what(now, openCall) {
    const { type, at, seconds = 0, status } = this.#latest;
    const waited = now - at - seconds;
    if (type === "retry" && waited < 0) {
      return `${status ? `The provider answered ${status}` : "The request failed"}; next try in ${duration(-waited)}`;
    }
    if (type === "request" || type === "retry") {
      const attempt = this.#tries > 1 ? `, try ${this.#tries}` : "";
      const hint = waited > LONG_SILENCE ? "; if you stop it, it can be resumed" : "";
      return `Waiting for the model for ${duration(waited)}${attempt}${hint}`;
    }
    return openCall && `Waiting for ${openCall.name} for ${duration(now - openCall.at)}`;
  }
}
