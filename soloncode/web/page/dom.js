export const $ = (id) => document.getElementById(id);

// "tag.class.class" with children. Strings become text nodes, so no text is ever parsed as markup.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}
