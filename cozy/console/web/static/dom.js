// Making elements. Text only ever becomes text nodes, so no name or reason can be markup.

export const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value); // The page's policy forbids the attribute.
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Leaves the element alone where nothing changes, so that a screen reader is not told twice. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const shown = new WeakMap();

/** Rebuilds an element's children only when its data has changed. */
export function show(element, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  element.replaceChildren(...[build(data)].flat().filter(Boolean));
}

/** `choices` are [value, text]. The selection is kept where it can be. */
export function setChoices(select, choices, value = select.value) {
  show(select, choices, () => choices.map(([each, text]) => html("option", { value: each }, text)));
  if (choices.some(([each]) => String(each) === String(value)) && select.value !== String(value)) select.value = value;
}
