// The answer: the estimate, its range and its category.

import { dateText } from "../dates.js";
import { $, fill, hint, html } from "../dom.js";
import { drawAnswer, warningNotes } from "../state/faults.js";
import { fillExample } from "../inputs/form.js";
import { clamp } from "../rounding.js";
import { CENT_DECIMALS, amount, decimalsFor, percent, rangeEnds, roundsPast, titleOf, unitOf } from "../words.js";

const MAX_CHANCES = 4;
const RAIL_MARGIN = 0.15; // Of the range, on either side.
const RAIL_INSET = 0.03; // Leaves room for the word on a price that lies beyond the rail.

export function drawEstimate(view) {
  const { card, details, explanation, review } = view;
  $("answer-card").hidden = !details || Boolean(details.problem);
  $("updating").hidden = !(details?.isWaiting || explanation?.isWaiting);
  fill($("updating"), card ? "Updating…" : `Loading ${view.inputs.model}…`);
  drawAnswer($("answer"), card, explanation, (answer) => figures(card, answer, review));
  fill($("invitation"), card && !explanation && invitation(card));
}

function invitation(card) {
  const { listings, target } = card.schema;
  const title = listings ? "What should a night cost?" : `Predict ${titleOf(card, target.name)}`;
  return [
    html("h2", { class: "label" }, title),
    html("p", {}, "Fill in what you know. The more you give, the closer the answer."),
    html("button", { type: "button", onclick: fillExample }, "Show an example"),
  ];
}

function figures(card, { price, category, warnings }, review) {
  const asked = review?.isWaiting ? undefined : review?.value?.asking_price;
  return [
    price && [estimate(card, price), range(card, price, asked)],
    categoryOf(card, category),
    price && disagreement(card, price, category),
    warningNotes(card, warnings),
  ];
}

function estimate(card, price) {
  const title = card.schema.listings ? "Estimate" : `Estimated ${titleOf(card, card.schema.target.name)}`;
  const figure = [html("span", { id: "estimate" }, amount(price.estimate)), " ", html("small", {}, unitOf(card))];
  const asOf = card.prices_as_of && hint(`At the prices of ${dateText(card.prices_as_of)}`);
  return html("div", {}, html("h2", {}, title), html("p", { class: "big" }, figure), asOf);
}

function range(card, price, asked) {
  const { estimate: middle, low, high, coverage } = price;
  const margin = RAIL_MARGIN * (high - low) || 1;
  const along = (value) => clamp((value - low + margin) / (high - low + 2 * margin), RAIL_INSET, 1 - RAIL_INSET);
  const at = (value) => ({ left: `${100 * along(value)}%` });
  const [bottom, top] = rangeEnds(price, asked);
  return html(
    "div",
    { class: "range" },
    html("h2", {}, `${percent(coverage)} of such ${card.schema.listings ? "listings ask" : "rows have"}`),
    html(
      "div",
      { class: "rail", "aria-hidden": "true" },
      html("span", { style: { ...at(low), right: `${100 * (1 - along(high))}%` } }),
      html("i", { style: at(middle) }),
      asked !== undefined && html("b", { style: at(asked) }, "yours"),
    ),
    html("p", {}, html("b", {}, bottom), html("span", { class: "unseen" }, " to "), html("b", {}, top)),
  );
}

// What a band's name stands for. A cut is the top of its band, included.
function bandText(card, label) {
  const index = card.bands.indexOf(label);
  const bottom = card.cuts[index - 1];
  const top = card.cuts[index];
  const exact = (cut) => cut.toLocaleString("en", { maximumSignificantDigits: 8 });
  const ends = [bottom !== undefined && `over ${exact(bottom)}`, top !== undefined && `up to ${exact(top)}`];
  const limits = ends.filter(Boolean).join(", ");
  return limits && [limits, card.currency].filter(Boolean).join(" ");
}

function disagreement(card, { estimate: value }, { label }) {
  const ofEstimate = card.bands[card.cuts.filter((cut) => value > cut).length];
  const isAtCut = card.cuts.some((cut) => roundsPast(value, decimalsFor(value), cut));
  const notes = [
    isAtCut && `Before rounding, the estimate is ${amount(value, Math.max(decimalsFor(value), CENT_DECIMALS))}.`,
    ofEstimate !== label && `The estimate itself lies in “${ofEstimate}”. The band shown is predicted apart from it.`,
  ];
  return notes.filter(Boolean).map((text) => hint(text));
}

function categoryOf(card, { label, probabilities }) {
  const likeliest = Object.entries(probabilities)
    .sort((one, other) => other[1] - one[1])
    .slice(0, MAX_CHANCES);
  const chances = likeliest.map(([name, chance]) => `${percent(chance)} for “${name}”`);
  const title = card.algorithms.price ? "Band" : `Predicted ${titleOf(card, card.schema.target.name)}`;
  const name = [html("span", { id: "category" }, label), " ", html("small", {}, bandText(card, label))];
  return html("div", {}, html("h2", {}, title), html("p", { class: "label" }, name), hint(chances.join(", ")));
}
