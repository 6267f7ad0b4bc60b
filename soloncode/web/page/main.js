// Which session is shown, and what the input does. The address holds the session; the server holds the rest.
import * as api from "./api.js";
import { Completion, describe } from "./completion.js";
import { $, el } from "./dom.js";
import { LABELS, RunView } from "./run.js";

const input = $("input");
const completion = new Completion(input);
const session = () => decodeURIComponent(location.hash.slice(1));

let live = null; // { id, view } of the shown session's run, while it lasts
let stream = new AbortController();
let sending = false;
let poll;

// Runs an action, and shows what goes wrong above the input.
const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    if (error.name === "AbortError") return;
    $("problem").textContent = error.message;
    $("problem").hidden = false;
  }
};

function refreshComposer() {
  $("send").hidden = Boolean(live);
  $("stop").hidden = !live;
  input.placeholder = session() ? "Follow up, or / for commands" : "A task, or / for commands";
  input.style.height = "auto";
  input.style.height = `${input.scrollHeight}px`;
  const keys = live ? "Esc stops the run" : "Enter runs · Shift+Enter adds a line";
  $("hint").replaceChildren(...(completion.current ? describe(completion.current).filter(Boolean) : [keys]));
}

function setLive(run) {
  stream.abort();
  live = run;
  refreshComposer();
}

// Follows new content, unless the reader has scrolled up.
function keepingScroll(change, force = false) {
  const pane = $("scroll");
  const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 80;
  change();
  if (force || atEnd) {
    const outcome = $("runs").lastChild?.lastChild;
    outcome?.scrollIntoView({ block: outcome.offsetHeight > pane.clientHeight ? "start" : "end" });
  }
}

// A browser opens six connections to a host, so a hidden tab gives its own up, and catches up later.
async function follow() {
  stream.abort();
  if (!live || document.hidden) return;
  const { id, view } = live;
  const { signal } = (stream = new AbortController());
  try {
    for await (const events of api.lines(`runs/${id}/events?after=${view.received}`, signal)) {
      if (signal.aborted) return;
      keepingScroll(() => events.forEach((event) => view.add(event)));
      const start = events.find(({ type }) => type === "start");
      if (start && start.session_id !== session()) return location.replace(`#${start.session_id}`); // by /resume
      if (start) reporting(loadHistory)();
    }
  } catch {
    // Shown below, in the place of the result.
  }
  if (signal.aborted) return;
  if (!view.ended) view.abandon("The connection to the server was lost.");
  setLive(null);
  await loadHistory();
}

async function openSession() {
  const id = session();
  setLive(null);
  showHistory(false);
  $("problem").hidden = true;
  $("runs").replaceChildren();
  $("welcome").hidden = Boolean(id);
  const [runs] = await Promise.all([id ? api.get(`sessions/${encodeURIComponent(id)}`) : [], loadHistory()]);
  if (id !== session()) return;
  const nodes = runs.map((run) => {
    const view = new RunView(run.input);
    run.events.forEach((event) => view.add(event));
    if (!view.ended && run.id) setLive({ id: run.id, view });
    else if (!view.ended) view.abandon("It is running elsewhere, or was killed.");
    return view.node;
  });
  keepingScroll(() => $("runs").replaceChildren(...nodes), true);
  await follow();
}

async function send() {
  const text = input.value.trim();
  if (!text || live || sending) return;
  sending = true;
  const from = session();
  const run = await api.post("runs", { input: text, session_id: from || null }).finally(() => (sending = false));
  if (input.value.trim() === text) input.value = "";
  input.dispatchEvent(new Event("input"));
  if (from !== session()) return;
  if (!from) history.pushState(null, "", `#${run.session_id}`);
  const view = new RunView(text);
  $("welcome").hidden = $("problem").hidden = true;
  keepingScroll(() => $("runs").append(view.node), true);
  setLive({ id: run.id, view });
  await follow();
}

const stop = () => live && api.post(`runs/${live.id}/stop`);

function when(time) {
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

async function loadHistory() {
  const { project, sessions } = await api.get("sessions");
  document.title = `${project} · soloncode`;
  $("project").textContent = project;
  const links = sessions.map(({ id, input, status, time }) => {
    const detail = el("small", `${LABELS[status]} · ${when(time)}`);
    const link = el(`a.${status}`, el("span.mark"), el("span.title", input), detail);
    link.href = `#${encodeURIComponent(id)}`;
    if (id === session()) link.setAttribute("aria-current", "page");
    return link;
  });
  const focused = document.activeElement.closest("#sessions a")?.href;
  $("sessions").replaceChildren(...(links.length ? links : [el("p", "No runs in this project yet.")]));
  links.find((link) => link.href === focused)?.focus();
  clearTimeout(poll);
  const elsewhere = sessions.some(({ id, status }) => status === "running" && !(live && id === session()));
  if (elsewhere) poll = setTimeout(reporting(loadHistory), 3000);
}

function showHistory(shown) {
  $("menu").setAttribute("aria-expanded", shown);
  document.body.classList.toggle("browsing", shown);
}

async function loadCommands() {
  const commands = await api.get("commands");
  if (JSON.stringify(commands) === JSON.stringify(completion.commands)) return; // keeps the selection
  completion.commands = commands;
  const order = ["project", "user", "bundled"];
  const starters = order.flatMap((source) => completion.commands.filter((command) => command.source === source));
  const buttons = starters.slice(0, 6).map((command) => {
    const button = el("button", ...describe(command));
    button.onclick = () => completion.choose(command);
    return button;
  });
  $("starters").replaceChildren(...buttons);
  completion.update();
  refreshComposer();
}

input.oninput = reporting(async () => {
  completion.update();
  refreshComposer();
  sessionStorage.setItem("draft", input.value);
  if (input.value === "/") await loadCommands(); // a file may have been added
});
input.onkeydown = (event) => {
  if (event.isComposing) return;
  if (completion.handle(event)) event.preventDefault();
  else if (event.key === "Enter" && !event.shiftKey) $("composer").onsubmit(event);
};
$("composer").onsubmit = reporting((event) => {
  event.preventDefault();
  input.focus();
  return send();
});
$("stop").onclick = reporting(() => {
  input.focus();
  return stop();
});
$("menu").onclick = () => showHistory(!document.body.classList.contains("browsing"));
$("sessions").onclick = $("new").onclick = () => {
  showHistory(false);
  if (matchMedia("(hover: hover)").matches) input.focus();
};
document.onkeydown = reporting((event) => event.key === "Escape" && !event.defaultPrevented && stop());
document.onvisibilitychange = reporting(follow);
window.onhashchange = reporting(openSession);

history.replaceState(null, "", `/${location.hash}`); // the token leaves the address bar
input.value = sessionStorage.getItem("draft") ?? "";
reporting(loadCommands)();
reporting(openSession)();
