// Figures and names, as a person reads them.

import { rounded, toUnits } from "./rounding.js";

export const CENT_DECIMALS = 2;
const WHOLE_FROM = 100; // Cents of more than this are noise.
const MIN_DIGITS = 3;
const MAX_DECIMALS = 12;
const FACTOR_DECIMALS = 2;

// As the service's sentences call them. In any other table than listings, each column is a group.
export const GROUP_TITLES = {
  place: "Location",
  size: "Size",
  kind: "Type",
  amenities: "Amenities",
  description: "Wording",
  ratings: "Ratings",
  terms: "Booking terms",
  other: "Other details",
};
export const RULE_TITLES = {
  adjustments: "Dates that you raise or lower",
  last_minute: "Last-minute discount",
  min_price: "Your lowest price",
  max_price: "Your highest price",
  round_to: "Rounding",
  date_prices: "Your own price",
  weekly_discount: "Weekly discount",
  monthly_discount: "Monthly discount",
  stay_fee: "Fee for the stay",
};

// As many decimals as suit a whole. Its parts get the same, so that a column lines up.
export function decimalsFor(whole) {
  const size = Math.abs(whole);
  if (size >= WHOLE_FROM) return 0;
  if (size >= 1 || size === 0) return CENT_DECIMALS;
  return Math.min(MIN_DIGITS - 1 - Math.floor(Math.log10(size)), MAX_DECIMALS);
}

export function amount(value, decimals = decimalsFor(value)) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return rounded(value, decimals).toLocaleString("en", digits).replace("-", "−");
}

export const money = (value, currency, decimals) => [amount(value, decimals), currency].filter(Boolean).join(" ");
export const exactMoney = (value, currency) => money(value, currency, Number.isInteger(value) ? 0 : CENT_DECIMALS);
export const factorsOf = (card) => (card.calendar.nightly ? ["season", "weekday", "event"] : ["season"]);
export const factorText = (factor) => `×\u00a0${amount(factor, FACTOR_DECIMALS)}`;
export const unitOf = (card) => [card.currency, card.schema.listings && "a night"].filter(Boolean).join(" ");
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Whether rounding moves a figure across a mark, or onto it.
export const roundsPast = (value, decimals, mark) =>
  Math.sign(rounded(value, decimals) - mark) !== Math.sign(value - mark);

// The ends of a range. They get their cents where 222 would be called under a range "from 222".
export function rangeEnds({ estimate, low, high }, asked) {
  const decimals = decimalsFor(estimate);
  const misleads = asked !== undefined && [low, high].some((end) => roundsPast(end, decimals, asked));
  return [low, high].map((end) => amount(end, misleads ? Math.max(decimals, CENT_DECIMALS) : decimals));
}

// Rounding must not turn a chance into a certainty.
export function percent(share) {
  const whole = toUnits(share, 2);
  if (whole === 100 && share < 1) return "over 99%";
  return whole === 0 && share > 0 ? "under 1%" : `${whole}%`;
}

export function signed(value, decimals) {
  const size = amount(Math.abs(value), decimals);
  if (size === amount(0, decimals)) return size;
  return (value < 0 ? "−" : "+") + size;
}

export function direction(value) {
  if (value === 0) return "level";
  return value < 0 ? "down" : "up";
}

export const titleOf = (card, name) => (Object.hasOwn(card.schema.titles, name) ? card.schema.titles[name] : name);

// A platform's labels may be codes, such as `super_strict_30`.
export function valueText(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return String(value).replaceAll("_", " ");
}
