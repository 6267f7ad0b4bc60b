// A review's findings, each beside its line of code, and the files that it left out.
import { el } from "./dom.js";
import { count, joined } from "./format.js";

function finding({ path, line, severity, message, rule, code, fix }) {
  const hasFix = fix !== undefined;
  const lines = [
    code !== undefined && el(hasFix ? "span.removed" : "span.same", el("i", String(line)), code),
    hasFix && el("span.added", el("i", "fix"), fix),
  ].filter(Boolean);
  const place = el("code", line ? `${path}:${line}` : path);
  return el(
    `section.finding.${severity}`,
    el("h3", el("span.severity", severity), place, rule && el("span.rule", `rule ${rule}`)),
    lines.length > 0 && el("pre.diff", ...lines),
    el("p", message),
  );
}

export function review({ findings = [], skipped = [] }) {
  const rows = skipped.map(({ path, reason }) => el("li", el("code", path), ` ${reason}`));
  const left = el("details.skipped", el("summary", joined("Not reviewed", count(rows.length, "file"))), el("ul", ...rows));
  left.open = rows.length <= 5;
  return [...findings.map(finding), rows.length > 0 && left];
}
