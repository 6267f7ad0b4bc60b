// A session, which follows its journal whoever writes it: this server, a terminal, a hook or a loop.
import * as api from "./api.js";
import { button, el } from "./dom.js";
import { Poll } from "./poll.js";
import { pending, reply } from "./reply.js";
import { RunView } from "./run.js";

const WHILE_RUNNING = 250;
const WHILE_IDLE = 1500;

// The session of a batch's item or a loop's round: it has no buttons, and is followed only while it runs.
export const innerSession = (id) => new SessionView(id, null);

export class SessionView {
  node = el("div.session");
  liveRun; // the server's own run in this session, while it lasts
  serverRuns = [];
  isRunning = false;
  #id;
  #page;
  #poll;
  #offset = 0;
  #runs = [];
  #replies = new Map(); // by the id of the server's run
  #shownActions = "";

  // `page` has send(text, sessionId), retry(run) and update(change).
  constructor(id, page) {
    this.#id = id;
    this.#page = page;
    this.#poll = new Poll(() => this.#follow());
  }

  refresh = () => this.#poll.now();
  close = () => this.#poll.end();

  async #follow() {
    const news = await api.get(`sessions/${encodeURIComponent(this.#id)}/journal`, { offset: this.#offset });
    const ended = news.runs.filter((run) => !run.is_recorded && !run.is_live && !this.#replies.get(run.id)?.hasEnded);
    const replies = await Promise.all(ended.map(({ id }) => api.get(`runs/${id}`)));
    if (this.#page) this.#page.update(() => this.#show(news, replies));
    else this.#show(news, replies);
    if (news.more) return 0;
    if (!this.#page) return this.isRunning && this.node.isConnected ? WHILE_RUNNING : null;
    return this.isRunning || this.liveRun ? WHILE_RUNNING : WHILE_IDLE;
  }

  #show(news, replies) {
    if (!news.exists) this.#runs.splice(0).forEach((run) => run.node.remove()); // by /clear
    this.node.hidden = news.more && (this.node.hidden || !this.#offset); // a long journal is laid out once
    this.#offset = news.offset;
    news.events.forEach((event) => this.#add(event));
    const last = this.#runs.at(-1);
    if (!news.more && news.status === "unfinished" && news.time === last?.start.time) last.abandon();
    this.isRunning = last?.status === "running";
    const ours = (view) => news.runs.find((run) => run.time === view.start.time);
    // A run's result is in the journal a moment before its process is gone.
    const hasEnded = (run) => this.#runs.some((view) => view.start.time === run.time && view.status !== "running");
    this.liveRun = news.runs.find((run) => run.is_live && !hasEnded(run));
    this.serverRuns = news.runs;
    if (this.isRunning) last.showProgress(news.now, !this.#page || Boolean(ours(last)));
    this.#runs.forEach((view) => view.showEarlyNotices(ours(view)?.notices ?? []));
    if (!this.#page) return;
    this.#showReplies(news.runs, replies);
    this.#showActions(last, last && ours(last));
  }

  #add(event) {
    const last = this.#runs.at(-1);
    if (event.type === "start") {
      last?.abandon();
      const view = new RunView(event, innerSession);
      this.#runs.push(view);
      this.#place(view.node, event.time);
    } else if (event.type === "rewound") this.#showUndo(event);
    else if (last?.status === "running") last.add(event);
  }

  // An undo covers a task's first run and those that resumed it, and is shown below the last of them.
  #showUndo(event) {
    const first = this.#runs.findIndex((run) => run.start.time === event.started);
    if (first < 0) return;
    let last = first;
    while (this.#runs[last + 1]?.start.settings.resumed) last++;
    this.#runs[last].showUndo(event);
    this.#runs.slice(first, last).forEach((run) => (run.isUndone = this.#runs[last].isUndone));
  }

  #showReplies(serverRuns, replies) {
    const set = (run, node, hasEnded) => {
      this.#replies.get(run.id)?.node?.remove();
      this.#replies.set(run.id, { node, hasEnded });
      if (node) this.#place(node, run.time);
    };
    for (const run of serverRuns) {
      const hasBegun = run.is_recorded || this.#runs.at(-1)?.start.time >= run.time;
      const shown = this.#replies.get(run.id);
      if (hasBegun && !shown?.hasEnded) set(run, null, false);
      else if (run.is_live && !shown) set(run, pending(run), false);
    }
    replies.forEach((run) => set(run, reply(run, this.#page.send), true));
    for (const [id, { hasEnded }] of this.#replies) {
      if (!hasEnded && !serverRuns.some((run) => run.id === id)) set({ id }, null, false); // /resume moved it
    }
  }

  #showActions(last, serverRun) {
    const isIdle = !this.isRunning && !this.liveRun;
    const undoable = isIdle && this.#runs.findLast((run) => run.hasChanges && !run.isUndone);
    const resumable = isIdle && last?.isResumable && last;
    const wanted = String([undoable?.start?.time, resumable?.start?.time, serverRun?.id]);
    if (wanted === this.#shownActions) return;
    this.#shownActions = wanted;
    this.#runs.forEach((run) => run.actions.replaceChildren());
    const { send, retry } = this.#page;
    if (resumable) last.actions.append(button("Resume", () => send("/resume", this.#id)));
    if (resumable && serverRun) last.actions.append(button("Retry", () => retry(serverRun)));
    if (undoable) undoable.actions.append(button("Undo…", () => send("/rewind --dry-run", this.#id)));
  }

  #place(node, time) {
    node.dataset.time = time;
    const later = [...this.node.children].find((other) => Number(other.dataset.time) > time);
    this.node.insertBefore(node, later ?? null);
  }
}
