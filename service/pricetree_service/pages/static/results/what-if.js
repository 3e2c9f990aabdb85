// What if: a few suggested changes, and the user's own. Each has its own answer, warnings or error.

import { $, fill, hint, html, linkButton, listRow, setOptions } from "../dom.js";
import { drawAnswer, problemNote, warningNotes } from "../state/faults.js";
import { isAmenities, labelsOf } from "../state/labels.js";
import { changeableFields } from "../state/requests.js";
import { rounded, toUnits } from "../rounding.js";
import { edit, show, state } from "../state/state.js";
import { amount, decimalsFor, direction, percent, signed, titleOf, valueText } from "../words.js";

const MAX_SUGGESTED_AMENITIES = 3;

export function drawWhatIf({ card, suggestions, scenarios }) {
  drawAnswer($("suggestions"), card, suggestions, (answer) => suggested(card, answer));
  fill(
    $("scenarios"),
    scenarios.map((scenario) => ownScenario(card, scenario)),
  );
  drawChangeForm(card);
}

const changeText = (card, { add_amenities: added }, name, value) =>
  added ? `With ${added.join(" + ")}` : `${titleOf(card, name)}: ${valueText(value)}`;

function suggested(card, answer) {
  const counts = answer.scenarios.filter(({ change }) => !change.add_amenities);
  const gains = answer.scenarios.filter(({ change, difference }) => change.add_amenities && difference > 0);
  const best = gains.sort((one, other) => other.difference - one.difference).slice(0, MAX_SUGGESTED_AMENITIES);
  const shown = [...counts, ...best];
  const row = (scenario) => {
    const [[name, value]] = Object.entries(scenario.change);
    return listRow(changeText(card, scenario.change, name, value), figures(answer, scenario));
  };
  const warnings = shown.flatMap((scenario) => ownWarnings(answer, scenario));
  return [shown.map(row), warnings.length > 0 && html("li", {}, warningNotes(card, warnings))];
}

function ownScenario(card, { name, text, change, answer }) {
  const title = changeText(card, change, name, text);
  const [scenario] = answer.value?.scenarios ?? [];
  const pinNote = change.latitude === null ? " without the pin" : " with the pin at its middle";
  const remove = () => {
    edit({ changes: state.inputs.changes.filter((one) => one.name !== name || one.text !== text) });
    $("change-value").focus();
  };
  const button = linkButton("Remove", remove, { "aria-label": `Remove ${title}`, "data-key": `${name} ${text}` });
  return html(
    "li",
    { "aria-busy": String(Boolean(answer.isWaiting)) },
    html("span", { class: "name" }, title, "latitude" in change && html("small", {}, pinNote), " ", button),
    scenario && outcome(card, answer.value, scenario),
    answer.problem && problemNote(card, answer.problem),
  );
}

// Two warnings of one kind that quote one value are about the same thing.
function ownWarnings(unchanged, scenario) {
  const fresh = scenario.warnings.filter(({ message }) => !unchanged.warnings.some((old) => old.message === message));
  const topicOf = ({ code, message }) => `${code} ${message.match(/'.*?'/)}`;
  return [...new Map(fresh.map((warning) => [topicOf(warning), warning])).values()];
}

// A value that the model does not know has no price, and "+0" would claim one.
function outcome(card, unchanged, scenario) {
  const warnings = ownWarnings(unchanged, scenario);
  const isUnknown = warnings.some(({ code }) => code === "unseen_value");
  const isIdle = scenario.difference === 0 && !warnings.length;
  return [
    !isUnknown && figures(unchanged, scenario),
    isIdle && hint("This makes no difference here."),
    warningNotes(card, warnings),
  ];
}

// The difference is between the figures as they are shown, so that the reader's own subtraction agrees.
function figures({ price, category }, scenario) {
  const cells = (result, difference, text) => [
    html("span", { class: "plain" }, result),
    html("b", { class: `figure ${direction(difference)}` }, text),
  ];
  if (!price) {
    const chance = scenario.category.probabilities[category.label];
    const points = toUnits(chance, 2) - toUnits(category.probabilities[category.label], 2);
    const unit = Math.abs(points) === 1 ? "point" : "points";
    return cells(`${percent(chance)} for “${category.label}”`, points, `${signed(points, 0)} ${unit}`);
  }
  const decimals = decimalsFor(price.estimate);
  const difference = rounded(scenario.estimate, decimals) - rounded(price.estimate, decimals);
  return cells(amount(scenario.estimate, decimals), difference, signed(difference, decimals));
}

function drawChangeForm(card) {
  const fields = changeableFields(card);
  $("change").hidden = !fields.length;
  if (!fields.length) return;
  const chosen = fields.find(({ name }) => name === state.changeField) ?? fields.find(isAmenities) ?? fields[0];
  const options = fields.map((field) => [
    field.name,
    isAmenities(field) ? "Add an amenity" : titleOf(card, field.name),
  ]);
  setOptions($("change-field"), options, chosen.name);
  const known = chosen.kind === "flag" ? ["yes", "no"] : labelsOf(card, chosen.name);
  fill(
    $("change-values"),
    known.map((value) => html("option", { value: valueText(value) })),
  );
}

$("change-field").onchange = () => show({ changeField: $("change-field").value });
$("change").onsubmit = (event) => {
  event.preventDefault();
  const name = $("change-field").value;
  const text = $("change-value").value.trim();
  const isThere = state.inputs.changes.some((change) => change.name === name && change.text === text);
  $("change-value").value = "";
  if (text && !isThere) edit({ changes: [...state.inputs.changes, { name, text }] });
};
