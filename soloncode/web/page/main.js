// Which session or loop is shown, and what the input does. The address holds the one; the journal holds the rest.
import * as api from "./api.js";
import { refreshComposer, startComposer } from "./composer.js";
import { $, reporting, showProblem } from "./dom.js";
import { browse, refreshHistory } from "./history.js";
import { LoopView } from "./loop.js";
import { SessionView } from "./session.js";

let view = null;
let startedRun = null; // from its request until the session's view knows of it
let isSending = false;

const shownLoop = () => /^#loop\/(\w+)$/.exec(location.hash)?.[1];
const shownSession = () => (shownLoop() ? "" : decodeURIComponent(location.hash.slice(1)));
const liveRun = () => startedRun ?? view?.liveRun;

function refreshFrame() {
  const hasRuns = Boolean(shownSession() && view.node.firstChild);
  $("welcome").hidden = hasRuns || Boolean(shownLoop());
  refreshComposer({ hasRuns, canStop: Boolean(liveRun()), isBusy: Boolean(liveRun() || view?.isRunning) });
}

// New content is followed, unless the reader has scrolled up or is opening steps.
let isFollowing = true;
const pane = $("scroll");
pane.onscroll = () => (isFollowing = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 80);
pane.onclick = pane.onkeydown = (event) => {
  if (event.target.closest("summary")) isFollowing = false;
};
new ResizeObserver(() => {
  const outcome = $("runs").querySelector(":scope > .session > :last-child > .outcome");
  if (!isFollowing || !outcome) return;
  if (outcome.offsetHeight > pane.clientHeight - 80) outcome.scrollIntoView({ block: "start" });
  else pane.scrollTop = pane.scrollHeight;
}).observe($("runs"));

function update(change) {
  const wasRunning = view?.isRunning;
  change();
  if (view?.serverRuns?.some(({ id }) => id === startedRun?.id)) startedRun = null;
  refreshFrame();
  if (wasRunning !== view?.isRunning) refreshHistory();
}

function open() {
  view?.close();
  view = startedRun = null;
  if (shownLoop()) view = new LoopView(shownLoop());
  else if (shownSession()) view = new SessionView(shownSession(), { send, retry, update });
  $("runs").replaceChildren(...(view ? [view.node] : []));
  isFollowing = true;
  browse(false);
  showProblem("");
  refreshFrame();
  if (view) $("welcome").hidden = true; // until it is known to be empty
  refreshHistory();
}

function go(hash) {
  if (location.hash === hash) return;
  history.pushState(null, "", hash);
  open();
}

async function begin(request) {
  if (isSending) return false;
  isSending = true;
  const from = location.hash;
  const run = await request().finally(() => (isSending = false));
  if (from === location.hash) reporting(() => showRun(run))();
  return true;
}

// `/resume` may take up another session, and `/loop` starts a loop. The page follows them there.
async function showRun(run) {
  go(`#${encodeURIComponent(run.session_id)}`);
  const here = location.hash;
  startedRun = run;
  isFollowing = true;
  showProblem("");
  refreshFrame();
  view.refresh();
  const begun = await api.get(`runs/${run.id}`).catch(() => run); // the journal will tell, once it is in reach
  if (begun === run && startedRun === run) startedRun = null;
  if (here !== location.hash) return;
  go(begun.loop_id ? `#loop/${begun.loop_id}` : `#${encodeURIComponent(begun.session_id)}`);
  view.refresh();
  refreshHistory();
}

const retry = (run) => begin(() => api.post(`runs/${run.id}/retry`));

function send(text, sessionId = shownSession()) {
  if (sessionId === shownSession() && (liveRun() || view?.isRunning)) return false;
  return begin(() => api.post("runs", { input: text, session_id: sessionId || null }));
}

async function stop() {
  if (!liveRun()) return;
  await api.post(`runs/${liveRun().id}/stop`);
  view?.refresh();
}

$("sessions").onclick = $("new").onclick = () => {
  browse(false);
  if (matchMedia("(hover: hover)").matches) $("input").focus();
};
document.onvisibilitychange = () => view?.refresh();
window.onhashchange = reporting(open);

history.replaceState(null, "", `/${location.hash}`); // the token leaves the address bar
startComposer(send, stop);
reporting(open)();
