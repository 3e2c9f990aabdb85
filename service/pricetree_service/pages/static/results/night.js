// One night of the calendar, opened: how its price comes about, and the price that the host sets for it.

import { addDays, dayText, daysBetween } from "../dates.js";
import { $, figureCell, fill, html, linkButton, listRow, setValue } from "../dom.js";
import { drawAnswer, markControl } from "../state/faults.js";
import { priceHint } from "../messages.js";
import { readDatePrices } from "../state/requests.js";
import { edit, show, state, type } from "../state/state.js";
import { dayButton, heldMonths, openNight } from "./calendar.js";
import { RULE_TITLES, amount, exactMoney, factorText, factorsOf, money } from "../words.js";

// These set a price whatever came before. The factor of any other rule includes those of the earlier ones.
const FIXING_RULES = ["min_price", "max_price", "date_prices"];

export function drawNight({ card, inputs, year }) {
  if (!card.calendar) return;
  const prices = readDatePrices(card, inputs);
  fill($("date-prices"), prices.size > 0 && ownPrices(card, prices));

  const date = state.focusedDate;
  const night = state.showsNight && year.value?.nights.find((one) => one.date === date);
  $("night").hidden = !night;
  if (!night) return;
  fill($("night-title"), dayText(date));
  drawAnswer($("night-price"), card, year, ({ base }) => reckoning(card, night, base));
  const typed = inputs.datePrices.get(date) ?? "";
  setValue($("date-price"), typed);
  markControl($("date-price"), typed.trim() && !prices.has(date) && !state.isTyping && priceHint(card));
  $("reset-night").hidden = !typed;
  $("last-night").hidden = !inputs.start || date < inputs.start;
}

function reckoning(card, { estimate, low, high, factors, rule }, base) {
  const terms = factorsOf(card).map((name) => ` ${factorText(factors[name])} ${name}`);
  const cause = FIXING_RULES.includes(rule) ? RULE_TITLES[rule].toLowerCase() : "your rules";
  if (rule) terms.push(` ${factorText(factors.rule)} ${cause}`);
  return [
    html("b", {}, money(estimate, card.currency)),
    low < high && html("small", {}, ` from ${amount(low)} to ${amount(high)}`),
    html("span", { class: "below" }, `Typical night ${amount(base)}`, terms),
  ];
}

function ownPrices(card, prices) {
  const row = (date) =>
    listRow(
      linkButton(dayText(date), () => openNight(date)),
      figureCell(exactMoney(prices.get(date), card.currency)),
      linkButton("Reset", () => reset(date), { "aria-label": `Reset ${dayText(date)}`, "data-key": date }),
    );
  const resetAll = linkButton("Reset all", () => edit({ datePrices: new Map() }));
  return [
    html("div", { class: "heading" }, html("h3", {}, "Nights that you have priced"), prices.size > 1 && resetAll),
    html("ul", { class: "rows" }, [...prices.keys()].sort().map(row)),
  ];
}

const withPrice = (date, text) => ({ datePrices: new Map(state.inputs.datePrices).set(date, text) });
const reset = (date) => edit(withPrice(date, ""));

function close() {
  dayButton(state.focusedDate).focus();
  show({ showsNight: false });
}

$("date-price").oninput = () => type(`on ${state.focusedDate}`, withPrice(state.focusedDate, $("date-price").value));
$("reset-night").onclick = () => {
  $("date-price").focus();
  reset(state.focusedDate);
};
$("first-night").onclick = () => {
  const { focusedDate, inputs } = state;
  edit({ ...heldMonths(), start: focusedDate, nights: inputs.nights.trim() || "1" });
};
$("last-night").onclick = () => {
  const departure = addDays(state.focusedDate, 1);
  edit({ nights: String(daysBetween(state.inputs.start, departure)) });
};
$("close-night").onclick = close;
$("year").onkeydown = (event) => {
  if (event.key === "Escape" && !$("night").hidden) close();
};
