// Builds elements. Strings only ever become text nodes, so a file's text cannot become markup.

export const $ = (id) => document.getElementById(id);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const amount = (value) =>
  value.toLocaleString("en", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (value, words) => (value < 0 ? "−" : "+") + words(Math.abs(value));

// The plain names of the version on show, from its schema.
export const titles = new Map();
export const titleOf = (name) => titles.get(name) ?? name;
