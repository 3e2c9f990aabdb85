// The listing's way through the tree: its conditions in words, and lit up in the picture.

import { $, fill, hint, html } from "../dom.js";
import { drawAnswer, problemNote } from "../state/faults.js";
import { amount, percent } from "../words.js";

const LEAF_MARGIN_PIXELS = 24;
const MIN_FAIR_FIDELITY = { r2: 0.5, agreement: 0.7 }; // Below it, the tree misses much of what the model does.

let drawnTree;
let drawnPath;

export function drawDecisionPath({ card, path, tree }) {
  drawAnswer($("steps"), card, path, ({ paths: [first] }) => inWords(first));
  fill($("caption"), path.value && caption(path.value));
  if (tree === drawnTree && path === drawnPath) return;
  if (tree !== drawnTree) drawPicture(card, tree);
  drawnTree = tree;
  drawnPath = path;
  lightUp(path.isWaiting || tree.isWaiting ? undefined : path.value?.paths[0]);
}

function inWords({ steps, conditions, leaf }) {
  const items = conditions.map(({ rule, area }) => html("li", {}, area ? `in ${area}: ${rule}` : rule));
  const summary = html("summary", { "data-key": "steps" }, "Step by step");
  return [
    html("ul", {}, items, html("li", { class: "leaf" }, leafText(leaf))),
    differencesNote(leaf),
    steps.length > 0 && html("details", {}, summary, html("ol", {}, steps.map(stepItem))),
  ];
}

function caption({ fidelity }) {
  if (!fidelity) return "This tree is the model itself.";
  const likeness = fidelity.full_request < MIN_FAIR_FIDELITY[fidelity.measure] ? "very rough" : "simplified";
  return `A ${likeness} picture of the model, so its figures differ from the answer above.`;
}

function leafText({ label, estimate, listing_label: ownLabel, listing_estimate: ownEstimate }) {
  const byTree = label === undefined ? `about ${amount(estimate)}` : `“${label}”`;
  if (ownEstimate !== undefined) return `${byTree} for this group, against this one's own ${amount(ownEstimate)}`;
  if (ownLabel === undefined) return byTree;
  return `${byTree} for this group, ${ownLabel === label ? "as" : `but “${ownLabel}”`} for this one`;
}

function stepItem({ rule, estimate, label, probability }) {
  const soFar = label === undefined ? amount(estimate) : `${label} (${percent(probability)})`;
  return html("li", {}, `${rule}: `, html("b", {}, soFar));
}

function differencesNote({ differences, estimate, listing_estimate: ownEstimate }) {
  if (!differences?.length) return undefined;
  const side = ownEstimate > estimate ? "above" : "below";
  const rules = differences.map(({ rule }) => rule).join("; ");
  return hint(`What most puts it ${side} its group: ${rules}.`);
}

function drawPicture(card, { value, problem }) {
  const picture = value && new DOMParser().parseFromString(value, "image/svg+xml").documentElement;
  fill($("tree"), problem ? problemNote(card, problem) : picture);
}

function lightUp(path) {
  const lit = new Set(path ? [0, ...path.steps.map((step) => step.node)] : []);
  for (const part of $("tree").querySelectorAll("[data-node]"))
    part.classList.toggle("lit", lit.has(Number(part.dataset.node)));
  const leaf = path && $("tree").querySelector(`g[data-node="${path.leaf.node}"]`)?.getBoundingClientRect();
  if (!leaf) return;
  const frame = $("tree").getBoundingClientRect();
  $("tree").scrollBy(leaf.right - frame.right + LEAF_MARGIN_PIXELS, leaf.top - frame.top - frame.height / 2);
}
