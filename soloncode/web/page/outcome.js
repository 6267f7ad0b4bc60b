// How a run ended: its verdict and answer, and what they rest on.
import { el, markdown, withCode } from "./dom.js";
import { review } from "./findings.js";
import { count, dollars, duration, joined } from "./format.js";

export const verdict = (label, ...detail) =>
  el("div.verdict", el("span.mark"), el("strong", label), el("span.facts", ...detail));

export function facts(result) {
  const tokens = (result.usage.input_tokens ?? 0) + (result.usage.output_tokens ?? 0);
  const cost = result.total_cost_usd === null ? "cost unknown" : dollars(result.total_cost_usd);
  const spent = result.num_turns ? [count(result.num_turns, "turn"), count(tokens, "token"), cost] : [];
  return joined(`exit ${result.exit_code}`, duration(result.duration_ms / 1000, 1), ...spent);
}

export function answer(result) {
  const hasOwnReason = result.error && result.error !== result.result && result.status !== "interrupted";
  return [
    hasOwnReason && el("p.reason", ...withCode(result.error)),
    result.advice && el("p.advice", ...withCode(result.advice)),
    result.html && markdown(result.html),
    ...review(result),
  ].filter(Boolean);
}

function check({ command, exit_code }) {
  if (exit_code === null) return el("li.unfinished", el("span.mark"), el("code", command), el("span.note", "exit not seen"));
  const status = exit_code ? "failed" : "passed";
  return el(`li.${status}`, el("span.mark"), el("code", command), el("span.note", `exit ${exit_code}`));
}

export function evidence({ status, evidence, checks = [] }) {
  const restsOn = status === "passed" && evidence;
  if (!restsOn && !checks.length) return null;
  const list = checks.length > 0 && el("ul.checks", ...checks.map(check));
  return el("section.evidence", el("h3", restsOn ? "Evidence" : "Checks"), restsOn && el("p", ...withCode(restsOn)), list);
}
