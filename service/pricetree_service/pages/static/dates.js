// Dates as texts, YYYY-MM-DD. They are reckoned in UTC, where every day has 24 hours.

const DAY_MS = 24 * 60 * 60 * 1000;
const MONTH = /^(19|2\d)\d\d-(0[1-9]|1[0-2])$/;
export const YEAR_MONTHS = 12;
export const WEEK_DAYS = 7;

const isoText = (date) => date.toISOString().slice(0, 10);

export const isDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
export const monthOf = (date) => date.slice(0, 7);
export const addDays = (date, days) => isoText(new Date(Date.parse(date) + days * DAY_MS));
export const daysBetween = (first, last) => (Date.parse(last) - Date.parse(first)) / DAY_MS;
export const daysSinceMonday = (date) => (new Date(date).getUTCDay() + WEEK_DAYS - 1) % WEEK_DAYS;

export function addMonths(month, months) {
  const date = new Date(`${month}-01`);
  date.setUTCMonth(date.getUTCMonth() + months);
  return monthOf(isoText(date));
}

// The user's own.
export function today() {
  const now = new Date();
  return isoText(new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate())));
}

// The first of the twelve months on show: the one that was chosen, or else the stay's, or else this one.
export const firstMonth = (inputs) =>
  [inputs.from, monthOf(inputs.start)].find((month) => MONTH.test(month)) ?? monthOf(today());

function wording(parts) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...parts });
  return (date) => format.format(new Date(date));
}

export const monthText = wording({ month: "long", year: "numeric" });
export const dateText = wording({ day: "numeric", month: "short", year: "numeric" });
export const shortDayText = wording({ weekday: "short", day: "numeric", month: "short" });
export const dayText = wording({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
