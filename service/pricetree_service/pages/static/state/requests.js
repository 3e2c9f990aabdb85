// From what was typed to the bodies of requests.

import { readNumber, readPrice, readShare } from "../numbers.js";
import { moveToNeighbourhood } from "../inputs/place.js";

const MAX_SUGGESTED_NUMBERS = 3;
const MAX_TRIED_AMENITIES = 40; // The commonest. What the rare ones add is less sure.

// The form has these, and nothing else is ever sent. Ids are no features, but keep a host's own prices out.
export const formFields = (card) =>
  card.schema.fields.filter(
    (field) => card.features.includes(field.name) || (card.schema.listings && field.kind === "key"),
  );

export const isAmenities = (field) => field.name === "amenities" && field.kind === "tags";

export const changeableFields = (card) =>
  formFields(card).filter((field) => !field.role && (field.kind !== "tags" || isAmenities(field)));

export const labelsOf = (card, name) => (Object.hasOwn(card.labels, name) ? card.labels[name] : []);

function readValue(field, typed) {
  if (field.kind === "number") return readNumber(typed);
  const text = typed.trim();
  return field.kind === "flag" && ["true", "false"].includes(text) ? text === "true" : text;
}

// As an object, so that no stored version takes the others for lacking.
function readTags(name, inputs) {
  const ticked = inputs.tags.get(name) ?? [];
  if (!ticked.length) return "";
  return Object.fromEntries(ticked.map((tag) => [tag, true]));
}

const withoutBlanks = (pairs) => Object.fromEntries(pairs.filter(([, value]) => value !== ""));

export function readListing(card, inputs) {
  const valueOf = (field) =>
    field.kind === "tags" ? readTags(field.name, inputs) : readValue(field, inputs.texts.get(field.name) ?? "");
  return withoutBlanks(formFields(card).map((field) => [field.name, valueOf(field)]));
}

export function readChange(field, text, listing, places) {
  if (isAmenities(field)) return { add_amenities: [text] };
  const change = { [field.name]: readValue(field, text) };
  const movesPin = field.name === "neighbourhood" && "latitude" in listing;
  return movesPin ? { ...change, ...moveToNeighbourhood(places, listing, text) } : change;
}

// One more of what can be counted, and each common amenity that is not ticked.
export function suggestedChanges(card, listing, inputs) {
  const canGrow = ({ name, kind, maximum }) =>
    kind === "number" && Number.isFinite(listing[name]) && listing[name] + 1 <= maximum;
  const fields = changeableFields(card);
  const numbers = fields.filter(canGrow).filter((field) => field.short || !card.schema.listings);
  const amenities = fields.some(isAmenities) ? card.labels.amenities.slice(0, MAX_TRIED_AMENITIES) : [];
  const ticked = inputs.tags.get("amenities") ?? [];
  return [
    ...numbers.slice(0, MAX_SUGGESTED_NUMBERS).map(({ name }) => ({ [name]: oneMore(listing[name]) })),
    ...amenities.filter((tag) => !ticked.includes(tag)).map((tag) => ({ add_amenities: [tag] })),
  ];
}

const oneMore = (value) => Number((value + 1).toPrecision(15)); // In binary, 0.14 + 1 is not quite 1.14.

// The part of a calendar request that sets each night's price.
export function readNightTerms(card, inputs) {
  const datePrices = [...inputs.datePrices].map(([date, text]) => [date, readNumber(text)]);
  const rules = withoutBlanks([
    ["min_price", readPrice(card, inputs.min_price)],
    ["max_price", readPrice(card, inputs.max_price)],
    ["date_prices", datePrices.length ? Object.fromEntries(datePrices) : ""],
  ]);
  return withoutBlanks([
    ["base_price", inputs.own_base ? readPrice(card, inputs.price) : ""],
    ["rules", rules],
  ]);
}

export function readStay(card, inputs) {
  const terms = readNightTerms(card, inputs);
  const stayRules = withoutBlanks([
    ["weekly_discount", readShare(inputs.weekly_discount)],
    ["monthly_discount", readShare(inputs.monthly_discount)],
    ["stay_fee", readPrice(card, inputs.stay_fee)],
  ]);
  return { ...terms, start: inputs.start, nights: readNumber(inputs.nights), rules: { ...terms.rules, ...stayRules } };
}
