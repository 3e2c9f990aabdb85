// The most similar training listings, numbered as on the map.

import { $, figureCell, fill, hint, html } from "../dom.js";
import { drawAnswer, hints } from "../state/faults.js";
import { amount, counted, decimalsFor, titleOf, valueText } from "../words.js";

const OWN_WARNINGS = ["long_stay_market", "few_comparables", "far_comparables", "unlike_comparables"];
const LISTING_LABELS = ["room_type", "property_type", "neighbourhood"];
const LISTING_TRAITS = {
  accommodates: (count) => counted(count, "guest"),
  bedrooms: (count) => counted(count, "bedroom"),
  bathrooms: (count) => counted(count, "bath"),
  minimum_nights: (count) => `minimum stay ${counted(count, "night")}`,
};

export function drawComparables({ card, explanation, comparables }) {
  const decimals = decimalsFor(explanation.value.price?.estimate ?? 0);
  drawAnswer($("comparables"), card, comparables, (answer) => {
    const rows = answer.comparables.map((comparable, index) => row(card, comparable, index + 1, decimals));
    return [html("ol", { class: "rows" }, rows), hints(card, answer.warnings, OWN_WARNINGS)];
  });
  if (!comparables) fill($("comparables"), hint("This version keeps single listings' prices private."));
}

function row(card, { traits, price, distance_km: distance }, number, decimals) {
  const { heading, details } = card.schema.listings ? listingWords(card, traits) : tableWords(card, traits);
  return html(
    "li",
    {},
    html("span", { class: "number", "aria-hidden": "true" }, String(number)),
    html("span", { class: "name" }, heading, html("small", { class: "below" }, details)),
    distance !== null && html("span", { class: "plain" }, `${distance.toFixed(1)} km`),
    figureCell(typeof price === "number" ? amount(price, decimals) : price),
  );
}

const named = (card, [name, value]) => `${titleOf(card, name)}: ${valueText(value)}`;

function listingWords(card, traits) {
  const counts = Object.entries(LISTING_TRAITS).filter(([name]) => name in traits);
  const isOwn = ([name]) => !Object.hasOwn(LISTING_TRAITS, name) && !LISTING_LABELS.includes(name);
  const own = Object.entries(traits).filter(isOwn);
  return {
    heading: [traits.room_type ?? traits.property_type, traits.neighbourhood].filter(Boolean).join(", "),
    details: [...counts.map(([name, words]) => words(traits[name])), ...own.map((one) => named(card, one))].join(", "),
  };
}

function tableWords(card, traits) {
  const [heading, ...others] = Object.entries(traits).map((trait) => named(card, trait));
  return { heading, details: others.join(", ") };
}
