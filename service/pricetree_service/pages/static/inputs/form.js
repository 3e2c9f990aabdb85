// The listing's form, built from a version's schema. A field that has a value is never hidden.

import { $, fill, hint, html, linkButton, setOptions, setValue } from "../dom.js";
import { faultsOf, markControl } from "../state/faults.js";
import { isAmenities, labelsOf } from "../state/labels.js";
import { fieldsAtFault, plainMessage } from "../messages.js";
import { hasPin, mayHold, nearestPlace, placeNamed, textsForNeighbourhood } from "./place.js";
import { formFields } from "../state/requests.js";
import { FIELD_GROUPS } from "../settings.js";
import { edit, show, startOver, state, type, withTexts } from "../state/state.js";
import { buildTagPicker } from "./tag-picker.js";
import { GROUP_TITLES, titleOf, valueText } from "../words.js";

// As a map's site copies it, or has it in its address.
const PASTED_POSITION = /(?:^|[@=(])\s*(-?\d+\.\d+)°?[,;\s]+(-?\d+\.\d+)/;
const MAX_NARROW_OPTION_LENGTH = 16; // A longer one would be cut in half the form's width.
const FLAG_OPTIONS = [
  ["true", "yes"],
  ["false", "no"],
];

let drawn; // The last view that had a version. Its form stays while another loads, so that typing can go on.
let rows = [];
let keyRun; // While keys go through the neighbourhoods: the `view` and the texts `before`, and the latest `texts`.

export function drawForm(view) {
  if (view.card && view.card !== drawn?.card) buildRows(view.card);
  if (view.card) drawn = view;
  $("listing").hidden = !drawn;
  if (!drawn) return;
  const { card } = drawn;
  const faults = faultsOf(view.explanation);
  for (const row of rows) drawRow(row, card, view.inputs, faults);
  drawOwnPrice(card, view);
  fill($("form-title"), card.schema.listings ? "The listing" : "The row");
  fill($("place-note"), view.card && placeNote(view));
  fill(
    $("form-notes"),
    notes(card, view.inputs).map((note) => hint(note)),
  );
  $("more").hidden = rows.every(({ field }) => isBasic(card, field));
  $("more").setAttribute("aria-expanded", state.showsAllFields);
  fill($("more"), state.showsAllFields ? "Hide the empty details" : "More details");
  $("example").disabled = !view.card;
}

const isBasic = (card, field) =>
  !card.schema.listings || field.short || field.name === "neighbourhood" || isAmenities(field);

function buildRows(card) {
  const focusedName = document.activeElement.dataset.field;
  rows = formFields(card).map((field, index) => buildRow(card, field, `field-${index}`));
  const elementsOf = (chosen) => rows.filter(({ field }) => chosen(field)).map(({ element }) => element);
  const isPlace = (field) => card.schema.listings && ["latitude", "longitude", "neighbourhood"].includes(field.name);
  $("where").replaceChildren(...elementsOf(isPlace));
  $("basics").replaceChildren(...elementsOf((field) => isBasic(card, field) && !isPlace(field)));
  const groups = Object.entries(GROUP_TITLES).map(([group, title]) => {
    const own = elementsOf((field) => !isBasic(card, field) && (FIELD_GROUPS[field.name] ?? "other") === group);
    return html("fieldset", {}, html("legend", {}, title), html("div", { class: "fields" }, own));
  });
  $("others").replaceChildren(...groups);
  rows.find(({ field }) => field.name === focusedName)?.control.focus();
}

function buildRow(card, field, id) {
  const error = html("p", { class: "error", id: `${id}-error` });
  // No `name`: a table's column called "hidden" would replace that property of the form.
  const attributes = { id, "data-field": field.name, "aria-describedby": error.id };
  if (field.kind === "number" && field.description) attributes.title = field.description; // The others' are for programs.
  const { control, draw, isWide, below } = buildControl(card, field, attributes);
  const label = html("label", { for: id }, titleOf(card, field.name));
  return { field, control, draw, element: html("div", { class: isWide && "wide" }, label, control, below, error) };
}

// A closed list chooses every name that the keys pass. Each is judged from the pin as it was before the first.
function beginKeyRun() {
  const { texts } = state.inputs;
  if (keyRun?.texts !== texts) keyRun = { view: drawn, before: texts, texts };
}

function choose(field, text) {
  const isPlace = field.name === "neighbourhood" && drawn.card.model === state.inputs.model;
  if (!isPlace) {
    edit(withTexts([[field.name, text]]));
  } else if (keyRun?.texts === state.inputs.texts) {
    keyRun.texts = new Map([...keyRun.before, ...textsForNeighbourhood(keyRun.view, text)]);
    type(field.name, { texts: keyRun.texts });
  } else {
    edit(withTexts(textsForNeighbourhood(drawn, text)));
  }
}

function drawRow({ field, element, control, draw }, card, inputs, faults) {
  const hasValue = Boolean(inputs.texts.get(field.name) || inputs.tags.get(field.name)?.length);
  const helpsVerdict = field.kind === "key" && inputs.price !== "";
  const isInUse = hasValue || helpsVerdict || element.contains(document.activeElement);
  element.hidden = !(isBasic(card, field) || state.showsAllFields || isInUse);
  draw(inputs);
  const fault = faults.find((one) => fieldsAtFault(one).includes(field.name));
  markControl(control, fault && plainMessage(card, fault));
  // A fault of both coordinates is told once.
  if (fault && fieldsAtFault(fault).at(-1) !== field.name) fill($(control.getAttribute("aria-describedby")));
}

function drawOwnPrice(card, { inputs, review }) {
  const { target, listings } = card.schema;
  $("own-price-row").hidden = !card.algorithms.price;
  const title = listings ? "Your own price for a night" : `The actual ${titleOf(card, target.name)}`;
  fill($("own-price-label"), title, card.currency && `, in ${card.currency}`);
  setValue($("own-price"), inputs.price);
  const fault = faultsOf(review).find(({ field }) => field === target.name);
  markControl($("own-price"), fault && plainMessage(card, fault));
}

function notes(card, inputs) {
  const isLeftOut = ({ name }) =>
    (inputs.texts.get(name) || inputs.tags.get(name)?.length) && !rows.some(({ field }) => field.name === name);
  const leftOut = card.schema.fields.filter(isLeftOut).map(({ name }) => titleOf(card, name));
  const madeUp = card.data.notes.filter((note) => note.includes("made up")).slice(0, 1);
  return leftOut.length ? [`Left out, as this version does not use them: ${leftOut.join(", ")}.`, ...madeUp] : madeUp;
}

const startAnotherHome = (home) => startOver({ model: state.inputs.model, version: state.inputs.version, ...home });

// Of a listing only the basics, so that what is then changed is not priced with a stranger's details.
export function fillExample() {
  const { card } = drawn;
  const known = formFields(card).filter(({ name }) => Object.hasOwn(card.example, name));
  const short = known.filter((field) => field.short);
  const example = { texts: new Map(), tags: new Map() };
  for (const { name, kind } of short.length ? short : known) {
    if (kind === "tags") example.tags.set(name, [card.example[name]].flat());
    else example.texts.set(name, String(card.example[name]));
  }
  startAnotherHome(example);
}

// Gives the `control`, what stands `below` it, whether it `isWide`, and a function to `draw` the inputs in it.
function buildControl(card, field, attributes) {
  const textOf = (inputs) => inputs.texts.get(field.name) ?? "";
  const labels = labelsOf(card, field.name);
  if (field.kind === "tags") return buildTagPicker(field, labels, attributes);
  if (field.kind === "label" || field.kind === "flag") {
    const sorted = labels.toSorted((one, other) => one.localeCompare(other, "en", { numeric: true }));
    const options = field.kind === "flag" ? FLAG_OPTIONS : sorted.map((label) => [label, valueText(label)]);
    const control = html("select", {
      ...attributes,
      onkeydown: beginKeyRun,
      onchange: () => choose(field, control.value),
    });
    const isWide = field.name === "neighbourhood" || labels.some((label) => label.length > MAX_NARROW_OPTION_LENGTH);
    const choices = [["", "not given"], ...options];
    const draw = (inputs) => setOptions(control, choices, textOf(inputs), valueText(textOf(inputs)));
    return { control, isWide, draw };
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
  const [, latitude, longitude] = (["latitude", "longitude"].includes(field.role) && text.match(PASTED_POSITION)) || [];
  return latitude ? Object.entries({ latitude, longitude }) : [[field.name, text]];
}

// Says where the pin is, and offers both ways out where it and the neighbourhood differ.
function placeNote({ card, listing, places, explanation, market }) {
  if (!card.schema.listings || !card.features.includes("neighbourhood")) return null;
  if (!market.value || explanation?.problem) return null;
  const name = listing.neighbourhood;
  const place = placeNamed(places, name);
  const advice = hasPin(listing) ? "Check that the pin is there." : "Set the pin yourself for a closer price.";
  if (name && !place) return `This version does not know where ${name} lies. ${advice}`;
  const nearest = hasPin(listing) && nearestPlace(places, listing);
  if (!nearest || nearest === place) return null;

  const agreeOn = (texts) => {
    edit(withTexts(texts));
    $("where").querySelector("select").focus(); // The button is gone.
  };
  const useNearest = () => agreeOn([["neighbourhood", nearest.name]]);
  if (!place)
    return [`The pin is near ${nearest.name}. `, linkButton("Choose it", useNearest), " if the home is there."];
  const movePin = () => agreeOn(textsForNeighbourhood({ card, places, listing: {} }, name));
  const agree = [
    linkButton(`Move the pin to ${name}`, movePin),
    " or ",
    linkButton(`choose ${nearest.name}`, useNearest),
    ".",
  ];
  if (mayHold(places, place, listing)) return [`The pin is nearer to the middle of ${nearest.name}. `, agree];
  return html("span", { class: "warning" }, `The pin is far from ${name}. `, agree);
}

$("listing").onsubmit = (event) => event.preventDefault();
$("own-price").oninput = () => type("own price", { price: $("own-price").value });
$("more").onclick = () => show({ showsAllFields: !state.showsAllFields });
$("example").onclick = fillExample;
$("clear").onclick = () => startAnotherHome();
