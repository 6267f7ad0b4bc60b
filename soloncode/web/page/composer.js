// The input, with its list of commands and its buttons.
import * as api from "./api.js";
import { Completion, describe } from "./completion.js";
import { $, el, reporting } from "./dom.js";

const input = $("input");
const completion = new Completion(input);
let state = {};

// Run keeps its place while a run lasts, so the second click of a double click never lands on Stop.
export function refreshComposer(newState = state) {
  state = newState;
  $("send").disabled = Boolean(state.isBusy);
  $("stop").hidden = !state.canStop;
  input.placeholder = state.hasRuns ? "Follow up, or / for commands" : "A task, or / for commands";
  const parts = completion.current ? describe(completion.current).filter(Boolean) : [keysHint()];
  $("hint").replaceChildren(...parts);
}

function keysHint() {
  if (state.canStop) return "Esc stops the run";
  return state.isBusy ? "This run was started elsewhere, so stop it there" : "Enter runs · Shift+Enter adds a line";
}

function fit() {
  input.style.height = "auto";
  input.style.height = `${input.scrollHeight}px`;
}

async function loadCommands() {
  const commands = await api.get("commands");
  if (JSON.stringify(commands) === JSON.stringify(completion.commands)) return; // keeps the selection
  completion.commands = commands;
  const order = ["project", "user", "bundled"];
  const starters = order.flatMap((source) => commands.filter((command) => command.source === source));
  const buttons = starters.slice(0, 6).map((command) => {
    const button = el("button", ...describe(command));
    button.onclick = () => completion.choose(command);
    return button;
  });
  $("starters").replaceChildren(...buttons);
  completion.update();
  refreshComposer();
}

// `send(text)` gives whether the text was taken.
export function startComposer(send, stop) {
  input.oninput = reporting(async () => {
    completion.update();
    refreshComposer();
    fit();
    sessionStorage.setItem("draft", input.value);
    if (input.value === "/") await loadCommands(); // a file may have been added
  });
  input.onkeydown = (event) => {
    if (event.isComposing) return;
    if (completion.handle(event)) event.preventDefault();
    else if (event.key === "Enter" && !event.shiftKey) $("composer").onsubmit(event);
  };
  $("composer").onsubmit = reporting(async (event) => {
    event.preventDefault();
    input.focus();
    const text = input.value.trim();
    if (!text || !(await send(text)) || input.value.trim() !== text) return;
    input.value = "";
    input.dispatchEvent(new Event("input"));
  });
  $("stop").onclick = reporting(() => {
    input.focus();
    return stop();
  });
  document.onkeydown = reporting((event) => {
    if (event.defaultPrevented || event.target === $("search")) return;
    if (event.key === "/") input.focus();
    if (event.key === "Escape") return stop();
  });
  input.value = sessionStorage.getItem("draft") ?? "";
  fit();
  reporting(loadCommands)();
}
