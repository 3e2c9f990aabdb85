// The listing form, built from a version's schema.

import { $, html, titleOf, titles } from "./dom.js";

const controls = new Map();

export function buildForm(card) {
  const fields = card.schema.fields.filter((field) => card.features.includes(field.name));
  const basic = (field) => field.short || !card.schema.listings;
  const tagsFirst = (a, b) => (b.kind === "tags") - (a.kind === "tags");
  controls.clear();
  titles.clear();
  for (const [name, title] of Object.entries(card.schema.titles)) titles.set(name, title);
  $("basics").replaceChildren(...fields.filter(basic).map((field) => row(field, card)));
  $("others").replaceChildren(...fields.filter((field) => !basic(field)).sort(tagsFirst).map((field) => row(field, card)));
  $("more").hidden = $("clear").hidden = !$("others").children.length;
  $("made-up").textContent = card.data.notes.find((note) => note.includes("made up")) ?? "";
  $("form-title").textContent = card.schema.listings ? "The listing" : "The row";
}

function row(field, card) {
  const id = `field-${controls.size}`;
  const example = card.example[field.name];
  const error = html("p", { class: "error", id: `${id}-error`, hidden: true });
  const shared = { id, name: field.name, title: field.description || null, "aria-describedby": error.id };
  const options = (labels) => ["", ...labels].map((label) => html("option", { value: label, selected: label === String(example) }, label || "not given"));
  let control;
  if (field.kind === "tags") {
    const tags = new Set([...(example ?? []), ...(card.labels[field.name] ?? []).slice(0, 30)]);
    const box = (tag) => html("label", {}, html("input", { type: "checkbox", value: tag, checked: example?.includes(tag) }), tag);
    control = html("fieldset", { ...shared, class: "tags", "aria-label": titleOf(field.name) }, [...tags].map(box));
  } else if (field.kind === "label") control = html("select", shared, options([...card.labels[field.name]].sort()));
  else if (field.kind === "flag") control = html("select", shared, options(["true", "false"]));
  else if (field.kind === "text") control = html("textarea", { ...shared, rows: 2 }, example);
  else control = html("input", { ...shared, value: example, autocomplete: "off", inputmode: field.minimum >= 0 && "decimal" });
  controls.set(field.name, { field, control, error });
  const wide = ["tags", "text"].includes(field.kind);
  return html("div", { class: wide && "wide" }, html("label", { for: id }, titleOf(field.name)), control, error);
}

// What is no number goes as typed, so that the service says what is wrong with it.
export function typed(field, text) {
  if (field.kind === "number" && /^-?\d*\.?\d+$/.test(text)) return Number(text);
  return field.kind === "flag" && ["true", "false"].includes(text) ? text === "true" : text;
}

// An object, in which the others are unknown: the form offers only some, so an empty box cannot mean "no".
function ticked(control) {
  const boxes = [...control.querySelectorAll(":checked")];
  return boxes.length ? Object.fromEntries(boxes.map((box) => [box.value, true])) : "";
}

export function readForm() {
  const entries = [...controls.values()].map(({ field, control }) => [
    field.name,
    field.kind === "tags" ? ticked(control) : typed(field, control.value.trim()),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== ""));
}

export function setValue(name, value) {
  if (controls.has(name)) controls.get(name).control.value = value;
}

export function clearDetails() {
  for (const control of $("others").querySelectorAll("input, select, textarea")) {
    if (control.type === "checkbox") control.checked = false;
    else control.value = "";
  }
}

// Returns whether every error found its field.
export function showErrors(errors = []) {
  for (const [name, { control, error }] of controls) {
    const found = errors.find((one) => one.field === name);
    error.textContent = found?.message ?? "";
    error.hidden = !found;
    control.setAttribute("aria-invalid", Boolean(found));
    if (found && $("more").contains(control)) $("more").open = true;
  }
  return errors.length > 0 && errors.every((one) => controls.has(one.field));
}
