// A stay's total, with all that makes it up.

import { DATE_WARNINGS } from "./calendar.js";
import { addDays, dayText } from "../dates.js";
import { $, figureCell, fill, hint, html, listRow } from "../dom.js";
import { drawAnswer, hints } from "../state/faults.js";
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

export function drawStay({ card, inputs, stay, stayByRules }) {
  if (!card.calendar) return;
  const terms = { ...readNightTerms(card, inputs).rules, limited: (stayByRules ?? stay)?.value?.nights };
  const answer = stay && { ...stay, isWaiting: stay.isWaiting || stayByRules?.isWaiting };
  drawAnswer($("stay"), card, ruleFaultsExplain(stay) ? undefined : answer, (value) => bill(card, value, terms));
  if (!stay) fill($("stay"), hint(NO_STAY));
}

// To the cent, since a total is for quoting to a guest.
const cents = (value) => amount(value, CENT_DECIMALS);
const figureOf = (item) => (item.item === "nights" ? cents(item.amount) : signed(item.amount, CENT_DECIMALS));

// What a rule did. The `limited` nights are the stay's before the host's own prices.
function itemText(item, nights, { min_price: lowest, max_price: highest, limited }) {
  const ruled = (among) => (among ? counted(among.filter(({ rule }) => rule === item).length, "night") : "Nights");
  if (item === "nights") return counted(nights.length, "night");
  if (item === "date_prices") return `${ruled(nights)} at your own price`;
  if (item === "min_price" && lowest) return `${ruled(limited)} raised to ${exactMoney(lowest)}`;
  if (item === "max_price" && highest) return `${ruled(limited)} lowered to ${exactMoney(highest)}`;
  return RULE_TITLES[item];
}

function bill(card, { nights, items, total, total_low: low, total_high: high, currency, warnings }, terms) {
  const spread = `With every night at the bottom of its range, ${amount(low)}; at the top, ${amount(high)}.`;
  const effective = items.filter((item) => item.amount !== 0);
  const lines = effective.map((item) => listRow(itemText(item.item, nights, terms), figureCell(figureOf(item))));
  const sum = html("b", { id: "total", class: "figure" }, money(total, currency, CENT_DECIMALS));
  return [
    html("h3", {}, `Arrive ${dayText(nights[0].date)}, leave ${dayText(addDays(nights.at(-1).date, 1))}`),
    html("ul", { class: "rows" }, lines, listRow("Total", sum)),
    low < high && hint(spread),
    hints(card, warnings, DATE_WARNINGS),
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
