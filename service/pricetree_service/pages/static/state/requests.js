// From what was typed to the bodies of requests.

import { isDate, today } from "../dates.js";
import { amenitiesIn, isAmenities, labelsOf } from "./labels.js";
import { readNumber, readPrice, readShare } from "../numbers.js";
import { moveToNeighbourhood } from "../inputs/place.js";
import { valueText } from "../words.js";

const MAX_SUGGESTED_NUMBERS = 3;
const MAX_TRIED_AMENITIES = 190; // With the numbers, within what one request may hold. The commonest add least.
const MIN_PRICE = 0.01;
const MAX_PRICE = 1e12;

// The form has these, and nothing else is ever sent. Ids are no features, but keep a host's own prices out.
export const formFields = (card) =>
  card.schema.fields.filter(
    (field) => card.features.includes(field.name) || (card.schema.listings && field.kind === "key"),
  );

export const changeableFields = (card) =>
  formFields(card).filter((field) => !field.role && (field.kind !== "tags" || isAmenities(field)));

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

export function readChange(view, field, text) {
  const labels = labelsOf(view.card, field.name);
  if (isAmenities(field)) return { add_amenities: amenitiesIn(field, labels, text) };
  const value = labels.find((label) => valueText(label) === text) ?? readValue(field, text);
  const movesPin = field.name === "neighbourhood" && "latitude" in view.listing;
  return { ...(movesPin && moveToNeighbourhood(view, text)), [field.name]: value };
}

// One more of what can be counted, and each amenity that is not ticked.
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

// Only those that are prices. One that the service refused would take away the calendar in which it is being typed.
export function readDatePrices(card, inputs) {
  const pairs = [...inputs.datePrices].map(([date, text]) => [date, readPrice(card, text)]);
  const isPrice = (price) => typeof price === "number" && price >= MIN_PRICE && price <= MAX_PRICE;
  return new Map(pairs.filter(([date, price]) => isDate(date) && isPrice(price)));
}

function readAdjustment(entry) {
  const share = readShare(entry.get("by") ?? "");
  const sign = entry.get("way") === "down" ? -1 : 1;
  return {
    from: entry.get("from"),
    to: entry.get("to"),
    factor: typeof share === "number" ? 1 + sign * share : share,
    weekdays: entry.has("on") ? entry.getAll("on") : undefined,
    replaces_event: entry.has("instead"),
  };
}

const readLastMinute = (entry) => ({
  within_days: readNumber(entry.get("days") ?? ""),
  discount: readShare(entry.get("by") ?? ""),
});

// The part of a calendar request that sets each night's price.
export function readNightTerms(card, inputs) {
  const entriesOf = (list, read) => (list.length ? list.map((entry) => read(new URLSearchParams(entry))) : "");
  const datePrices = readDatePrices(card, inputs);
  const rules = withoutBlanks([
    ["adjustments", entriesOf(inputs.adjustments, readAdjustment)],
    ["last_minute", entriesOf(inputs.last_minute, readLastMinute)],
    ["as_of", inputs.last_minute.length ? inputs.as_of || today() : ""],
    ...["min_price", "max_price", "round_to"].map((name) => [name, readPrice(card, inputs[name])]),
    ["date_prices", datePrices.size ? Object.fromEntries(datePrices) : ""],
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
