// A loop: how it stands, and its rounds, newest first.
import * as api from "./api.js";
import { ChildRow } from "./children.js";
import { button, el } from "./dom.js";
import { count, dollars, duration, joined, LABELS, when } from "./format.js";
import { verdict } from "./outcome.js";
import { Poll } from "./poll.js";
import { heading } from "./run.js";
import { innerSession } from "./session.js";

const PAGE = 30; // rounds

export const isLive = (loop) => loop.state === "running" || loop.state === "waiting";

function standing(loop, now) {
  if (loop.state === "running") return `Run ${loop.runs + 1} is under way`;
  if (loop.state === "waiting") return `Next run in ${duration(loop.next_time - now)}`;
  return loop.state === "died" ? "The loop's process is gone" : `Loop ended: ${loop.ended}`;
}

export class LoopView {
  #id;
  #poll;
  #limit = PAGE;
  #rows = new Map();
  #heading = el("div");
  #outcome = el("div.outcome");
  #rounds = el("div.steps");
  #stop = button("Stop the loop", () => this.#stopLoop());
  #more = button("Show earlier runs", () => ((this.#limit += PAGE), this.refresh()));
  node = el("article.run.loop", this.#heading, this.#outcome, el("div.actions", this.#stop), this.#rounds, this.#more);

  constructor(id) {
    this.#id = id;
    this.#stop.hidden = this.#more.hidden = true;
    this.#poll = new Poll(() => this.#follow());
  }

  refresh = () => this.#poll.now();
  close = () => this.#poll.end();

  async #follow() {
    const { input, status, loop, rounds, more, now } = await api.get(`loops/${this.#id}`, { limit: this.#limit });
    if (!this.#heading.firstChild) this.#heading.append(heading(input, joined(`loop ${loop.id}`, when(loop.created))));
    const label = loop.last ? `Last run: ${LABELS[status]}` : "No run has ended yet";
    const facts = joined(standing(loop, now), count(loop.runs, "run"), loop.cost !== null && dollars(loop.cost));
    const error = loop.last_error && loop.last !== "interrupted" && el("p.reason", loop.last_error);
    this.#outcome.className = `outcome ${loop.last ?? "unfinished"}`;
    this.#outcome.replaceChildren(...[verdict(label, facts), error].filter(Boolean));
    this.#stop.hidden = !isLive(loop);
    this.#more.hidden = !more;
    this.#showRounds(rounds);
    return isLive(loop) ? 500 : null;
  }

  // Rows stay where they are, so that one which is being read is never closed or dropped.
  #showRounds(rounds) {
    let next = null;
    for (const { id, number, status, time, answer } of rounds.toReversed()) {
      if (!this.#rows.has(id)) {
        this.#rows.set(id, new ChildRow(`Run ${number}`, "", innerSession));
        const isNewest = !this.#rounds.firstChild || time > this.#rounds.firstChild.dataset.time;
        this.#rows.get(id).node.dataset.time = time;
        this.#rounds.insertBefore(this.#rows.get(id).node, isNewest ? this.#rounds.firstChild : next);
      }
      const row = this.#rows.get(id);
      row.update(status, id, { subject: answer, note: joined(LABELS[status], when(time)) });
      next = row.node;
    }
    for (const [id, { node }] of this.#rows) {
      if (node.open || rounds.some((round) => round.id === id)) continue;
      node.remove();
      this.#rows.delete(id);
    }
  }

  async #stopLoop() {
    const { id } = await api.post("runs", { input: `/loop stop ${this.#id}` });
    const result = (await api.get(`runs/${id}`)).events.at(-1);
    this.refresh();
    if (result.error) throw new Error(result.error);
  }
}
