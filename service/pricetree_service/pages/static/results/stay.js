// A stay: its dates, the host's rules, and the total with all that makes it up.

import { addDays, dayText } from "../dates.js";
import { $, fill, html, setValue } from "../dom.js";
import { commaHint, drawAnswer, faultsOf, markControl } from "../state/faults.js";
import { edit, state, type } from "../state/state.js";
import { CENT_DECIMALS, amount, counted, money } from "../words.js";

const FACTOR_DECIMALS = 2;
const NAMES = {
  start: "First night",
  nights: "Nights",
  base_price: "Your own price",
  min_price: "Lowest price",
  max_price: "Highest price",
  adjustments: "Your adjustments",
  last_minute: "Last-minute discount",
  round_to: "Rounding",
  date_prices: "Prices that you set",
  weekly_discount: "Weekly discount",
  monthly_discount: "Monthly discount",
  stay_fee: "Fee for the stay",
};

const controls = [...$("stay-form").querySelectorAll("input[aria-describedby]")];
const nameAtFault = ({ field }) => field?.replace("rules.", "");

// Whether the answer's errors all stand beside this form's controls.
export const stayFaultsExplain = (answer) =>
  faultsOf(answer).length > 0 &&
  faultsOf(answer).every((fault) => controls.some(({ name }) => name === nameAtFault(fault)));

export function drawStay({ card, inputs, year, stay }) {
  if (!card.calendar) return;
  const faults = [...faultsOf(year), ...faultsOf(stay)];
  const messageFor = (name) => faults.filter((fault) => nameAtFault(fault) === name).map(faultText)[0];
  for (const control of controls) {
    if (control.type !== "checkbox") setValue(control, inputs[control.name]);
    markControl(control, messageFor(control.name));
  }
  $("own-base").checked = Boolean(inputs.own_base);
  $("own-base-row").hidden = !inputs.price.trim();

  drawAnswer($("stay"), card, stayFaultsExplain(stay) ? undefined : stay, (answer) => bill(card, answer));
  const prompt = state.isPickingStay
    ? "Now click the last night."
    : "Click a stay's first and last night, or type them here.";
  fill($("stay-prompt"), prompt);
}

// The form takes a percentage where the API takes a share.
function faultText(fault) {
  if (nameAtFault(fault).endsWith("discount")) return "Give a percentage from 0 to below 100, such as 10.";
  return (
    commaHint(fault) ??
    fault.message.replace(/^\w+(?= must)|rules\.\w+/g, (field) => NAMES[nameAtFault({ field })] ?? field)
  );
}

// To the cent, since a total is for quoting to a guest.
const cents = (value) => amount(value, CENT_DECIMALS);

function bill(card, { nights, items, total, total_low: low, total_high: high, currency }) {
  const line = (name, figure, kind) =>
    html("li", { class: kind }, html("span", { class: "name" }, name), html("b", { class: "figure" }, figure));
  const spread = `With every night at the bottom of its range, ${amount(low)}; at the top, ${amount(high)}.`;
  const nameOf = (item) => (item === "nights" ? counted(nights.length, "night") : NAMES[item]);
  return [
    html("h3", {}, `Arrive ${dayText(nights[0].date)}, leave ${dayText(addDays(nights.at(-1).date, 1))}`),
    html(
      "ul",
      { class: "rows" },
      items.map((item) => line(nameOf(item.item), cents(item.amount))),
      line("Total", html("span", { id: "total" }, money(total, currency, CENT_DECIMALS)), "total"),
    ),
    low < high && html("p", { class: "hint" }, spread),
    html("details", {}, html("summary", { "data-key": "nights" }, "Night by night"), nightTable(card, nights)),
  ];
}

function nightTable(card, nights) {
  const known = card.calendar.nightly ? ["Season", "Weekday", "Event"] : ["Season"];
  const headings = ["Night", ...known, "Price"].map((name) => html("th", { scope: "col" }, name));
  const row = ({ date, estimate, factors, rule }) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, dayText(date)),
      known.map((name) => html("td", {}, `×${amount(factors[name.toLowerCase()], FACTOR_DECIMALS)}`)),
      html("td", {}, cents(estimate), rule && html("small", { class: "below" }, NAMES[rule])),
    );
  return html("table", {}, html("tr", {}, headings), nights.map(row));
}

$("stay-form").onsubmit = (event) => event.preventDefault();
$("stay-form").oninput = ({ target: control }) => {
  if (control.type === "checkbox") edit({ own_base: control.checked ? "yes" : "" });
  else type(`stay ${control.name}`, { [control.name]: control.value });
};
