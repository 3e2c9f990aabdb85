// Why: the way from a typical listing to this one, in lines that add up as they are shown.

import { copyButton } from "./copy.js";
import { $, hint, html, setValue } from "../dom.js";
import { drawAnswer } from "../state/faults.js";
import { apportion, sum, toUnits } from "../rounding.js";
import { edit } from "../state/state.js";
import { GROUP_TITLES, amount, counted, decimalsFor, direction, signed, titleOf, valueText } from "../words.js";

const NOT_GIVEN = "not_given";
const MAIN_LINES = 8;
const MAX_NAMED = 3;
const TYPICAL_DIGITS = 6;
const PERCENT_DECIMALS = 1;

export function drawWaterfall({ card, explanation, target }) {
  $("target-box").hidden = !card.algorithms.price;
  setValue($("target"), target);
  drawAnswer($("waterfall"), card, explanation, (answer) => [
    html("p", {}, html("span", { id: "sentence" }, answer.sentence), " ", copyButton("sentence", answer.sentence)),
    rows(card, answer),
  ]);
}

// A probability is shown as a percentage.
function scaleOf({ target, price, category }) {
  if (target === "price")
    return { factor: 1, decimals: decimalsFor(price.estimate), suffix: "", result: price.estimate, title: "Estimate" };
  const result = category.probabilities[category.label];
  return { factor: 100, decimals: PERCENT_DECIMALS, suffix: "%", result, title: `Chance of “${category.label}”` };
}

function rows(card, answer) {
  const { factor, decimals, suffix, result, title } = scaleOf(answer);
  const first = toUnits(factor * answer.baseline, decimals);
  const last = toUnits(factor * result, decimals);
  const all = linesOf(card, answer, last - first, factor * 10 ** decimals);
  const shift = all.find((line) => line.isShift);
  const lines = grouped(all.filter((line) => line !== shift));
  const levels = levelsFrom(first + (shift?.units ?? 0), lines);
  const lowest = Math.min(first, ...levels);
  const extent = Math.max(first, ...levels) - lowest || 1;
  // Each line is a grid of its own, so the bars line up only if all figures take the same room.
  const largest = Math.max(Math.abs(first), ...levels.map(Math.abs), extent);
  const minWidth = `${signed(largest / 10 ** decimals, decimals).length}ch`;

  function cells({ name, note }, from, to, figure) {
    const style = {
      left: `${(100 * (Math.min(from, to) - lowest)) / extent}%`,
      width: `${(100 * Math.abs(to - from)) / extent}%`,
    };
    return [
      html("span", { class: "name" }, name, note && html("small", {}, ` ${note}`)),
      html("span", { class: "lane" }, from !== undefined && html("i", { style })),
      html("span", { class: "figure", style: { minWidth } }, figure + suffix),
    ];
  }

  // Only the main lines have a bar.
  function row(line, from, to) {
    const attributes = { class: `line ${line.isShift ? "shift" : direction(line.units)}` };
    const content = cells(line, from, to, signed(line.units / 10 ** decimals, decimals));
    if (!line.parts?.length && !line.more) return html("div", attributes, content);
    const key = `${from === undefined ? "field" : "group"} ${line.name}`; // Both may be called Location.
    const parts = [line.parts?.map((part) => row(part)), line.more && hint(line.more)];
    const summary = html("summary", { ...attributes, "data-key": key }, content);
    return html("details", {}, summary, html("div", { class: "parts" }, parts));
  }

  const total = (name, level) =>
    html("div", { class: "line total" }, cells({ name }, level, level, amount(level / 10 ** decimals, decimals)));
  return html(
    "div",
    { id: "lines" },
    total(card.schema.listings ? "A typical listing" : "A typical row", first),
    shift && row(shift),
    lines.map((line, index) => row(line, levels[index], levels[index + 1])),
    total(title, last),
  );
}

function levelsFrom(first, lines) {
  const levels = [first];
  for (const line of lines) levels.push(levels.at(-1) + line.units);
  return levels;
}

function linesOf(card, { groups, contributions }, total, perWhole) {
  // A line for each of the parts, whose units add up to the whole.
  function divided(parts, whole, lineOf) {
    const amounts = parts.map((part) => part.amount * perWhole);
    return apportion(amounts, whole).map((units, index) => ({ ...lineOf(parts[index], units), units }));
  }

  const ofField = (contribution, units) => ({
    name: titleOf(card, contribution.field),
    note: noteOn(contribution),
    parts: divided(contribution.items ?? [], units, (item) => ({ name: itemName(item) })),
    more: contribution.fields && `Not given: ${contribution.fields.map((name) => titleOf(card, name)).join(" · ")}`,
  });

  function ofGroup({ group, own }, units) {
    const parts = divided(own, units, ofField);
    if (group === NOT_GIVEN) return { ...parts[0], name: "with only these details known", note: "", isShift: true };
    const name = card.schema.listings ? GROUP_TITLES[group] : parts[0].name;
    if (parts.length === 1 && (parts[0].name === name || group === "other")) return parts[0];
    const names = parts.slice(0, MAX_NAMED).map((part) => part.name.toLowerCase());
    const note = parts.length === 1 && parts[0].note ? `${names[0]}: ${parts[0].note}` : names.join(", ");
    return { name, note, parts };
  }

  // What was not given is no reason for a price. It leaves its group, and moves the point that the bars start from.
  const ranked = [...groups, { group: NOT_GIVEN }]
    .map(({ group, fields }) => {
      const own = contributions.filter(({ field }) => (field === NOT_GIVEN ? !fields : fields?.includes(field)));
      return { group, own, amount: sum(own.map((line) => line.amount)) };
    })
    .filter(({ own }) => own.length)
    .sort((one, other) => Math.abs(other.amount) - Math.abs(one.amount));
  return divided(ranked, total, ofGroup);
}

function grouped(lines) {
  if (lines.length <= MAIN_LINES + 1) return lines;
  const parts = lines.slice(MAIN_LINES);
  const others = {
    name: "All others",
    note: counted(parts.length, "line"),
    units: sum(parts.map((part) => part.units)),
    parts,
  };
  return [...lines.slice(0, MAIN_LINES), others];
}

const itemName = ({ name, present }) => (present === false ? `no ${name}` : name);

function noteOn({ field, value, typical, items }) {
  if (items) return items.slice(0, -1).slice(0, MAX_NAMED).map(itemName).join(", ");
  if (typical !== undefined && typical !== value)
    return `${value}, against a typical ${Number(typical.toPrecision(TYPICAL_DIGITS))}`;
  return field === "location" || typeof value === "object" ? "" : valueText(value);
}

$("target").onchange = () => edit({ target: $("target").value });
