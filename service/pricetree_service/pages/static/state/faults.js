// Puts each of the service's errors beside the control that caused it.

import { mayPass, retry } from "./answers.js";
import { $, fill, hint, html, linkButton } from "../dom.js";
import { plainMessage } from "../messages.js";
import { titleOf } from "../words.js";

export const faultsOf = (answer) => answer?.problem?.errors ?? [];

export const problemText = (card, problem) =>
  problem.errors?.map((fault) => plainMessage(card, fault)).join(" ") ?? problem.detail;

// A control's message is the element that describes it.
export function markControl(control, message) {
  control.setAttribute("aria-invalid", Boolean(message));
  fill($(control.getAttribute("aria-describedby")), message);
}

export function problemNote(card, problem) {
  const again = mayPass(problem) && linkButton("Try again", retry);
  return html("p", { class: "error" }, problemText(card, problem), " ", again);
}

// Each is told once. A market may lack most fields, so those that it lacks share a sentence.
export function warningNotes(card, warnings) {
  const isBorrowed = ({ code }) => code === "from_prior";
  const texts = new Set(warnings.filter((one) => !isBorrowed(one)).map((warning) => plainMessage(card, warning)));
  const borrowed = new Set(warnings.filter(isBorrowed).map(({ field }) => titleOf(card, field)));
  if (borrowed.size) texts.add(`Learnt from other markets, as this one's data had none: ${[...borrowed].join(", ")}.`);
  return [...texts].map((text) => html("p", { class: "warning" }, text));
}

// The warnings that belong to one part of the page. The others stand beside the estimate.
export const hints = (card, warnings, codes) =>
  warnings.filter(({ code }) => codes.includes(code)).map((warning) => hint(plainMessage(card, warning)));

// Draws one answer. While the next is awaited the last one fades, and one that failed leaves no figures behind.
export function drawAnswer(element, card, answer, contentOf) {
  element.setAttribute("aria-busy", Boolean(answer?.isWaiting));
  if (answer?.problem) fill(element, problemNote(card, answer.problem));
  else fill(element, answer?.value && contentOf(answer.value));
}
