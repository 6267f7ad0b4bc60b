// The files that a run changed. Their diffs come from its snapshot, so a shell command's edits show too.
import * as api from "./api.js";
import { showDiff } from "./diff.js";
import { el, fold } from "./dom.js";
import { count, number } from "./format.js";

const MOST_NAMES = 200;
const FEW = 3; // diffs, up to which they open by themselves

// `editedPaths` have their diff in a step already, so theirs stay folded.
export function changes(start, paths, editedPaths) {
  const names = new Map(paths.slice(0, MOST_NAMES).map((path) => [path, el("code", path)]));
  const rest = paths.length > MOST_NAMES && `and ${number(paths.length - MOST_NAMES)} more`;
  const list = el("p.files", ...names.values(), rest);
  const node = el("section.changes", el("h3", `Changed ${count(paths.length, "file")}`), list);

  async function load() {
    const diffs = await api.get(`sessions/${encodeURIComponent(start.session_id)}/diffs`, { started: start.time });
    for (const { path, diff, diff_stat } of diffs) {
      const file = fold("file", null, path);
      showDiff(file, diff, diff_stat, diffs.length <= FEW && !editedPaths.has(path));
      names.get(path)?.remove();
      list.before(file);
    }
  }

  // A long session asks only for the diffs that come into view. Without them, the names still stand.
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    load().catch(() => setTimeout(() => node.isConnected && watcher.observe(node), 3000));
  });
  watcher.observe(node);
  return node;
}
