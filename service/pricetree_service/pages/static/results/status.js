// The outcome in one line. A screen reader speaks it, and it keeps the price in sight while the form is filled in.

import { $, fill, html, linkButton } from "../dom.js";
import { problemText } from "../state/faults.js";
import { amount, rangeEnds, titleOf, unitOf } from "../words.js";

export function drawStatus(view) {
  fill($("status-text"), status(view));
}

function status({ card, details, explanation, review, inputs }) {
  if (details?.isWaiting) return `Loading ${inputs.model}…`;
  if (details?.problem) return html("span", { class: "error" }, `${inputs.model} did not load.`);
  if (!explanation) return null;
  if (explanation.isWaiting) return "Updating…";
  const problem = explanation.problem ?? review?.problem;
  if (problem) return [html("span", { class: "error" }, problemText(card, problem)), linkButton("Show", showOutcome)];
  const { price, category, warnings } = explanation.value;
  const headline = price
    ? `${amount(price.estimate)} ${unitOf(card)}`
    : `${titleOf(card, card.schema.target.name)}: ${category.label}`;
  const judged = review?.isWaiting ? undefined : review?.value;
  const remarks = [
    price && rangeEnds(price, judged?.asking_price).join(" to "),
    judged && `yours is ${judged.verdict}`,
    warnings.length > 0 && "see the warnings",
  ];
  const tail = remarks.filter(Boolean).map((remark) => ` · ${remark}`);
  return [html("span", {}, html("b", {}, headline), tail), linkButton("Why", showOutcome)];
}

// Goes to the first field that is wrong, or else to the answer.
function showOutcome() {
  const wrong = $("listing").querySelector('[aria-invalid="true"]');
  const goal = wrong ?? $("answer-card");
  goal.focus({ preventScroll: true });
  goal.scrollIntoView({ block: wrong ? "center" : "start" });
}

// Beside the form, it is needed only once the answer has scrolled away.
const noteScrolling = (entries) => $("status-text").classList.toggle("needed", entries.at(-1).intersectionRatio < 1);
new IntersectionObserver(noteScrolling, { threshold: 1 }).observe($("answer-top"));
