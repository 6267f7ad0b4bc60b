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
  return node;
}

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
