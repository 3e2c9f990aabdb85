// Builds elements. Strings only ever become text nodes, so a file's text cannot become markup.

export const $ = (id) => document.getElementById(id);

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const hint = (...content) => html("p", { class: "hint" }, content);

// For a list of the class `rows`. The name takes the room that the other cells leave.
export const listRow = (name, ...cells) => html("li", {}, html("span", { class: "name" }, name), cells);
export const figureCell = (...content) => html("b", { class: "figure" }, content);

export const linkButton = (text, onclick, attributes = {}) =>
  html("button", { type: "button", class: "link", "data-key": text, onclick, ...attributes }, text);

// Replaces the content, unless it is the same. An element with a `data-key` keeps its focus, and stays open.
// A handler may thus outlive the drawing that made it, and must read the state when it runs.
export function fill(parent, ...children) {
  const fresh = build(parent.cloneNode(), {}, children);
  const keyed = (root, key) => root.querySelector(`[data-key="${CSS.escape(key)}"]`);
  for (const summary of parent.querySelectorAll("details[open] > [data-key]")) {
    keyed(fresh, summary.dataset.key)?.parentElement.setAttribute("open", "");
  }
  if (fresh.isEqualNode(parent)) return;
  const focusedKey = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...fresh.childNodes);
  if (focusedKey) keyed(parent, focusedKey)?.focus({ preventScroll: true });
}

// A control that a drawing removes, hides or disables leaves its focus to the nearest part around it that is left.
export function keepingFocus(draw) {
  const focused = document.activeElement;
  const around = [];
  for (let part = focused; part && part !== document.body; part = part.parentElement) around.push(part);
  draw();
  const isLeft = (part) => part.isConnected && !part.disabled && part.getBoundingClientRect().height > 0;
  const hasMoved = ![focused, document.body].includes(document.activeElement);
  if (!around.length || hasMoved || isLeft(focused)) return;
  const heir = around.find(isLeft) ?? document.querySelector("main");
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

// Assigning even the same value would move the caret.
export function setValue(control, value) {
  if (control.value !== value) control.value = value;
}

// `options` are pairs of a value and its text. A value that is not among them is shown too, since it is what counts.
export function setOptions(select, options, value, text = value) {
  const isListed = options.some(([listed]) => listed === value);
  const shown = isListed ? options : [...options, [value, text]];
  fill(
    select,
    shown.map(([listed, text]) => html("option", { value: listed }, text)),
  );
  setValue(select, value);
}
