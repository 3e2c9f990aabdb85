// The year as a calendar of prices. Two clicks choose a stay's first and last night.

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
} from "../dates.js";
import { $, fill, html, linkButton } from "../dom.js";
import { drawAnswer } from "../state/faults.js";
import { rounded } from "../rounding.js";
import { edit, show, state } from "../state/state.js";
import { stayFaultsExplain } from "./stay.js";
import { amount, money } from "../words.js";

const WEEKDAYS = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];
const ARROW_DAYS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -WEEK_DAYS, ArrowDown: WEEK_DAYS };
const SHADE_FROM = [0.88, 1.03, 1.12, 1.25, 1.45]; // A night's price over the typical night's.
const MIN_EVENT_FACTOR = 1.05; // A smaller one is not worth a host's attention.
const COMPACT_FROM = 10_000; // Five digits do not fit a day's box.
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const DATE_WARNINGS = ["outside_calendar", "no_dated_prices", "season_only"];

const isLong = (estimate) => rounded(estimate, 0) >= COMPACT_FROM;

let drawn = []; // What the days were last drawn from. There are too many to build at every keystroke.

export function drawCalendar({ card, inputs, year, stay }) {
  $("calendar-card").hidden = !card.calendar;
  $("no-calendar").hidden = Boolean(card.calendar) || !card.schema.listings;
  if (!card.calendar) return;
  const first = firstMonth(inputs);
  fill($("months-shown"), `${monthText(first)} to ${monthText(addMonths(first, YEAR_MONTHS - 1))}`);
  fill($("calendar-notes"), year.value && notes(card, year.value, first));

  const sources = [year, stay, state.focusedDate];
  if (sources.every((source, index) => source === drawn[index])) return;
  drawn = sources;
  const chosen = new Set(stay?.value?.nights.map(({ date }) => date));
  const hasLongFigures = Boolean(year.value?.nights.some(({ estimate }) => isLong(estimate)));
  $("months").classList.toggle("roomy", hasLongFigures);
  drawAnswer($("months"), card, stayFaultsExplain(year) ? undefined : year, (answer) => months(answer, chosen));
}

function notes(card, { warnings, base, currency }, first) {
  const learnt = monthOf(card.calendar.first_date);
  const shades = SHADE_FROM.map((_, index) => html("i", { class: `shade-${index + 1}` }));
  return [
    html(
      "p",
      { class: "hint legend" },
      html(
        "span",
        {},
        "Cheaper ",
        html("i", { class: "shade-0" }),
        shades,
        ` dearer than the typical ${money(base, currency)}`,
      ),
      card.calendar.nightly && html("span", {}, html("i", { class: "event" }), " An event or a holiday"),
    ),
    warnings
      .filter(({ code }) => DATE_WARNINGS.includes(code))
      .map(({ code, message }) =>
        html(
          "p",
          { class: "hint" },
          message,
          " ",
          code === "outside_calendar" &&
            learnt !== first &&
            linkButton("Show the year that it learnt", () => edit({ from: learnt })),
        ),
      ),
  ];
}

function months({ nights, base, currency }, chosen) {
  // One day is a stop for the Tab key, and the arrows reach the others.
  const stop = nights.find(({ date }) => date === state.focusedDate) ?? nights[0];

  function day({ date, estimate, low, high, factors }) {
    const isEvent = factors.event >= MIN_EVENT_FACTOR;
    const shade = SHADE_FROM.filter((ratio) => estimate >= ratio * base).length;
    const prices = `${money(estimate, currency)}, from ${amount(low)} to ${amount(high)}`;
    const label = `${dayText(date)}: ${prices}${isEvent ? ", an event" : ""}`;
    const attributes = {
      type: "button",
      class: `shade-${shade}${isEvent ? " event" : ""}`,
      "data-key": date,
      "aria-label": label,
      "aria-pressed": String(chosen.has(date)),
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

function pick(date) {
  const { inputs, isPickingStay } = state;
  const from = firstMonth(inputs); // Held, or the calendar would move to the stay's month.
  if (isPickingStay && inputs.start && date >= inputs.start) {
    edit({ from, nights: String(daysBetween(inputs.start, date) + 1) }, { isPickingStay: false, focusedDate: date });
  } else {
    edit({ from, start: date, nights: "1" }, { isPickingStay: true, focusedDate: date });
  }
}

$("months").onclick = (event) => {
  const date = event.target.closest("[data-key]")?.dataset.key;
  if (date) pick(date);
};
$("months").onkeydown = (event) => {
  const date = event.target.dataset.key;
  if (!date || !(event.key in ARROW_DAYS) || event.altKey) return;
  event.preventDefault();
  const focusedDate = addDays(date, ARROW_DAYS[event.key]);
  const next = $("months").querySelector(`[data-key="${focusedDate}"]`);
  if (!next) return;
  next.focus();
  show({ focusedDate });
};
$("earlier").onclick = () => edit({ from: addMonths(firstMonth(state.inputs), -YEAR_MONTHS) });
$("later").onclick = () => edit({ from: addMonths(firstMonth(state.inputs), YEAR_MONTHS) });
