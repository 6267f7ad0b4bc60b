// The list of commands that opens above the input.
import { $, el } from "./dom.js";

// Lower is better: /t finds /test, then /ci:test, then /commit, then a match in the description.
function rank({ name, description }, typed) {
  name = name.toLowerCase();
  const tests = [
    name === typed,
    name.startsWith(typed),
    name.includes(`:${typed}`),
    name.includes(typed),
    typed.length > 2 && description.toLowerCase().includes(typed),
  ];
  return tests.indexOf(true);
}

export function describe(command) {
  return [
    el("code", `/${command.name}`),
    command.argument_hint && el("span.arguments", command.argument_hint),
    el("span.description", command.description),
  ];
}

export class Completion {
  commands = [];
  #matches = [];
  #index = 0;

  constructor(input) {
    this.input = input;
    input.addEventListener("blur", () => this.#show([]));
    // Keeps the focus in the input while the list is clicked or scrolled.
    $("choices").addEventListener("mousedown", (event) => event.preventDefault());
  }

  update() {
    const typed = /^\/(\S*)$/.exec(this.input.value)?.[1].toLowerCase();
    const open = typed !== undefined && document.activeElement === this.input;
    const ranked = open ? this.commands.map((command) => [rank(command, typed), command]) : [];
    this.#show(ranked.filter(([n]) => n >= 0).sort(([a], [b]) => a - b).map(([, command]) => command));
  }

  // The command that the input names, if it names one.
  get current() {
    const word = this.input.value.trim().split(/\s/)[0];
    return this.commands.find(({ name }) => `/${name}` === word);
  }

  choose(command) {
    this.input.value = `/${command.name} `;
    this.input.focus();
    this.input.dispatchEvent(new Event("input"));
  }

  // Whether the list took the key. Enter on a name typed in full is left to run it.
  handle({ key, shiftKey }) {
    const selected = this.#matches[this.#index];
    if (!selected || shiftKey) return false;
    if (key === "ArrowDown") this.#select(this.#index + 1);
    else if (key === "ArrowUp") this.#select(this.#index - 1);
    else if (key === "Escape") this.#show([]);
    else if (key === "Tab" || (key === "Enter" && selected !== this.current)) this.choose(selected);
    else return false;
    return true;
  }

  #show(matches) {
    this.#matches = matches;
    const items = matches.map((command, index) => {
      const item = el("li", ...describe(command));
      item.id = `choice-${index}`;
      item.setAttribute("role", "option");
      item.onclick = () => this.choose(command);
      return item;
    });
    $("choices").replaceChildren(...items);
    $("choices").hidden = !items.length;
    this.input.setAttribute("aria-expanded", items.length > 0);
    this.input.removeAttribute("aria-activedescendant");
    if (items.length) this.#select(0);
  }

  #select(index) {
    const items = $("choices").children;
    items[this.#index]?.removeAttribute("aria-selected");
    this.#index = (index + items.length) % items.length;
    const item = items[this.#index];
    item.setAttribute("aria-selected", true);
    item.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", item.id);
  }
}
