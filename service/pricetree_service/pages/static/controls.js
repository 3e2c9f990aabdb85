// The control for each kind of field.

import { html, setOptions, setValue } from "./dom.js";
import { labelsOf } from "./requests.js";
import { type, withTexts } from "./state.js";
import { buildTagPicker } from "./tag-picker.js";

const PASTED_POSITION = /^\s*(-?\d+\.\d+)\s*,\s*(-?\d+\.\d+)\s*$/; // As a map's site copies it.
const LONGEST_NARROW_OPTION = 16; // A longer one would be cut in half the form's width.
const FLAG_OPTIONS = [
  ["true", "yes"],
  ["false", "no"],
];

// Gives the `control`, what stands `below` it, whether it `isWide`, and a function to `draw` the inputs in it.
export function buildControl(card, field, attributes, choose) {
  const textOf = (inputs) => inputs.texts.get(field.name) ?? "";
  const labels = labelsOf(card, field.name);
  if (field.kind === "tags") return buildTagPicker(field, labels, attributes);
  if (field.kind === "label" || field.kind === "flag") {
    const sorted = labels.toSorted((one, other) => one.localeCompare(other, "en", { numeric: true }));
    const options = field.kind === "flag" ? FLAG_OPTIONS : sorted.map((label) => [label, label]);
    const control = html("select", { ...attributes, onchange: () => choose(field, control.value) });
    const isWide = field.name === "neighbourhood" || labels.some((label) => label.length > LONGEST_NARROW_OPTION);
    return { control, isWide, draw: (inputs) => setOptions(control, [["", "not given"], ...options], textOf(inputs)) };
  }
  const oninput = () => type(field.name, withTexts(typedTexts(field, control.value)));
  // A phone's decimal keyboard has no minus.
  const inputmode = field.kind === "number" && field.minimum >= 0 && "decimal";
  const control =
    field.kind === "text"
      ? html("textarea", { ...attributes, oninput, rows: 2 })
      : html("input", { ...attributes, oninput, inputmode, autocomplete: "off" });
  return { control, isWide: field.kind === "text", draw: (inputs) => setValue(control, textOf(inputs)) };
}

function typedTexts(field, text) {
  const [, latitude, longitude] = (field.role === "latitude" && text.match(PASTED_POSITION)) || [];
  return latitude
    ? [
        ["latitude", latitude],
        ["longitude", longitude],
      ]
    : [[field.name, text]];
}
