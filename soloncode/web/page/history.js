// The list of sessions and loops, with its search.
import * as api from "./api.js";
import { $, el } from "./dom.js";
import { count, joined, LABELS, when } from "./format.js";
import { isLive } from "./loop.js";
import { Poll } from "./poll.js";

const PAGE = 50;
let limit = PAGE;
let shown = "";

function link({ id, input, last_input, status, time, is_undone, loop }) {
  const ofLoop = loop && joined(isLive(loop) ? "Looping" : "Loop ended", count(loop.runs, "run"));
  const detail = el("small", joined(LABELS[status], is_undone && "undone", ofLoop || when(time)));
  const followUp = last_input && last_input !== input && el("small.title", `then ${last_input}`); // whose status it is
  const node = el(`a.${status}`, el("span.mark"), el("span.title", input), followUp, detail);
  node.href = loop ? `#loop/${id}` : `#${encodeURIComponent(id)}`;
  node.title = input;
  if (node.hash === location.hash) node.setAttribute("aria-current", "page");
  return node;
}

function show(sessions, query) {
  const focused = document.activeElement.closest("#sessions a")?.href;
  const links = sessions.map(link);
  // The list is one stop for Tab, and the arrow keys move within it.
  const stop = links.find((node) => node.hash === location.hash) ?? links[0];
  links.forEach((node) => (node.tabIndex = node === stop ? 0 : -1));
  const none = el("p", query ? "Nothing matches." : "No runs in this project yet.");
  $("sessions").replaceChildren(...(links.length ? links : [none]));
  links.find((node) => node.href === focused)?.focus();
}

async function load() {
  const query = $("search").value.trim();
  const { project, sessions, more } = await api.get("sessions", { q: query, limit });
  document.title = `${project} · soloncode`;
  $("project").textContent = project;
  $("more").hidden = !more;
  const state = JSON.stringify([sessions, query, location.hash]);
  if (state !== shown) show(sessions, query);
  shown = state;
  return query ? 10_000 : 1500; // a search looks at every journal
}

const poll = new Poll(load);
export const refreshHistory = () => poll.now();

export function browse(isOpen) {
  $("menu").setAttribute("aria-expanded", isOpen);
  document.body.classList.toggle("browsing", isOpen);
}

$("menu").onclick = () => browse(!document.body.classList.contains("browsing"));
$("search").oninput = () => {
  limit = PAGE;
  refreshHistory();
};
$("more").onclick = () => {
  limit += PAGE;
  refreshHistory();
};
$("history").onkeydown = (event) => {
  const stops = [$("search"), ...$("sessions").querySelectorAll("a"), $("more")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const leaves = event.key === "Tab" && !event.shiftKey && event.target.matches("a") && $("input").checkVisibility();
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  if (leaves) $("input").focus();
  if (step || leaves) event.preventDefault();
};
