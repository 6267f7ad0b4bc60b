// Runs inside a larger one: a batch's items and a loop's rounds. Each folds open to its own session.
import { button, el, fold } from "./dom.js";
import { count, joined, LABELS, number } from "./format.js";
import { answer } from "./outcome.js";

const PAGE = 100; // items

export class ChildRow {
  #sessionId;
  #view;
  #openSession;

  // `openSession` makes the view of a session, given its id.
  constructor(name, subject, openSession) {
    this.#openSession = openSession;
    this.node = fold("unfinished", name, subject, "Not run yet");
    this.node.ontoggle = () => this.#fill();
  }

  update(status, sessionId, { note = LABELS[status], subject } = {}) {
    this.node.className = `step child ${status}`;
    this.node.querySelector(".note").textContent = note;
    if (subject !== undefined) this.node.querySelector("code").textContent = subject;
    this.#sessionId = sessionId ?? this.#sessionId;
    this.#fill();
  }

  #fill() {
    if (!this.node.open || !this.#sessionId || this.#view) return;
    this.#view = this.#openSession(this.#sessionId);
    this.node.append(this.#view.node);
  }
}

export class BatchView {
  #rows;
  #statuses = new Map();
  #progress = el("p.progress");
  #list = el("div.steps");
  #shown = 0;
  #more = button("Show more items", () => this.#showMore());

  constructor(items, openSession) {
    this.#rows = items.map((item) => new ChildRow(null, item, openSession));
    this.node = el("section.batch", this.#progress, this.#list, this.#more);
    this.#showMore();
    this.refresh();
  }

  add({ type, number, session_id, result }) {
    const row = this.#rows[number];
    if (type === "child_start") return this.#set(number, "running", session_id);
    const wasStarted = result.session_id || result.command || result.exit_code === 2;
    if (!wasStarted) return;
    this.#set(number, result.status, result.session_id);
    if (!result.session_id) row.node.append(el("div.inner", ...answer(result)));
    if (result.is_error && !row.node.parentNode) this.#list.append(row.node); // never behind "more"
  }

  refresh() {
    const counts = Object.entries(Object.groupBy(this.#statuses.values(), (status) => status));
    const parts = counts.map(([status, all]) => `${number(all.length)} ${LABELS[status].toLowerCase()}`);
    this.#progress.textContent = joined(count(this.#rows.length, "item"), ...parts);
  }

  end() {
    this.#rows.forEach((row, index) => {
      if (this.#statuses.get(index) === "running") this.#set(index, "unfinished");
      else if (!this.#statuses.has(index)) row.update("unfinished", null, { note: "Not run" });
    });
    this.refresh();
  }

  #set(index, status, sessionId) {
    this.#statuses.set(index, status);
    this.#rows[index].update(status, sessionId);
  }

  #showMore() {
    this.#list.append(...this.#rows.slice(this.#shown, (this.#shown += PAGE)).map((row) => row.node));
    this.#more.hidden = this.#shown >= this.#rows.length;
  }
}
