// What the server ran that was no task: a built-in, or a mistake. It has no verdict, and no place in History.
import { button, el } from "./dom.js";
import { answer, verdict } from "./outcome.js";
import { heading, RunView } from "./run.js";
import { notice } from "./steps.js";

export const pending = (run) =>
  el("article.run", heading(run.input), el("div.outcome.running", verdict("Starting")));

function standing(result) {
  if (result.status === "interrupted") return ["interrupted", "Stopped"];
  if (result.exit_code === 2) return ["error", "Not run"];
  return result.is_error ? ["limit", "Not done"] : ["neutral", null];
}

// `send(text, sessionId)` runs an input in a session.
export function reply({ input, events, notices }, send) {
  const start = events.find(({ type }) => type === "start");
  if (start) return unrecordedTask(start, events);
  const result = events.at(-1);
  const target = result.command === "rewind" && result.structured_output?.session_id;
  const [tone, label] = target ? ["limit", "Nothing is undone yet"] : standing(result);
  const body = answer(result);
  const outcome = el(`div.outcome.${tone}`, label && verdict(label), ...(body.length ? body : [el("p", "Done.")]));
  outcome.dataset.command = result.command;
  outcome.setAttribute("role", "status");
  const confirm = target && el("div.actions", button("Undo that run", () => send(`/rewind ${target}`, target)));
  return el("article.run.reply", heading(input), ...notices.map(notice), outcome, confirm);
}

// A task that ran while the home could not be written.
function unrecordedTask(start, events) {
  const view = new RunView(start);
  events.forEach((event) => view.add(event));
  return view.node;
}
