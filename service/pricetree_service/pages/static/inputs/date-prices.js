// Prices that the host sets for single nights, such as those of a feast that has moved.

import { $, fill, linkButton } from "../dom.js";
import { markControl } from "../state/faults.js";
import { readPrice } from "../numbers.js";
import { edit, state } from "../state/state.js";
import { counted } from "../words.js";

const MIN_PRICE = 0.01;

let drawn; // The version, and the stay whose nights would be set.

export function drawDatePrices({ card, inputs, stay }) {
  drawn = { card, stay };
  $("date-price-form").hidden = !stay?.value;
  $("set-date-price").disabled = Boolean(stay?.isWaiting);
  const count = inputs.datePrices.size;
  const reset = linkButton("Reset", () => edit({ datePrices: new Map() }));
  fill($("date-prices"), count > 0 && [`You have set the price of ${counted(count, "night")}. `, reset]);
}

$("date-price-form").onsubmit = (event) => {
  event.preventDefault();
  const price = readPrice(drawn.card, $("date-price").value);
  const isPrice = typeof price === "number" && price >= MIN_PRICE;
  markControl($("date-price"), !isPrice && "Give a price in digits, such as 250.");
  if (!isPrice) return;
  $("date-price").value = "";
  const added = drawn.stay.value.nights.map(({ date }) => [date, String(price)]);
  edit({ datePrices: new Map([...state.inputs.datePrices, ...added]) });
};
