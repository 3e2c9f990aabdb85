// The service's faults and warnings, for a host. Those whose message is for whoever writes a request are worded here,
// from their code and field.

import { dateText } from "./dates.js";
import { AMBIGUOUS_COMMA } from "./numbers.js";
import { titleOf, valueText } from "./words.js";

const POSITION = ["latitude", "longitude"];
const TERM_PRICES = ["price", "base_price", "min_price", "max_price", "stay_fee"];
const MIN_ABSURD = 1e9; // A limit from here on only guards the service.

const BY_CODE = {
  outside_market: "This position is far outside the market. Check the minus signs, and that the two are not swapped.",
  no_usable_field: "This version knows none of what is given. Fill in another field.",
  dates_only: "This version knows only how prices change by date. Give your own price, and start from it below.",
};
const OF_OTHER_DATES = {
  outside_calendar: "For other dates it repeats that year, with a wider range. Events may have moved.",
  no_dated_prices: "Some of these nights are at a time of year that it has none for, so their season is a guess.",
};

const A_DATE = "Give a day, a month and a year.";
const A_DISCOUNT = "Give a percentage from 0 to below 100, such as 10.";
// By a fault's code, and the last name of its field.
const OF_A_STAY = {
  invalid_value: {
    nights: "Give a whole number of nights, for two years at most.",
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

export function plainMessage(card, fault) {
  const { field, code, value } = fault;
  if (typeof value === "string" && AMBIGUOUS_COMMA.test(value))
    return `${value} can be read in two ways. Write ${value.replace(",", "")} or ${value.replace(",", ".")}.`;
  if (code === "unseen_value") return valueText(fault.message); // It quotes a label, which the form shows with spaces.
  const invalid = code === "invalid_value" && card.schema.fields.find(({ name }) => name === field);
  const ofField = invalid && `${titleOf(card, field)} must be ${expected(invalid, value)}.`;
  return ofField || (card.schema.listings && ofListing(card, fault)) || BY_CODE[code] || fault.message;
}

function expected({ kind, spelling, whole, minimum, maximum }, value) {
  if (kind === "flag") return "yes or no";
  if (kind !== "number") return kind === "label" ? "one of its list" : "shorter";
  if (spelling === "date") return "a date, such as 2027-12-31";
  const number = whole ? "a whole number" : "a number";
  if (maximum < MIN_ABSURD) return `${number} from ${minimum} to ${maximum.toLocaleString("en")}`;
  if (value > maximum) return "smaller";
  return minimum > -MIN_ABSURD ? `${number} of ${minimum} or more` : number;
}

function ofListing(card, fault) {
  const { field, code, value } = fault;
  if (code === "half_a_position") return `Give the ${fieldsAtFault(fault)} too.`;
  if (code === "no_change" && field !== "amenities")
    return `“${titleOf(card, field)}” is given too, and says otherwise. Change that as well.`;
  if (code in OF_OTHER_DATES) {
    const { first_date: first, last_date: last } = card.calendar;
    return `This version has prices from ${dateText(first)} to ${dateText(last)}. ${OF_OTHER_DATES[code]}`;
  }
  if (value >= MIN_ABSURD) return "This number is too large.";
  const name = field?.split(".").at(-1);
  return code === "invalid_value" && TERM_PRICES.includes(name) ? priceHint(card) : OF_A_STAY[code]?.[name];
}
