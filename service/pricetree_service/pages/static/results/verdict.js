// The verdict on the host's own price.

import { copyButton } from "./copy.js";
import { $, html } from "../dom.js";
import { drawAnswer, hints } from "../state/faults.js";
import { exactMoney } from "../words.js";

const VERDICTS = { under: "Under the usual range", fair: "Within the usual range", over: "Over the usual range" };

export function drawVerdict({ card, explanation, review }) {
  drawAnswer($("verdict"), card, explanation?.value && review, (answer) => verdict(card, answer));
}

// Rounding must not turn nearly all into all.
function howMany(percentile) {
  const whole = Math.round(percentile);
  if (whole === 100) return "Over 99";
  return whole === 0 ? "Under 1" : whole;
}

function verdict(card, { verdict: name, percentile, asking_price: asked, reasons, warnings }) {
  const others = card.schema.listings ? "listings ask" : "rows have";
  const price = exactMoney(asked, card.currency);
  const badge = html("b", { class: `badge ${name}` }, VERDICTS[name]);
  return [
    html("p", {}, badge, ` ${howMany(percentile)} in 100 such ${others} less than ${price}.`),
    html("p", {}, html("span", { id: "reasons" }, reasons), " ", copyButton("reasons", reasons)),
    hints(card, warnings, ["may_look_fairer"]),
  ];
}
