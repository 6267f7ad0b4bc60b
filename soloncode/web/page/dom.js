export const $ = (id) => document.getElementById(id);

// "tag.class.class" with children. Strings become text nodes, so no text is ever parsed as markup.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}

// The only markup that the page inserts. The server made it, with HTML and images off.
export function markdown(html) {
  const node = el("div.markdown");
  node.innerHTML = html;
  node.querySelectorAll("table").forEach(labelCells);
  return node;
}

const PHONE_WIDTH = 42; // characters

// On a phone, a table that would not fit is shown a row at a time, with each cell under its heading.
function labelCells(table) {
  const headings = [...table.rows[0].cells].map((cell) => cell.textContent);
  const widths = headings.map(() => 0);
  for (const cell of table.querySelectorAll("th, td")) {
    cell.dataset.label = headings[cell.cellIndex];
    widths[cell.cellIndex] = Math.max(widths[cell.cellIndex], cell.textContent.length + 3);
  }
  table.classList.toggle("wide", widths.reduce((sum, width) => sum + width) > PHONE_WIDTH);
}

// Our own messages put commands between backticks.
export const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));

export function button(label, action) {
  const node = el("button", label);
  node.type = "button";
  node.onclick = reporting(action);
  return node;
}

// A line that folds open: a status mark, a name, a subject and a note.
export function fold(status, name, subject, note = "") {
  const line = el("summary", el("span.mark"), name && el("b", name), el("code", subject), el("span.note", note));
  return el(`details.step.${status}`, line);
}

export function showProblem(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

// Wraps an action, and shows what goes wrong in it above the input.
export const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    showProblem(error.message);
  }
};
