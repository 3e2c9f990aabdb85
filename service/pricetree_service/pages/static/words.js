// Figures and names, as a person reads them.

import { rounded, toUnits } from "./rounding.js";

export const CENT_DECIMALS = 2;
const WHOLE_FROM = 100; // Cents of more than this are noise.
const MIN_DIGITS = 3;
const MAX_DECIMALS = 12;
const UP_TO_BILLIONS = /from (\d+) to \d+(?:,\d{3}){3,}/; // A limit that only guards the service.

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
export const unitOf = (card) => [card.currency, card.schema.listings && "a night"].filter(Boolean).join(" ");
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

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

export function valueText(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return String(value);
}

// A warning or a fault of the API, which names its field as a request does.
export function plainMessage(card, { field, code, message, value }) {
  if (code === "partial_list") return `${message.split(". ")[0]}.`; // The rest tells a program what to send.
  let alone = message.replace(/^changes\[\d+\]: /, "").replace("a finite number", "a number");
  if (!(value > 0)) alone = alone.replace(UP_TO_BILLIONS, "of $1 or more");
  if (field === "location") return alone;
  // Without a field, it lists the fields to give.
  if (!field) return alone.replace(/(?<=(?:of:?|,) )\w+/g, (name) => titleOf(card, name));
  const pattern = field.replace(/[^\w\s]/g, "\\$&");
  return alone.replace(new RegExp(`(?<![\\w'])${pattern}(?!\\w)`), () => titleOf(card, field));
}
