// The service's warnings and faults in a host's words. Its own are for whoever writes a request.

import { dateText } from "./dates.js";
import { AMBIGUOUS_COMMA } from "./numbers.js";
import { titleOf, valueText } from "./words.js";

const POSITION = ["latitude", "longitude"];
const TERM_PRICES = ["price", "base_price", "min_price", "max_price", "stay_fee"];
const MIN_ABSURD = 1e9; // A limit from here on only guards the service.
const QUOTE_OR_NAME = /(?<!\w)(['"]).*?\1(?!\w)|\b[a-z]\w*_\w+/g;

const PLAIN_TERMS = [
  [/^changes\[\d+\]: /, ""],
  [/from (\d+) to \d+(?:,\d{3}){3,}/, "of $1 or more"],
  ["a finite number", "a number"],
  ["true or false", "yes or no"],
  ["The model does not", "This version does not"],
  ["know amenities", "know the amenity"],
  ["training saw", "this version has seen"],
  ["training listing", "listing of this market"],
  ["is interpolated", "is a guess"],
];
const BY_CODE = {
  outside_market: "This position is far outside the market. Check the minus signs, and that the two are not swapped.",
  no_usable_field: "This version knows none of what is given. Fill in another field.",
  dates_only: "This version knows only how prices change by date. Give your own price, and start from it below.",
};

const A_DATE = "Give a day, a month and a year.";
const A_DISCOUNT = "Give a percentage from 0 to below 100, such as 10.";
// By a fault's code, and the last name of its field.
const OF_A_STAY = {
  invalid_value: {
    start: A_DATE,
    as_of: A_DATE,
    from: A_DATE,
    to: A_DATE,
    weekly_discount: A_DISCOUNT,
    monthly_discount: A_DISCOUNT,
    discount: A_DISCOUNT,
    factor: "Give a percentage, such as 30. To lower a price, it must be below 100.",
    within_days: "Give a whole number of days, such as 3.",
    round_to: "Give an amount such as 1, 5 or 10.",
  },
  conflict: {
    min_price: "It is above your highest price.",
    round_to: "No multiple of it lies between your lowest and your highest price.",
    to: "Its last night is before its first.",
    within_days: "Another discount is for as many days.",
  },
};

// The fields that a fault is about. The API names only one coordinate for a fault of the pair.
export function fieldsAtFault({ field, code }) {
  if (code === "outside_market") return POSITION;
  if (code === "half_a_position") return POSITION.filter((name) => name !== field);
  return [field];
}

export const priceHint = ({ currency }) => `Give a price ${currency ? `in ${currency}` : "in digits"}, such as 250.`;

export const plainMessage = (card, fault) => ownWords(card, fault) ?? reworded(card, fault);

function ownWords(card, fault) {
  const { field, code, value } = fault;
  if (code === "half_a_position") return `Give the ${fieldsAtFault(fault)} too, or click the map.`;
  if (code === "may_look_fairer") return looksFairer(card, fault);
  if (typeof value === "string" && AMBIGUOUS_COMMA.test(value))
    return `${value} can be read in two ways. Write ${value.replace(",", "")} or ${value.replace(",", ".")}.`;
  if (!card.schema.listings) return BY_CODE[code];
  if (code === "no_change" && field !== "amenities")
    return `“${titleOf(card, field)}” is given too, and says otherwise. Change that as well.`;
  if (value >= MIN_ABSURD) return "This number is too large.";
  const name = field?.split(".").at(-1);
  if (code === "invalid_value" && TERM_PRICES.includes(name)) return priceHint(card);
  return BY_CODE[code] ?? OF_A_STAY[code]?.[name];
}

function looksFairer(card, { message }) {
  const noun = card.schema.listings ? "home is already listed here" : "row is among those that this version knows";
  const finding = `If this ${noun}, the estimate has learnt from it, and it looks fairer than it is.`;
  const idsHelp = card.schema.listings && message.startsWith("Without");
  return idsHelp ? `${finding} Its listing's or host's ID prevents that.` : finding;
}

// A message begins with its field, and may name others. What the user typed is quoted, and is no field.
function reworded(card, { field, code, message }) {
  let text = PLAIN_TERMS.reduce((plain, [term, words]) => plain.replace(term, words), message);
  if (field === "start") text = text.replace(/\d{4}-\d\d-\d\d/g, dateText);
  if (text.startsWith(`${field} `)) {
    const title = card.calendar && field === "nights" ? "Nights" : titleOf(card, field);
    text = title + text.slice(field.length);
  }
  return text.replace(QUOTE_OR_NAME, (found, quote) => {
    if (!quote) return `“${titleOf(card, found)}”`;
    return code === "unseen_value" ? valueText(found) : found;
  });
}
