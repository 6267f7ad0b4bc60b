// One run, drawn from its events. A live run and one from the journal look the same.
import { el } from "./dom.js";

export const LABELS = {
  running: "Running",
  passed: "Passed",
  failed: "Failed",
  error: "Error",
  limit: "Limit reached",
  interrupted: "Stopped",
  unfinished: "No result",
};

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const dollars = (cost) => (cost > 0 && cost < 0.0001 ? "<$0.0001" : `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`);

function duration(ms) {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

// The only markup that the page inserts. The server made it, with HTML and images off.
function markdown(html) {
  const node = el("div.markdown");
  node.innerHTML = html;
  return node;
}

function diff(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const firstHunk = Math.max(0, lines.findIndex((line) => line.startsWith("@@")));
  const node = el("pre.diff");
  for (const line of lines.slice(firstHunk)) {
    node.append(el(`span.${{ "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "same"}`, line || " "));
  }
  return node;
}

function step({ name, input }) {
  const subject = String(input.command ?? input.pattern ?? input.path ?? JSON.stringify(input));
  const code = el("code", subject);
  const node = el("details.step.running", el("summary", el("span.mark"), el("b", name), code, el("span.note")));
  const whole = el("pre.subject", subject);
  node.ontoggle = () => {
    if (code.scrollWidth > code.clientWidth || subject.includes("\n")) node.firstChild.after(whole);
  };
  return node;
}

function finishStep(node, result) {
  const failed = result.is_error || Boolean(result.exit_code);
  const changes = result.diff && diff(result.diff);
  const tally = (kind) => changes.querySelectorAll(kind).length;
  node.classList.replace("running", failed ? "failed" : "passed");
  node.append(changes || el("pre", result.output || "(no output)"));
  if (changes) node.open ||= changes.children.length <= 30;
  node.querySelector(".note").textContent =
    result.exit_code ? `exit ${result.exit_code}`
    : failed ? "error"
    : changes ? `+${tally(".added")} −${tally(".removed")}`
    : "";
}

function facts(result) {
  const tokens = (result.usage.input_tokens ?? 0) + (result.usage.output_tokens ?? 0);
  const cost = result.total_cost_usd === null ? "cost unknown" : dollars(result.total_cost_usd);
  const spent = result.num_turns ? [count(result.num_turns, "turn"), count(tokens, "token"), cost] : [];
  return [`exit ${result.exit_code}`, duration(result.duration_ms), ...spent].join(" · ");
}

export class RunView {
  received = 0;
  ended = false;
  #calls = new Map();
  #model = el("span.model");
  #steps = el("div.steps");
  #inline = el("details.inline", el("summary"));
  #outcome = el("div.outcome.running", el("div.verdict", el("span.mark"), el("strong", LABELS.running)));

  constructor(input) {
    this.#outcome.setAttribute("role", "status");
    const heading = el("div.asked", el(input.startsWith("/") ? "h2.command" : "h2", input), this.#model);
    this.node = el("article.run", heading, this.#steps, this.#outcome);
  }

  add(event) {
    this.received++;
    switch (event.type) {
      case "start":
        this.#model.textContent = event.model;
        break;
      case "reply":
        this.#steps.append(markdown(event.html));
        break;
      case "tool_call":
        this.#calls.set(event.id, this.#folderFor(event).appendChild(step(event)));
        break;
      case "tool_result":
        finishStep(this.#calls.get(event.id) ?? this.#steps.appendChild(step({ ...event, input: {} })), event);
        break;
      case "notice":
        this.#steps.append(el("p.notice", event.text));
        break;
      case "compacted":
        this.#steps.append(el("p.notice", "Earlier steps were shortened to fit the model's context."));
        break;
      case "result":
        this.#end(
          event.status,
          facts(event),
          event.error && event.status !== "interrupted" && el("p.reason", event.error),
          event.html && markdown(event.html),
          event.files_changed.length > 0 &&
            el("p.files", "Changed", ...event.files_changed.map((path) => el("code", path))),
        );
    }
  }

  // For a run whose events stop before its result.
  abandon(why) {
    this.#end("unfinished", why);
  }

  // The shell commands inside a command file share one fold, so that the model's own steps stand out.
  #folderFor({ name }) {
    if (name !== "inline") return this.#steps;
    this.#inline.firstChild.textContent = count(this.#inline.children.length, "inline shell command");
    return this.#inline.parentNode ? this.#inline : this.#steps.appendChild(this.#inline);
  }

  #end(status, detail, ...body) {
    this.ended = true;
    for (const node of this.#calls.values()) node.classList.replace("running", "unfinished");
    const label = el("strong", LABELS[status]);
    this.#outcome.className = `outcome ${status}`;
    this.#outcome.replaceChildren(
      el("div.verdict", el("span.mark"), label, el("span.facts", detail)),
      ...body.filter(Boolean),
    );
  }
}
