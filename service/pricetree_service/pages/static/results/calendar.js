// The year as a calendar of prices. A click opens a night.

import {
  WEEK_DAYS,
  YEAR_MONTHS,
  addDays,
  addMonths,
  dayText,
  daysBetween,
  daysSinceMonday,
  firstMonth,
  monthOf,
  monthText,
  shortDayText,
} from "../dates.js";
import { $, fill, hint, html, linkButton } from "../dom.js";
import { drawAnswer, hints } from "../state/faults.js";
import { readDatePrices } from "../state/requests.js";
import { rounded } from "../rounding.js";
import { ruleFaultsExplain } from "../inputs/rules.js";
import { edit, show, state } from "../state/state.js";
import { amount, money } from "../words.js";

const WEEKDAYS = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];
const ARROW_DAYS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -WEEK_DAYS, ArrowDown: WEEK_DAYS };
const SHADE_FROM = [0.88, 1.03, 1.12, 1.25, 1.45]; // A night's price over the typical night's.
const MIN_EVENT_FACTOR = 1.05; // A smaller one is not worth a host's attention.
const COMPACT_FROM = 10_000; // Five digits do not fit a day's box.
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const KIND_WORDS = { event: "an event", own: "your own price", stay: "in the stay" };
const MAX_DEAREST = 4;
export const DATE_WARNINGS = ["outside_calendar", "no_dated_prices", "season_only"];

const isLong = (estimate) => rounded(estimate, 0) >= COMPACT_FROM;

let drawn = []; // What the days were last drawn from. There are too many to build at every keystroke.

export const dayButton = (date) => $("months").querySelector(`[data-key="${date}"]`);

// The patch that keeps the calendar from moving to a new stay's month.
export const heldMonths = () => ({ from: firstMonth(state.inputs) });

export function drawCalendar({ card, inputs, year, stay }) {
  $("calendar-card").hidden = !card.calendar;
  $("no-calendar").hidden = Boolean(card.calendar) || !card.schema.listings;
  if (!card.calendar) return;
  const first = firstMonth(inputs);
  fill($("months-shown"), `${monthText(first)} to ${monthText(addMonths(first, YEAR_MONTHS - 1))}`);
  $("event-legend").hidden = !card.calendar.nightly;
  fill($("typical-night"), year.value ? money(year.value.base, card.currency) : "night");
  fill($("date-warnings"), year.value && notes(card, year.value, first));

  const sources = [year, stay, state.focusedDate, state.showsNight];
  if (sources.every((source, index) => source === drawn[index])) return;
  drawn = sources;
  const marks = { stay: new Set(stay?.value?.nights.map(({ date }) => date)), own: readDatePrices(card, inputs) };
  const hasLongFigures = Boolean(year.value?.nights.some(({ estimate }) => isLong(estimate)));
  $("months").classList.toggle("roomy", hasLongFigures);
  drawAnswer($("months"), card, ruleFaultsExplain(year) ? undefined : year, (answer) => months(answer, marks));
  drawAnswer($("dearest"), card, year.value && year, dearest);
}

// At least a week apart, or all would be of one festival.
function dearest({ nights }) {
  const byPrice = nights.toSorted((one, other) => other.estimate - one.estimate);
  const median = byPrice[Math.floor(nights.length / 2)].estimate;
  const peaks = [];
  for (const night of byPrice) {
    const isNear = ({ date }) => Math.abs(daysBetween(date, night.date)) < WEEK_DAYS;
    if (peaks.length < MAX_DEAREST && night.estimate > median && !peaks.some(isNear)) peaks.push(night);
  }
  const link = ({ date, estimate }) =>
    linkButton([shortDayText(date), " ", html("b", {}, amount(estimate))], () => openNight(date), { "data-key": date });
  return peaks.length > 0 && [html("span", {}, "Dearest nights"), peaks.map(link)];
}

function notes(card, { warnings }, first) {
  const learnt = monthOf(card.calendar.first_date);
  const isAway = learnt !== first && warnings.some(({ code }) => code === "outside_calendar");
  const showLearnt = linkButton("Show the year that it learnt", () => edit({ from: learnt }));
  return [hints(card, warnings, DATE_WARNINGS), isAway && hint(showLearnt)];
}

function months({ nights, base, currency }, marks) {
  // One day is a stop for the Tab key, and the arrows reach the others.
  const stop = nights.find(({ date }) => date === state.focusedDate) ?? nights[0];

  function day({ date, estimate, low, high, factors }) {
    const is = { event: factors.event >= MIN_EVENT_FACTOR, own: marks.own.has(date), stay: marks.stay.has(date) };
    const kinds = Object.keys(is).filter((kind) => is[kind]);
    const shade = SHADE_FROM.filter((ratio) => estimate >= ratio * base).length;
    const prices = `${money(estimate, currency)}, from ${amount(low)} to ${amount(high)}`;
    const label = [`${dayText(date)}: ${prices}`, ...kinds.map((kind) => KIND_WORDS[kind])].join(", ");
    const attributes = {
      type: "button",
      class: [`shade-${shade}`, ...kinds].join(" "),
      "data-key": date,
      "aria-label": label,
      "aria-expanded": String(state.showsNight && date === state.focusedDate),
      title: label,
      tabindex: date === stop.date ? 0 : -1,
      style: { gridColumn: daysSinceMonday(date) + 1 },
    };
    const figure = isLong(estimate) ? COMPACT.format(estimate) : String(rounded(estimate, 0));
    return html("button", attributes, html("small", {}, String(Number(date.slice(-2)))), figure);
  }

  return [...Map.groupBy(nights, ({ date }) => monthOf(date))].map(([month, ofMonth]) =>
    html(
      "div",
      { class: "month", role: "group", "aria-label": monthText(month) },
      html("h3", {}, monthText(month)),
      WEEKDAYS.map((name) => html("span", { "aria-hidden": "true" }, name)),
      ofMonth.map(day),
    ),
  );
}

// From a list, the night may be out of sight, or in another year.
export function openNight(date) {
  const opened = { focusedDate: date, showsNight: true };
  if (dayButton(date)) show(opened);
  else edit({ from: monthOf(date) }, opened);
  dayButton(date)?.focus({ preventScroll: true });
  const month = dayButton(date)?.parentElement ?? $("months").firstChild;
  if (month) $("months").scrollLeft = month.offsetLeft - $("months").firstChild.offsetLeft; // On a phone's strip.
  (dayButton(date) ?? month)?.scrollIntoView({ block: "nearest" });
  $("night").scrollIntoView({ block: "nearest" });
}

// By as much as is in sight: a year, or on a phone one month of the strip.
function turn(way) {
  const strip = $("months");
  const hiddenWidth = strip.scrollWidth - strip.clientWidth;
  const monthWidth = strip.scrollWidth / YEAR_MONTHS;
  const room = way > 0 ? hiddenWidth - strip.scrollLeft : strip.scrollLeft;
  if (room > monthWidth / 2) strip.scrollBy(way * monthWidth, 0);
  else edit({ from: addMonths(firstMonth(state.inputs), hiddenWidth > 0 ? way : way * YEAR_MONTHS) });
}

$("months").onclick = (event) => {
  const date = event.target.closest(".month [data-key]")?.dataset.key;
  if (date) openNight(date);
};
$("months").onkeydown = (event) => {
  const date = event.target.dataset.key;
  if (!event.target.closest(".month") || !(event.key in ARROW_DAYS) || event.altKey) return;
  event.preventDefault();
  const focusedDate = addDays(date, ARROW_DAYS[event.key]);
  const next = dayButton(focusedDate);
  if (!next) return;
  next.focus();
  show({ focusedDate });
};
$("earlier").onclick = () => turn(-1);
$("later").onclick = () => turn(1);
