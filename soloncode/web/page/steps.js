// What one agent did: its remarks, its tool calls and their results.
import { showDiff } from "./diff.js";
import { el, fold, markdown, withCode } from "./dom.js";
import { count } from "./format.js";

export function subjectOf({ input }) {
  const named = input.title ?? input.command ?? input.pattern ?? input.path ?? input.url ?? input.description;
  return String(named ?? input.prompt ?? JSON.stringify(input));
}

export const notice = ({ text, advice }) => el("p.notice", ...withCode(text), advice && el("span.advice", advice));

function begin(call) {
  const subject = subjectOf(call);
  const node = fold("running", call.name, subject);
  const code = node.querySelector("code");
  const whole = el("pre.subject", subject);
  node.ontoggle = () => {
    if (code.scrollWidth > code.clientWidth || subject.includes("\n")) node.firstChild.after(whole);
  };
  return node;
}

function finish(node, result) {
  const hasFailed = result.is_error || Boolean(result.exit_code);
  node.classList.replace("running", hasFailed ? "failed" : "passed");
  if (result.diff) return showDiff(node, result.diff, result.diff_stat);
  node.append(el("pre", result.output || "(no output)"));
  if (hasFailed) node.querySelector(".note").textContent = result.exit_code ? `exit ${result.exit_code}` : "error";
}

export class Steps {
  node = el("div.steps");
  editedPaths = new Set(); // those whose change a step shows
  #calls = new Map();
  #agents = new Map();
  #inline = el("details.inline", el("summary"));
  #size = 0;

  add(event) {
    switch (event.type) {
      case "reply":
        return this.node.append(markdown(event.html));
      case "notice":
        return this.node.append(notice(event));
      case "compacted":
        return this.node.append(notice({ text: "Earlier steps were shortened to fit the model's context." }));
      case "tool_call":
        this.#size++;
        return this.#calls.set(event.id, { call: event, node: this.#placeFor(event).appendChild(begin(event)) });
      case "tool_result":
        return this.#finish(event);
      case "nested":
        return this.#addNested(event);
    }
  }

  // The call that the run is waiting for, if there is one.
  get openCall() {
    return [...this.#calls.values()].at(-1)?.call;
  }

  end() {
    for (const { node } of this.#calls.values()) node.classList.replace("running", "unfinished");
    for (const { steps } of this.#agents.values()) steps.end();
  }

  #finish(result) {
    const begun = this.#calls.get(result.id);
    this.#calls.delete(result.id);
    if (result.diff) this.editedPaths.add(begun?.call.input.path);
    finish(begun?.node ?? this.node.appendChild(begin({ ...result, input: {} })), result);
  }

  // A subagent, or a part of a review, has a fold of its own.
  #addNested({ agent, title, event }) {
    if (!this.#agents.has(agent)) {
      const [node, steps] = [fold("agent", "agent", title), new Steps()];
      node.append(steps.node);
      this.#agents.set(agent, { node: this.node.appendChild(node), steps });
    }
    const { node, steps } = this.#agents.get(agent);
    steps.add(event);
    node.querySelector(".note").textContent = count(steps.#size, "step");
  }

  // The shell commands inside a command file share one fold, so that the model's own steps stand out.
  #placeFor({ name }) {
    if (name !== "inline") return this.node;
    this.#inline.firstChild.textContent = count(this.#inline.children.length, "inline shell command");
    return this.#inline.parentNode ? this.#inline : this.node.appendChild(this.#inline);
  }
}
