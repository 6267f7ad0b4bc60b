// A change to one file.
import { el } from "./dom.js";
import { count, number } from "./format.js";

const KINDS = { "+": "added", "-": "removed", "@": "hunk" };
const SHORT = 30; // lines, up to which a diff opens by itself

// Puts a diff into a fold. `stat` counts the whole change; a journal of an earlier release has none.
export function showDiff(fold, text, stat, mayOpen = true) {
  const all = text.replace(/\n$/, "").split("\n");
  const lines = all.slice(Math.max(0, all.findIndex((line) => line.startsWith("@@"))));
  const shown = (sign) => lines.filter((line) => line[0] === sign).length;
  const { added, removed, is_cut } = stat ?? { added: shown("+"), removed: shown("-") };
  fold.querySelector(".note").textContent = `+${number(added)} −${number(removed)}`;
  fold.append(el("pre.diff", ...lines.map((line) => el(`span.${KINDS[line[0]] ?? "same"}`, line || " "))));
  if (is_cut) {
    const missing = added + removed - shown("+") - shown("-");
    fold.append(el("p.cut", `The diff is cut here${missing > 0 ? `, with ${count(missing, "changed line")} to go` : ""}.`));
  }
  fold.open ||= mayOpen && lines.length <= SHORT;
}
