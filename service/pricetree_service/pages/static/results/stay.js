// A stay's total, with all that makes it up.

import { DATE_WARNINGS } from "./calendar.js";
import { addDays, dayText } from "../dates.js";
import { $, fill, html } from "../dom.js";
import { drawAnswer } from "../state/faults.js";
import { plainMessage } from "../messages.js";
import { readNightTerms } from "../state/requests.js";
import { ruleFaultsExplain } from "../inputs/rules.js";
import {
  CENT_DECIMALS,
  RULE_TITLES,
  amount,
  counted,
  exactMoney,
  factorText,
  factorsOf,
  money,
  signed,
} from "../words.js";

const NO_STAY = "For a stay's total, give its first night and its length, or click them in the calendar.";

export function drawStay({ card, inputs, stay }) {
  if (!card.calendar) return;
  const { rules } = readNightTerms(card, inputs);
  drawAnswer($("stay"), card, ruleFaultsExplain(stay) ? undefined : stay, (answer) => bill(card, answer, rules));
  if (!stay) fill($("stay"), html("p", { class: "hint" }, NO_STAY));
}

// To the cent, since a total is for quoting to a guest.
const cents = (value) => amount(value, CENT_DECIMALS);
const figureOf = (item) => (item.item === "nights" ? cents(item.amount) : signed(item.amount, CENT_DECIMALS));

// What a rule did. A night names only its last rule, so the host's own prices may hide how many a limit moved.
function itemText(item, nights, rules) {
  const countOf = (rule) => nights.filter((night) => night.rule === rule).length;
  const ruled = counted(countOf(item), "night");
  const limited = countOf("date_prices") ? "Nights" : ruled;
  if (item === "nights") return counted(nights.length, "night");
  if (item === "date_prices") return `${ruled} at your own price`;
  if (item === "min_price" && rules.min_price) return `${limited} raised to ${exactMoney(rules.min_price)}`;
  if (item === "max_price" && rules.max_price) return `${limited} lowered to ${exactMoney(rules.max_price)}`;
  return RULE_TITLES[item];
}

function bill(card, { nights, items, total, total_low: low, total_high: high, currency, warnings }, rules) {
  const line = (name, figure, kind) =>
    html("li", { class: kind }, html("span", { class: "name" }, name), html("b", { class: "figure" }, figure));
  const spread = `With every night at the bottom of its range, ${amount(low)}; at the top, ${amount(high)}.`;
  const effective = items.filter((item) => item.amount !== 0);
  const ofDates = warnings.filter(({ code }) => DATE_WARNINGS.includes(code));
  return [
    html("h3", {}, `Arrive ${dayText(nights[0].date)}, leave ${dayText(addDays(nights.at(-1).date, 1))}`),
    html(
      "ul",
      { class: "rows" },
      effective.map((item) => line(itemText(item.item, nights, rules), figureOf(item))),
      line("Total", html("span", { id: "total" }, money(total, currency, CENT_DECIMALS)), "total"),
    ),
    low < high && html("p", { class: "hint" }, spread),
    ofDates.map((warning) => html("p", { class: "hint" }, plainMessage(card, warning))),
    html("details", {}, html("summary", { "data-key": "nights" }, "Night by night"), nightTable(card, nights)),
  ];
}

function nightTable(card, nights) {
  const known = factorsOf(card);
  const headings = ["night", ...known, "price"].map((name) => html("th", { scope: "col" }, name));
  const row = ({ date, estimate, factors, rule }) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, dayText(date)),
      known.map((name) => html("td", {}, factorText(factors[name]))),
      html("td", {}, cents(estimate), rule && html("small", { class: "below" }, RULE_TITLES[rule])),
    );
  return html("table", {}, html("tr", {}, headings), nights.map(row));
}
