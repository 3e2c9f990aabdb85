// Puts each of the service's errors beside the control that caused it.

import { retry } from "./answers.js";
import { $, fill, html, linkButton } from "../dom.js";
import { AMBIGUOUS_COMMA } from "../numbers.js";
import { plainMessage, titleOf } from "../words.js";

const POSITION = ["latitude", "longitude"];

export const faultsOf = (answer) => answer?.problem?.errors ?? [];

// The fields that a fault is about. The API names only one coordinate for a fault of the pair.
export function fieldsAtFault({ field, code }) {
  if (code === "outside_market") return POSITION;
  if (code === "half_a_position") return POSITION.filter((name) => name !== field);
  return [field];
}

export function faultText(card, fault) {
  if (fault.code === "half_a_position") return `Give the ${fieldsAtFault(fault)} too, or click the map.`;
  if (fault.code === "outside_market") return fault.message;
  return commaHint(fault) ?? plainMessage(card, fault);
}

export function commaHint({ value }) {
  if (typeof value !== "string" || !AMBIGUOUS_COMMA.test(value)) return null;
  return `${value} can be read in two ways. Write ${value.replace(",", "")} or ${value.replace(",", ".")}.`;
}

export const problemText = (card, problem) =>
  problem.errors?.map((fault) => faultText(card, fault)).join(" ") ?? problem.detail;

// A control's message is the element that describes it.
export function markControl(control, message) {
  control.setAttribute("aria-invalid", Boolean(message));
  fill($(control.getAttribute("aria-describedby")), message);
}

// Only what is not the request's fault can go better a second time.
export function problemNote(card, problem) {
  const again = !problem.errors && linkButton("Try again", retry);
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

// Draws one answer. While the next is awaited the last one fades, and one that failed leaves no figures behind.
export function drawAnswer(element, card, answer, contentOf) {
  element.setAttribute("aria-busy", Boolean(answer?.isWaiting));
  if (answer?.problem) fill(element, problemNote(card, answer.problem));
  else fill(element, answer?.value && contentOf(answer.value));
}
