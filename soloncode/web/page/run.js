// One run of a task, drawn from its journal.
import { changes } from "./changes.js";
import { BatchView } from "./children.js";
import { el } from "./dom.js";
import { count, joined, LABELS, when } from "./format.js";
import { answer, evidence, facts, verdict } from "./outcome.js";
import { notice, Steps } from "./steps.js";
import { Waiting } from "./waiting.js";

export const heading = (input, ...detail) =>
  el("div.asked", el(input.startsWith("/") ? "h2.command" : "h2", input), el("span.model", ...detail));

export class RunView {
  status = "running";
  isUndone = false;
  hasChanges = false;
  actions = el("div.actions");
  #steps = new Steps();
  #notices = el("div.steps");
  #progress = el("span");
  #outcome = el("div.outcome.running", verdict(LABELS.running, this.#progress));
  #batch;
  #waiting;
  #openSession;

  constructor(start, openSession) {
    const { resumed, verify } = start.settings;
    this.start = start;
    this.#openSession = openSession;
    this.#waiting = new Waiting(start.time);
    this.#outcome.setAttribute("role", "status");
    this.#progress.setAttribute("aria-live", "off");
    this.node = el(
      "article.run",
      heading(start.input, joined(resumed && "resumed", start.model, when(start.time))),
      verify && el("p.notice", "The check is ", el("code", verify)),
      this.#notices,
      this.#steps.node,
      this.#outcome,
      this.actions,
    );
  }

  get isResumable() {
    return !["running", "passed", "failed"].includes(this.status);
  }

  add(event) {
    this.#waiting.add(event);
    if (event.type === "result") this.#showResult(event);
    else if (event.type === "batch") {
      this.#batch = new BatchView(event.items, this.#openSession);
      this.#steps.node.after(this.#batch.node);
    } else if (event.type === "child_start" || event.type === "child_result") this.#batch?.add(event);
    else this.#steps.add(event);
  }

  // What a run says before its journal begins is known only to the server that started it.
  showEarlyNotices(notices) {
    if (!this.#notices.firstChild) this.#notices.append(...notices.map(notice));
  }

  showProgress(now, isOurs) {
    this.#batch?.refresh();
    const where = !isOurs && "started elsewhere";
    this.#progress.textContent = joined(this.#waiting.describe(now, this.#steps.openCall), where);
  }

  // For a run whose journal stops before its result, and whose process is gone.
  abandon() {
    if (this.status === "running") this.#end("unfinished", "It was killed, or its journal could not be written.");
  }

  showUndo({ text, files, is_complete, at }) {
    this.isUndone = files.length > 0 || is_complete;
    const title = is_complete ? "Undone by /rewind" : "/rewind could not undo everything";
    const line = joined(title, `${count(files.length, "file")} put back`, at && when(at));
    const undo = el("details.undo", el("summary", line), el("pre", text));
    undo.open = !is_complete;
    this.node.classList.toggle("undone", this.isUndone);
    this.actions.before(undo);
  }

  #showResult(result) {
    const paths = result.files_changed;
    this.hasChanges = paths.length > 0;
    const changed = this.hasChanges && changes(this.start, paths, this.#steps.editedPaths);
    this.#end(result.status, facts(result), ...answer(result), evidence(result), changed);
  }

  #end(status, detail, ...body) {
    this.status = status;
    this.#steps.end();
    this.#batch?.end();
    this.#outcome.className = `outcome ${status}`;
    this.#outcome.replaceChildren(verdict(LABELS[status], detail), ...body.filter(Boolean));
  }
}
